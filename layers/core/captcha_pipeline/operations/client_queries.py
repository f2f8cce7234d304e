"""What an application's client asks: how its job ended, and which target a page belongs to."""

from datetime import datetime
from typing import Any

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.job import JobId, UrlText
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.store import outcomes

MAX_PAGES = 250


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

    def perform(self, pipeline: Context, deadline: Deadline) -> OutcomeReport:
        job, rejection = pipeline.store.run(deadline, outcomes.read, self.job_id, self.message_id)
        outcome = Outcome.model_validate(job | {"target": job["target"] or None}) if job else None
        refusal = Refusal(**rejection) if rejection else None
        if job is None or self.message_id is None:
            return OutcomeReport(outcome=outcome, is_current=job is not None, rejection=None if job else refusal)
        has_arrived = self.message_id in job["seen"]
        if job["content_hash"] != self.content_hash:  # if it has arrived, a later message has corrected it
            return OutcomeReport(outcome=outcome, is_current=has_arrived and not refusal, rejection=refusal)
        # Only a failed job is reopened by the same content. A rejected message may since have been redriven.
        is_current = job["state"] != State.FAILED or has_arrived or refusal is not None
        return OutcomeReport(outcome=outcome, is_current=is_current, rejection=None)


class ShowCoverage(Query[Coverage]):
    action = "coverage"
    pages: list[UrlText] = Field(max_length=MAX_PAGES)

    def perform(self, pipeline: Context, deadline: Deadline) -> Coverage:
        """It needs no database, so jobs can be sent during an outage."""
        return Coverage(targets=[pipeline.settings.target_name(Url.parse(page)) for page in self.pages])
