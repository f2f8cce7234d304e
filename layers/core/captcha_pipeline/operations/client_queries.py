"""What an application's client asks: how its job ended, and which target a page belongs to."""

from datetime import datetime, timedelta
from typing import Any

from psycopg.rows import DictRow
from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.job import JobId, UrlText
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.store import outcomes

MAX_PAGES = 250
# SQS gives a redriven message a new id, so one that a long outage sent to the DLQ is never recorded under its own.
# After this long, what has happened to its job since it was sent is taken for its doing.
_OVERDUE = timedelta(hours=1)
_LONGEST_IN_A_QUEUE = timedelta(days=14)


class Outcome(Answer):
    """Where a job stands."""

    job_id: str
    state: State
    reason: str  # text, so that an application can read what a later release of the pipeline says
    detail: str
    site_message: str | None = None  # the site's own words
    receipt: str | None = None
    target: str | None = None
    attempts: int = 0
    http_status: int | None = None
    final_url: str | None = None
    metadata: dict[str, Any] | None = None
    changed_at: datetime | None = None  # None until a worker has received the job

    @property
    def ended(self) -> bool:
        return self.state.ended

    @property
    def succeeded(self) -> bool:
        return self.state is State.SUCCEEDED


class Refusal(Answer):
    reason: str
    detail: str


class OutcomeReport(Answer):
    outcome: Outcome | None  # None if no job has this id
    is_current: bool  # False while it still tells of an earlier message than the one that was asked about
    rejection: Refusal | None  # of that message; or, where there is no job, of the latest message with its id


class Coverage(Answer):
    targets: list[str | None]  # for each page in turn


class ShowOutcome(Query[OutcomeReport]):
    action = "outcome"
    job_id: JobId
    message_id: JobId | None = None
    content_hash: JobId | None = None
    sent_seconds_ago: float = Field(default=0, ge=0, le=1e10)  # an age, since the client's clock is not the database's

    def perform(self, pipeline: Context, deadline: Deadline) -> OutcomeReport:
        age = timedelta(seconds=self.sent_seconds_ago)
        rows = pipeline.store.run(deadline, outcomes.read, self.job_id, self.message_id, age)
        job = rows.job
        outcome = Outcome.model_validate(job | {"target": job["target"] or None}) if job else None
        if self.message_id is None:
            refusal = _refusal(rows.latest_rejection)
            return OutcomeReport(outcome=outcome, is_current=job is not None, rejection=refusal)
        has_arrived = job is not None and self.message_id in job["seen"]
        if job and job["content_hash"] == self.content_hash:
            # Only a failed job is reopened by the same content. A rejected message may since have been redriven.
            may_reopen = job["state"] == State.FAILED and not (has_arrived or rows.rejection)
            was_redriven = age > _OVERDUE and job["opened_at"] > rows.sent_at
            if not may_reopen or was_redriven:
                return OutcomeReport(outcome=outcome, is_current=True, rejection=None)
        elif has_arrived and not rows.rejection:  # a later message has corrected it
            return OutcomeReport(outcome=outcome, is_current=True, rejection=None)
        return OutcomeReport(outcome=outcome, is_current=False, rejection=self._why_no_job_came_of_it(rows, age))

    def _why_no_job_came_of_it(self, rows: outcomes.Rows, age: timedelta) -> Refusal | None:
        """None while the message may still be on its way."""
        if rows.rejection:
            return _refusal(rows.rejection)
        if rows.discarded_by:
            return Refusal(reason="discarded", detail=f"{rows.discarded_by} deleted it from the dead-letter queue")
        if rows.job and self.content_hash in rows.job["replaced_hashes"]:
            return Refusal(reason=Reason.REPLACED, detail="the job has been corrected, and this content was replaced")
        if age > _OVERDUE and rows.latest_rejection:
            return _refusal(rows.latest_rejection)
        if age > _LONGEST_IN_A_QUEUE:
            return Refusal(reason="expired", detail=f"no worker recorded it in {age.days} days. Send it again.")
        return None


def _refusal(row: DictRow | None) -> Refusal | None:
    return Refusal(reason=row["reason"], detail=row["detail"]) if row else None


class ShowCoverage(Query[Coverage]):
    action = "coverage"
    pages: list[UrlText] = Field(max_length=MAX_PAGES)

    def perform(self, pipeline: Context, deadline: Deadline) -> Coverage:
        """It needs no database, so jobs can be sent during an outage."""
        return Coverage(targets=[pipeline.settings.target_name(Url.parse(page)) for page in self.pages])
