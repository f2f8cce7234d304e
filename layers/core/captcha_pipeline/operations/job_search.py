"""`search`, `match` and `unsettled`: jobs found by what they have in common."""

from datetime import datetime

from pydantic import AwareDatetime, Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Model
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import MAX_PAGE, JobSummary
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.store import job_search, reports

MAX_COUNTED = 10_000
MAX_MATCHES = 5_000  # with the longest ids, as many fit in Lambda's reply


class JobFilter(Model):
    """`since` and `until` are about a job's last change. `id_start` is compared whatever its case."""

    states: list[State] | None = None
    target: JobId | None = None
    reason: Reason | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    id_start: JobId | None = None
    job_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)

    def only(self, *states: State) -> "JobFilter":
        shared = [state for state in states if self.states is None or state in self.states]
        return self.model_copy(update={"states": shared})

    def criteria(self) -> job_search.Criteria:
        return job_search.Criteria(**self.model_dump())


class FoundJobs(Answer):
    jobs: list[JobSummary]
    total: int  # at most MAX_COUNTED
    are_more: bool  # than that


class Matches(Answer):
    changed_at: dict[str, datetime]  # by job id
    next: int | None  # the `after` of the next page


class ReplyGroup(Answer):
    """Unknown jobs to which one target said the same."""

    count: int
    jobs: list[JobSummary]  # the first of them


class UnsettledJobs(Answer):
    total: int
    groups: list[ReplyGroup]
    further_groups: int


class Search(Query[FoundJobs]):
    action = "search"
    where: JobFilter = Field(default_factory=JobFilter)
    skip: int = Field(default=0, ge=0, le=MAX_COUNTED)
    limit: int = Field(default=50, ge=1, le=200)

    def perform(self, pipeline: Context, deadline: Deadline) -> FoundJobs:
        criteria = self.where.criteria()
        job_ids = pipeline.store.run(deadline, job_search.page_of_ids, criteria, self.skip, self.limit)
        total = self.skip + len(job_ids)
        if len(job_ids) == self.limit or (self.skip and not job_ids):
            total = pipeline.store.run(deadline, job_search.count, criteria, MAX_COUNTED + 1)
        jobs = _summaries(pipeline, job_ids, deadline)
        return FoundJobs(
            jobs=[jobs[job_id] for job_id in job_ids], total=min(total, MAX_COUNTED), are_more=total > MAX_COUNTED
        )


class Match(Query[Matches]):
    """Every job that matches, a page at a time, in order of arrival."""

    action = "match"
    where: JobFilter = Field(default_factory=JobFilter)
    after: int = Field(default=0, ge=0, lt=2**63)

    def perform(self, pipeline: Context, deadline: Deadline) -> Matches:
        criteria = self.where.criteria()
        rows = pipeline.store.run(deadline, job_search.in_order_of_arrival, criteria, self.after, MAX_MATCHES)
        return Matches(
            changed_at={row["job_id"]: row["changed_at"] for row in rows},
            next=rows[-1]["seq"] if len(rows) == MAX_MATCHES else None,
        )


class Unsettled(Query[UnsettledJobs]):
    action = "unsettled"
    groups: int = Field(default=10, ge=1, le=10)
    jobs_each: int = Field(default=50, ge=1, le=50)

    def perform(self, pipeline: Context, deadline: Deadline) -> UnsettledJobs:
        rows = pipeline.store.run(deadline, job_search.unknown_by_reply, self.jobs_each)
        shown = rows[: self.groups]
        jobs = _summaries(pipeline, [job_id for row in shown for job_id in row["job_ids"]], deadline)
        return UnsettledJobs(
            total=sum(row["count"] for row in rows),
            groups=[ReplyGroup(count=row["count"], jobs=[jobs[one] for one in row["job_ids"]]) for row in shown],
            further_groups=len(rows) - len(shown),
        )


def _summaries(pipeline: Context, job_ids: list[str], deadline: Deadline) -> dict[str, JobSummary]:
    rows = pipeline.store.run(deadline, reports.jobs, {}, job_ids, 0, len(job_ids))
    return {row["job_id"]: JobSummary(**row) for row in rows}
