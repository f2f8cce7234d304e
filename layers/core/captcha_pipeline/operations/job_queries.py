"""`show` and `list`: jobs as they stand now."""

import json
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.store import decisions, lookups, reports

MAX_PAGE = 1000
MAX_PAGE_BYTES = 4_000_000  # Lambda returns 6 MB at most


class JobSummary(Answer):
    job_id: str
    state: State
    reason: Reason
    detail: str
    type: CaptchaType
    target: str  # empty if no target covers the job
    attempts: int
    http_status: int | None
    final_url: str | None
    matched: str | None
    receipt: str | None
    site_message: str | None
    suggested_rule: str | None
    metadata: dict[str, Any] | None
    opened_at: datetime
    changed_at: datetime
    content_hash: str


class HistoryEntry(Answer):
    at: datetime
    state: State
    reason: Reason
    detail: str
    attempts: int
    seconds: float | None  # until the next entry


class Rejection(Answer):
    """A message that could not become a job."""

    message_id: str
    at: datetime
    job_id: str | None
    reason: Reason
    detail: str


class RejectedMessage(Answer):
    message_id: str
    reason: Reason


class LookupProgress(Answer):
    looks: int
    looked_at: datetime
    next_at: datetime | None
    finding: str


@dataclass
class AttemptTimes:
    started_at: datetime
    solving_seconds: float = 0  # it includes the page's load
    posting_seconds: float = 0
    end: HistoryEntry | None = None  # None while it is under way


class JobReport(Answer):
    job: JobSummary | None  # None if every message with this id was rejected
    history: list[HistoryEntry]
    rejections: list[Rejection]
    lookup: LookupProgress | None

    @property
    def attempts(self) -> list[AttemptTimes]:
        found: list[AttemptTimes] = []
        for entry in self.history:
            is_under_way = bool(found) and found[-1].end is None
            if entry.state is State.SOLVING and not is_under_way:
                found.append(AttemptTimes(entry.at, solving_seconds=entry.seconds or 0))
            elif entry.state is State.SOLVING:
                found[-1].solving_seconds += entry.seconds or 0
            elif is_under_way and entry.state is State.POSTING:
                found[-1].posting_seconds += entry.seconds or 0
            elif is_under_way:
                found[-1].end = entry
        return found


class JobPage(Answer):
    jobs: list[JobSummary]
    next: int | None  # the `after` of the next page
    received: list[str] = Field(default_factory=list)  # those of the given messages that these jobs have had
    rejections: list[RejectedMessage] = Field(default_factory=list)


class Show(Query[JobReport]):
    action = "show"
    job_id: JobId

    def perform(self, pipeline: Context, deadline: Deadline) -> JobReport:
        found = pipeline.store.run(deadline, reports.jobs, {}, [self.job_id], 0, 1)
        rejections = pipeline.store.run(deadline, reports.rejections, self.job_id, 100)
        if not found and not rejections:
            raise decisions.no_such_job(self.job_id)
        history = pipeline.store.run(deadline, reports.history, self.job_id, MAX_PAGE)
        lookup = pipeline.store.run(deadline, lookups.report, self.job_id)
        return JobReport(
            job=JobSummary(**found[0]) if found else None,
            history=[HistoryEntry(**row) for row in history],
            rejections=[Rejection(**row) for row in rejections],
            lookup=LookupProgress(**lookup) if lookup else None,
        )


class List(Query[JobPage]):
    action = "list"
    state: State | None = None
    reason: Reason | None = None
    target: JobId | None = None
    type: CaptchaType | None = None
    job_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)
    message_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)
    after: int = Field(default=0, ge=0, lt=2**63)
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)

    def perform(self, pipeline: Context, deadline: Deadline) -> JobPage:
        """In order of arrival. With `message_ids`, it also says what became of those messages."""
        filters = self.model_dump(include={"state", "reason", "target", "type"}, exclude_none=True)
        rows = pipeline.store.run(deadline, reports.jobs, filters, self.job_ids, self.after, self.limit + 1)
        jobs = _as_many_as_fit([JobSummary(**row) for row in rows[: self.limit]])
        next_after = rows[len(jobs) - 1]["seq"] if len(rows) > len(jobs) else None
        if self.message_ids is None:
            return JobPage(jobs=jobs, next=next_after)
        received = {seen for row in rows[: len(jobs)] for seen in row["seen"]} & set(self.message_ids)
        rejections = pipeline.store.run(deadline, reports.rejections_of, self.message_ids)
        return JobPage(
            jobs=jobs,
            next=next_after,
            received=sorted(received),
            rejections=[RejectedMessage(**row) for row in rejections],
        )


def _as_many_as_fit(jobs: list[JobSummary]) -> list[JobSummary]:
    sizes = accumulate(len(json.dumps(job.as_json())) for job in jobs)
    return jobs[: max(1, sum(size <= MAX_PAGE_BYTES for size in sizes))]
