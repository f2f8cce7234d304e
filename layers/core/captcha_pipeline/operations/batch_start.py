"""What starting a batch writes, besides the jobs' messages."""

from typing import Annotated

from pydantic import Field, StringConstraints

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Model
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.batch_queries import MAX_KEYS, Twin
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.operations.operation import Answer, Operation
from captcha_pipeline.store import decisions, known_jobs, sources

Text = Annotated[str, StringConstraints(max_length=4096, pattern=r"^[^\x00]*$")]


class SourceRow(Model):
    job_id: JobId
    content_hash: Text
    place: Text
    queued_digest: Text | None = None


class Noted(Answer):
    noted: int
    twins: list[Twin]


class Withdrawn(Answer):
    too_late: list[str]


class NoteSources(Operation[Noted]):
    """It looks for `twins_of` once the notes are committed. So if two batches race, one sees the other."""

    action = "note_sources"
    file: Text
    started_by: Text
    files_dir: Text | None = None
    rows: list[SourceRow] = Field(max_length=MAX_PAGE)
    twins_of: list[Text] = Field(default_factory=list, max_length=MAX_PAGE)  # digests

    def perform(self, pipeline: Context, deadline: Deadline) -> Noted:
        rows = [vars(row) for row in self.rows]
        pipeline.store.run(deadline, sources.note, self.file, self.started_by, self.files_dir, rows)
        found = pipeline.store.run(deadline, sources.with_content, self.twins_of, MAX_KEYS) if self.twins_of else []
        return Noted(noted=len(rows), twins=[Twin(**row) for row in found])


class Withdraw(Operation[Withdrawn]):
    """Fails waiting jobs whose rows were edited, so that the old content is never posted and the new corrects it."""

    action = "withdraw"
    job_ids: list[JobId] = Field(max_length=MAX_PAGE)

    def perform(self, pipeline: Context, deadline: Deadline) -> Withdrawn:
        pipeline.store.run(deadline, decisions.withdraw, self.job_ids)
        jobs = pipeline.store.run(deadline, known_jobs.by_id, self.job_ids)
        return Withdrawn(too_late=[job["job_id"] for job in jobs if job["state"] != State.FAILED])
