"""A job's row as a value, and the questions that can be asked of it. Only `transitions.apply` makes the next one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import Any

from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Outcome, Retry
from captcha_pipeline.model.listener import Change
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.lanes import Lane


class Awaits(StrEnum):
    TURN = "turn"  # parked: no message is out
    WAKE = "wake"
    RETRY = "retry"


class FirstLook(StrEnum):
    """What the target's lookup page showed before the job's latest post. None if that proved nothing."""

    ABSENT = "absent"
    FOUND = "found"  # so it was not posted
    OVERRULED = "overruled"  # a person had it posted all the same


class Due(Enum):
    """What `due_at` waits for. If it has not happened by then, the sweeper steps in."""

    RESULT = auto()  # of the worker that holds the lease
    RETRY_MESSAGE = auto()
    WAKE = auto()
    START = auto()  # by the job's not_after
    DEAD_LETTER = auto()  # a message of the failed job, to go to the DLQ


_DUE_WHILE_WAITING = {Awaits.TURN: Due.START, Awaits.WAKE: Due.WAKE, Awaits.RETRY: Due.RETRY_MESSAGE}


@dataclass(frozen=True)
class Moment:
    """All that a rule knows of the world."""

    now: datetime
    settings: Settings
    chance: float = 0  # a random draw from 0 to 1

    def later(self, seconds: float) -> datetime:
        return self.now + timedelta(seconds=seconds)


@dataclass(frozen=True)
class Record:
    job_id: str
    content_hash: str
    type: CaptchaType
    opened_at: datetime
    changed_at: datetime
    seq: int | None = None  # order of arrival; None until the row is stored
    rank: int = 0  # a lower one goes first, whatever its seq
    replaced_hashes: tuple[str, ...] = ()
    content_digest: str | None = None  # of the content without the id; an earlier release kept none
    target: str = ""
    authorization_basis: str = ""
    check_name: str | None = None  # for a run of a scheduled check
    metadata: str | None = None
    not_after: datetime | None = None
    state: State = State.WAITING
    reason: Reason = Reason.DEFERRED
    detail: str = ""
    awaits: Awaits | None = Awaits.TURN
    attempts: int = 0
    fence: int = 0
    slot_id: str | None = None
    generation: int = 0
    carrier: str | None = None  # the message that will return for a retry, or go to the DLQ
    seen: tuple[str, ...] = ()  # message ids; an unseen one reopens a failed job
    in_doubt: bool = False  # a post may have been accepted
    doubt_waived: bool = False  # a person said that such a post was not accepted, and none has been sent since
    first_look: FirstLook | None = None
    lookup_key: str | None = None  # a digest of the address of its lookup page
    retry_at: datetime | None = None
    due_at: datetime | None = None  # see `due`
    http_status: int | None = None
    final_url: str | None = None
    matched: str | None = None
    page_seconds: float | None = None
    solve_seconds: float | None = None
    post_seconds: float | None = None
    changes: tuple[Change, ...] = ()  # since the row was read, for its history; not a column

    def but(self, **columns: Any) -> "Record":
        """A copy with other values. `dataclasses.replace` would take a quarter of the time that intake needs."""
        copy = object.__new__(Record)
        vars(copy).update(vars(self), **columns)
        return copy

    @property
    def lane(self) -> Lane:
        return Lane(self.type, self.target, is_check=self.check_name is not None)

    @property
    def is_leased(self) -> bool:
        return self.state in (State.SOLVING, State.POSTING)

    @property
    def due(self) -> Due | None:
        if self.due_at is None:
            return None
        if self.awaits:
            return _DUE_WHILE_WAITING[self.awaits]
        return Due.RESULT if self.is_leased else Due.DEAD_LETTER

    @property
    def may_be_found(self) -> bool:
        """Whether an earlier post may turn out to have been accepted, while no other is on its way."""
        is_open = self.state in (State.WAITING, State.SOLVING, State.FAILED, State.UNKNOWN)
        return is_open and (self.in_doubt or self.doubt_waived)

    @property
    def lookup_can_settle(self) -> bool:
        """Only a record that was not there before the post proves anything."""
        return self.may_be_found and self.first_look is FirstLook.ABSENT

    @property
    def looks_first(self) -> bool:
        """A retry at a target that deduplicates is safe, so it needs no look that could not settle it."""
        if self.check_name or self.first_look is FirstLook.OVERRULED:
            return False
        return self.lookup_can_settle or not self.in_doubt

    def is_overdue(self, now: datetime) -> bool:
        return self.due_at is not None and self.due_at <= now

    def is_too_late(self, now: datetime) -> bool:
        return self.not_after is not None and self.not_after <= now

    def is_leased_to(self, fence: int, slot_id: str) -> bool:
        # The slot's id too: after a restore from backup, another worker can be given the same fence.
        return self.is_leased and (self.fence, self.slot_id) == (fence, slot_id)

    def takes_success_from(self, fence: int) -> bool:
        """The worker that posted may report it even after its lease, and after a person has said otherwise."""
        return self.fence == fence and (self.state is State.POSTING or self.may_be_found)

    def outcome_for(self, delivery: Delivery, now: datetime) -> Outcome:
        """What becomes of a message about this job."""
        carries = self.carrier == delivery.message_id
        if self.state is State.FAILED and carries and not self.check_name:
            return DeadLetter()
        returns_at = self.due_at if self.is_leased else self.retry_at if carries else None
        if returns_at and delivery.can_wait:
            return Retry(max((returns_at - now).total_seconds(), 0))
        return Done()
