"""What planning and following a batch need to know. Each question is about many jobs at once."""

from datetime import datetime

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.store import known_jobs, reports, sources

MAX_KEYS = 5000  # in a question or an answer whose entries are small
_LAST_SEQ = 2**63 - 1


class KnownJob(Answer):
    job_id: str
    state: State
    reason: Reason
    detail: str
    attempts: int
    http_status: int | None
    receipt: str | None
    filed_at: datetime | None
    site_message: str | None
    content_hash: str
    replaced_hashes: tuple[str, ...]
    was_posted_here: bool  # it once counted as unknown or succeeded, whatever a person has decided since


class KnownJobs(Answer):
    jobs: list[KnownJob]
    received: list[str]  # those of the given messages that a job which has not succeeded has had
    rejected: dict[str, Reason]  # by message


class Twin(Answer):
    key: str
    job_id: str
    content_hash: str
    target: str
    state: State


class Twins(Answer):
    twins: list[Twin]
    next: int | None = None


class WaitingJob(Answer):
    job_id: str
    target: str
    file: str | None


class WaitingJobs(Answer):
    jobs: list[WaitingJob]
    next: int | None


class FindJobs(Query[KnownJobs]):
    action = "find_jobs"
    job_ids: list[JobId] = Field(max_length=MAX_PAGE)
    message_ids: list[JobId] = Field(default_factory=list, max_length=MAX_PAGE)

    def perform(self, pipeline: Context, deadline: Deadline) -> KnownJobs:
        # The rejections first: the job that caused one is then among those that are read.
        rejected = pipeline.store.run(deadline, reports.rejections_of, self.message_ids) if self.message_ids else []
        rows = pipeline.store.run(deadline, known_jobs.by_id, self.job_ids)
        return KnownJobs(
            jobs=[KnownJob(**row) for row in rows],
            received=sorted({seen for row in rows for seen in row["seen"] or ()} & set(self.message_ids)),
            rejected={row["message_id"]: row["reason"] for row in rejected},
        )


class FindTwins(Query[Twins]):
    """Jobs with given content under any id, or with a given number as their id, whatever its leading zeros."""

    action = "find_twins"
    digests: list[JobId] = Field(default_factory=list, max_length=MAX_KEYS)
    numbers: list[JobId] = Field(default_factory=list, max_length=MAX_KEYS)
    after: list[JobId] | None = Field(default=None, min_length=2, max_length=2)  # the last twin's key and id

    def perform(self, pipeline: Context, deadline: Deadline) -> Twins:
        """There may be more if it gives MAX_KEYS of them."""
        key, job_id = self.after or ("", "")
        rows = pipeline.store.run(deadline, known_jobs.twins, self.digests, self.numbers, (key, job_id), MAX_KEYS)
        return Twins(twins=[Twin(**row) for row in rows])


class ListOlderJobs(Query[Twins]):
    """The jobs that have no digest, the latest first."""

    action = "list_older_jobs"
    targets: list[JobId] = Field(max_length=MAX_KEYS)
    before: int = Field(default=_LAST_SEQ, ge=0, le=_LAST_SEQ)

    def perform(self, pipeline: Context, deadline: Deadline) -> Twins:
        rows = pipeline.store.run(deadline, known_jobs.without_digest, self.targets, self.before, MAX_KEYS)
        return Twins(twins=[Twin(**row) for row in rows], next=rows[-1]["seq"] if len(rows) == MAX_KEYS else None)


class ListWaiting(Query[WaitingJobs]):
    action = "list_waiting"
    only_from_files: bool = False
    after: int = Field(default=0, ge=0, le=_LAST_SEQ)

    def perform(self, pipeline: Context, deadline: Deadline) -> WaitingJobs:
        rows = pipeline.store.run(deadline, sources.waiting, self.after, MAX_KEYS, only_from_files=self.only_from_files)
        jobs = [WaitingJob(**row) for row in rows]
        return WaitingJobs(jobs=jobs, next=rows[-1]["seq"] if len(rows) == MAX_KEYS else None)
