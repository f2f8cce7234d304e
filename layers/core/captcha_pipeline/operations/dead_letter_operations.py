"""The database's part of `dlq`. The messages themselves are read and moved with the user's own credentials."""

from datetime import datetime

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Model
from captcha_pipeline.model.job import JobId, Name
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Operation, Query
from captcha_pipeline.store import dead_letters

MAX_LETTERS = 250
MAX_DISCARDS = 1000


class JobStanding(Answer):
    """What decides how a message about this job would be received."""

    job_id: str
    state: State
    reason: Reason
    detail: str
    target: str | None
    content_hash: str
    replaced_hashes: list[str]
    generation: int
    is_check: bool


class Standings(Answer):
    jobs: list[JobStanding]
    rejected: list[str]  # those of the messages that were rejected


class Discard(Answer):
    message_id: str
    at: datetime
    job_id: str | None
    reason: str
    by: str


class Discards(Answer):
    discards: list[Discard]


class Recorded(Answer):
    recorded: int


class DiscardedLetter(Model):
    message_id: JobId
    job_id: str | None = Field(max_length=2500)  # of a malformed message, so it may be no valid id
    reason: Name


class ShowStandings(Query[Standings]):
    action = "standings"
    job_ids: list[JobId] = Field(max_length=MAX_LETTERS)
    message_ids: list[JobId] = Field(max_length=MAX_LETTERS)

    def perform(self, pipeline: Context, deadline: Deadline) -> Standings:
        rows = pipeline.store.run(deadline, dead_letters.standings, self.job_ids)
        rejected = pipeline.store.run(deadline, dead_letters.rejected, self.message_ids)
        return Standings(jobs=[JobStanding(**row) for row in rows], rejected=rejected)


class RecordDiscards(Operation[Recorded]):
    action = "record_discards"
    letters: list[DiscardedLetter] = Field(max_length=MAX_LETTERS)
    by: JobId

    def perform(self, pipeline: Context, deadline: Deadline) -> Recorded:
        letters = [(letter.message_id, letter.job_id, letter.reason) for letter in self.letters]
        pipeline.store.run(deadline, dead_letters.record_discards, letters, self.by)
        return Recorded(recorded=len(letters))


class ListDiscards(Query[Discards]):
    action = "discards"

    def perform(self, pipeline: Context, deadline: Deadline) -> Discards:
        """The latest first."""
        rows = pipeline.store.run(deadline, dead_letters.discards, MAX_DISCARDS)
        return Discards(discards=[Discard(**row) for row in rows])
