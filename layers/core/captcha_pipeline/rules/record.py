"""A job's row, and the moves that it can make. Pure: the store loads a Record under its lock and saves it."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Outcome, Retry
from captcha_pipeline.model.listener import Change
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.admission import Lane


class Awaits(StrEnum):
    TURN = "turn"  # parked: no message is out
    WAKE = "wake"
    RETRY = "retry"


@dataclass
class Record:
    job_id: str
    content_hash: str
    type: CaptchaType
    opened_at: datetime
    changed_at: datetime
    now: datetime  # the database's clock when the row was read; not a column
    seq: int | None = None  # None until the row is stored
    replaced_hashes: list[str] = field(default_factory=list)
    target: str = ""
    authorization_basis: str = ""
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
    seen: list[str] = field(default_factory=list)  # message ids; an unseen one reopens a failed job
    in_doubt: bool = False  # a post may have been accepted
    retry_at: datetime | None = None
    due_at: datetime | None = None  # when the sweeper steps in
    http_status: int | None = None
    final_url: str | None = None
    matched: str | None = None
    changes: list[Change] = field(default_factory=list)  # not yet in the history; not a column

    @property
    def lane(self) -> Lane:
        return Lane(self.type, self.target)

    @property
    def is_leased(self) -> bool:
        return self.state in (State.SOLVING, State.POSTING)

    @property
    def is_overdue(self) -> bool:
        return self.due_at is not None and self.due_at <= self.now

    @property
    def is_too_late(self) -> bool:
        return self.not_after is not None and self.not_after <= self.now

    def later(self, seconds: float) -> datetime:
        return self.now + timedelta(seconds=seconds)

    def move(self, state: State, reason: Reason, detail: str = "", due_at: datetime | None = None) -> None:
        self.state, self.reason, self.detail, self.due_at, self.changed_at = state, reason, detail, due_at, self.now
        self.awaits = self.retry_at = None
        self.changes.append(Change(self.job_id, state, reason, detail, self.attempts, self.type, self.target))

    def park(self, reason: Reason, detail: str = "") -> None:
        self.move(State.WAITING, reason, detail)
        self.join_line()

    def join_line(self) -> None:
        self.awaits, self.retry_at, self.due_at = Awaits.TURN, None, self.not_after

    def reopen(self, reason: Reason) -> None:
        self.attempts, self.in_doubt, self.opened_at = 0, False, self.now
        self.http_status = self.final_url = self.matched = None
        self.park(reason)

    def start(self, slot_id: str, settings: Settings) -> None:
        self.attempts, self.fence, self.slot_id = self.attempts + 1, self.fence + 1, slot_id
        self.move(State.SOLVING, Reason.ADMITTED, due_at=self.later(settings.lease_time))

    def fail(self, reason: Reason, detail: str, settings: Settings) -> None:
        """`due_at` stays set until a message is on its way to the DLQ; failing that, the sweeper sends one."""
        if self.in_doubt:
            self._leave_in_doubt(detail)
        else:
            grace = settings.timing.visibility_timeout if self.carrier else 0
            self.move(State.FAILED, reason, detail, self.later(grace))

    def cancel_as_too_late(self) -> None:
        if self.in_doubt:
            self._leave_in_doubt("not_after has passed")
        else:
            self.move(State.CANCELLED, Reason.NOT_AFTER)

    def _leave_in_doubt(self, detail: str) -> None:
        self.move(
            State.UNKNOWN, Reason.POST_UNCONFIRMED, f"a post may have been accepted, and no retry is left: {detail}"
        )

    def retry_or_fail(self, reason: Reason, detail: str, settings: Settings) -> None:
        if self.attempts >= settings.provider.max_attempts:
            self.fail(reason, detail, settings)
            return
        delay = settings.timing.retry_delay * random.uniform(1, 1.25)
        grace = settings.timing.visibility_timeout if self.carrier else 0
        self.move(State.WAITING, reason, detail, self.later(delay + grace))
        self.awaits, self.retry_at = Awaits.RETRY, self.later(delay)

    def doubt(self, reason: Reason, detail: str, settings: Settings) -> None:
        """The post may have been accepted. Only a target that deduplicates gets another."""
        self.in_doubt = True
        if (target := settings.targets.get(self.target)) and target.idempotent:
            self.retry_or_fail(reason, detail, settings)
        else:
            self.move(State.UNKNOWN, reason, detail)

    def expire_lease(self, settings: Settings) -> None:
        if self.state is State.POSTING:
            self.doubt(Reason.WORKER_LOST, "the worker was lost during the post", settings)
        else:
            self.retry_or_fail(Reason.WORKER_LOST, "the worker was lost before the post", settings)
        if self.state is State.WAITING:
            self.join_line()  # the lease was delay enough

    def answer(self, delivery: Delivery) -> Outcome:
        """What becomes of a message about this job, given the state that the job is now in."""
        carries = self.carrier == delivery.message_id
        if self.state is State.FAILED and carries:
            self.due_at = None
            return DeadLetter()
        returns_at = self.due_at if self.is_leased else self.retry_at if carries else None
        if returns_at and delivery.can_wait:
            return Retry(max((returns_at - self.now).total_seconds(), 0))
        if carries and not (self.is_leased and delivery.is_first):
            self.carrier = None
            self.due_at = self.retry_at or self.due_at
        return Done()
