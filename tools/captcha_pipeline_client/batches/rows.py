"""Where a row stands, given what the database knows of its id. Only this module decides whether a row is done."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.batch_queries import KnownJob
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline_client.sheets import Result

CHANGED = "changed"
_OPEN = (State.WAITING, State.SOLVING, State.POSTING)
_CORRECTABLE = (State.FAILED, State.WAITING, State.SOLVING)
_OTHER_CONTENT = {
    State.SUCCEEDED: "already filed, with other content",
    State.UNKNOWN: "perhaps filed, with other content",
    State.CANCELLED: "cancelled, with other content",
}
_REPLACED = "a correction has replaced this content, so it is not posted. Run the corrected row, or edit this one."


class Kind(StrEnum):
    NEW = "new"  # not filed yet: it may be waiting already, or correct a job that failed
    FILED = "filed"
    UNKNOWN = "unknown"
    FAILED = "failed"  # or cancelled
    CHANGED = CHANGED  # its id is taken by other content


class Step(Enum):
    """What it takes to file a row."""

    NONE = auto()
    FOLLOW = auto()  # its job is waiting or under way
    SEND = auto()
    REPLACE = auto()  # its earlier content is still waiting, and is withdrawn first


_KINDS: dict[str, Kind] = {
    State.SUCCEEDED: Kind.FILED,
    State.UNKNOWN: Kind.UNKNOWN,
    State.FAILED: Kind.FAILED,
    State.CANCELLED: Kind.FAILED,
    CHANGED: Kind.CHANGED,
}


class RowOutcome(NamedTuple):
    """By default, that of a row whose message no worker has received."""

    job_id: str
    state: str = State.WAITING  # a State, or CHANGED
    reason: str = Reason.DEFERRED
    http_status: int | None = None
    attempts: int = 0
    receipt: str | None = None
    site_message: str | None = None
    detail: str | None = None
    filed_at: datetime | None = None
    is_kept: bool = False  # it is what the row's own result cells say, and the database cannot confirm it

    @property
    def has_ended(self) -> bool:
        return self.state not in _OPEN

    @property
    def message(self) -> str:
        """What went wrong: in the site's words, if it had any."""
        went_wrong = self.state in (State.FAILED, State.UNKNOWN, CHANGED)
        return self.site_message or (went_wrong and self.detail) or ""


@dataclass(slots=True)
class PlannedRow:
    job_id: str
    content_hash: str
    digest: str
    line: int
    address: str  # such as: sheet "March", row 12
    lane: Lane  # its target is empty if none may take it
    earlier: Result | None  # its own result cells
    outcome: RowOutcome
    step: Step = Step.NONE
    is_known: bool = False  # whether the database has a job with its id
    taken_by: KnownJob | None = None  # that job, if the row has changed
    starts: bool = False

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.outcome.state, Kind.NEW)

    @property
    def next_step(self) -> str:
        """In words."""
        if self.step is Step.NONE:
            return "keeps its results" if self.outcome.is_kept else "is skipped"
        if not self.starts:
            return "is past the limit"
        return "goes on" if self.step is Step.FOLLOW else "starts again" if self.is_known else "starts"


def standing(row: PlannedRow, job: KnownJob | None, *, retry_failed: bool = False) -> tuple[RowOutcome, Step]:
    """`job` is the one that has the row's id."""
    if kept := _kept_results(row, job):
        return kept, Step.NONE
    if job is None:
        return RowOutcome(row.job_id), Step.SEND
    if row.content_hash == job.content_hash:
        if job.state is State.FAILED:
            return _outcome_of(job), Step.SEND if retry_failed else Step.NONE
        return _outcome_of(job), Step.NONE if job.state.ended else Step.FOLLOW
    if job.state not in _CORRECTABLE:
        return changed(row, job), Step.NONE
    if row.content_hash in job.replaced_hashes:
        return RowOutcome(row.job_id, State.FAILED, Reason.REPLACED, detail=_REPLACED), Step.NONE
    return RowOutcome(row.job_id), Step.SEND if job.state is State.FAILED else Step.REPLACE


def changed(row: PlannedRow, job: KnownJob) -> RowOutcome:
    """It gets nothing of the job's, whose receipt may be another row's."""
    reason = Reason.REPLACED if row.content_hash in job.replaced_hashes else Reason.CONFLICT
    detail = _OTHER_CONTENT.get(job.state, "under way, with other content")
    if reason is Reason.REPLACED:
        detail = f"a correction of this row is {detail}"
    return RowOutcome(row.job_id, CHANGED, reason, detail=detail)


def _outcome_of(job: KnownJob) -> RowOutcome:
    facts = (job.http_status, job.attempts, job.receipt, job.site_message or None, job.detail or None, job.filed_at)
    return RowOutcome(job.job_id, job.state, job.reason, *facts)


def _kept_results(row: PlannedRow, job: KnownJob | None) -> RowOutcome | None:
    """A row whose results say that it may be filed is believed, unless this database is the one that posted it."""
    if row.earlier is None:
        return None
    state = row.earlier.state.strip().lower()
    if job is None and state in (State.SOLVING, State.POSTING):  # it was under way elsewhere, and will have gone on
        state = State.UNKNOWN
    if state not in (State.SUCCEEDED, State.UNKNOWN, CHANGED):
        return None
    if job and (job.was_posted_here or job.state in (State.SUCCEEDED, State.UNKNOWN, State.POSTING)):
        return None
    cells = row.earlier
    return RowOutcome(row.job_id, state, cells.reason, receipt=cells.receipt or None, is_kept=True)
