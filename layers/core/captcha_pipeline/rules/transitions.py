"""The state machine: from a record, an event and a moment to the next record."""

from datetime import datetime
from typing import Any

from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Outcome
from captcha_pipeline.model.listener import Change
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import job_events as on
from captcha_pipeline.rules.record import Awaits, Due, FirstLook, Moment, Record

_RETRY_JITTER = 0.25
_ALREADY_THERE = (
    "the target's lookup page already shows this record, so nothing was bought or posted. If it is this job's, resolve "
    "it as posted. To file it once more, resolve it for a retry"
)
_SETTLED: dict[str, Any] = {"in_doubt": False, "doubt_waived": False}


class IllegalTransition(Exception):
    """A fault in the caller. Nothing is written."""


def apply(record: Record, event: on.Event, at: Moment) -> Record:
    after = _next(record, event, at)
    if after.state not in on.TRANSITIONS[type(event)].get(record.state, ()):
        raise IllegalTransition(f"{type(event).__name__} cannot take a job from {record.state} to {after.state}")
    return after


def when_overdue(record: Record, now: datetime, *, was_standing_by: bool = False) -> on.Event | None:
    """What the sweeper makes of a passed `due_at`. A failed job stays as it is, and is sent a message instead."""
    if record.due is Due.RESULT:
        return on.LeaseExpired(was_standing_by)
    if record.due is Due.DEAD_LETTER:
        return None
    return on.TooLate() if record.is_too_late(now) else on.Requeued()


def answer(record: Record, delivery: Delivery | None, now: datetime) -> tuple[Record, Outcome]:
    """The outcome for a message, and the record once the transport has acted on it."""
    if delivery is None:
        return record, Done()
    outcome = record.outcome_for(delivery, now)
    if isinstance(outcome, DeadLetter):
        return record.but(due_at=None), outcome
    is_a_copy = record.is_leased and delivery.is_first  # of the message that the worker holds, under the same id
    if isinstance(outcome, Done) and record.carrier == delivery.message_id and not is_a_copy:
        return record.but(carrier=None, due_at=record.retry_at or record.due_at), outcome
    return record, outcome


def _next(record: Record, event: on.Event, at: Moment) -> Record:
    match event:
        case on.Parked(reason, detail):
            return _park(record, at, reason, detail)
        case on.Requeued():
            return _queued(record)
        case on.TooLate() if record.in_doubt:
            return _leave_in_doubt(record, at, "not_after has passed")
        case on.TooLate():
            return _move(record, at, State.CANCELLED, Reason.NOT_AFTER)
        case on.Admitted(slot_id, lease_seconds):
            leased = record.but(attempts=record.attempts + 1, fence=record.fence + 1, slot_id=slot_id)
            return _move(leased, at, State.SOLVING, Reason.ADMITTED, due_at=at.later(lease_seconds))
        case on.PostBegun():
            return _move(_about_to_post(record, event), at, State.POSTING, Reason.SOLVED, due_at=record.due_at)
        case on.FoundBeforePost():
            return _move(record, at, State.UNKNOWN, Reason.ALREADY_THERE, _ALREADY_THERE, first_look=FirstLook.FOUND)
        case on.StepAnswered():
            return _move(record, at, State.SOLVING, Reason.NEXT_STEP, due_at=record.due_at)
        case on.Accepted(caveat):
            return _move(record, at, State.SUCCEEDED, Reason.ACCEPTED, caveat, **_SETTLED)
        case on.Postponed(Reason.TARGET_BUSY, detail) if (
            record.check_name
        ):  # waiting would hide what it is there to see
            return _fail(record, at, Reason.TARGET_BUSY, detail)
        case on.Postponed(reason, detail):
            return _park(_refunded(record), at, reason, detail)
        case on.FailedForGood(reason, detail):
            return _fail(record, at, reason, detail)
        case on.Unconfirmed():
            return _doubt(record, at, event)
        case on.AttemptFailed():
            return _retry_or_fail(record, at, event)
        case on.LeaseExpired(was_standing_by):
            return _expire_lease(record, at, was_standing_by)
        case on.Reopened(reason):
            return _reopen(record, at, reason)
        case on.Retried():  # any dead letter of its failure is now stale, or a mere duplicate
            return _reopen(record.but(carrier=None, generation=record.generation + 1), at, Reason.RETRIED)
        case on.Cancelled():
            detail = "an earlier post may have been accepted" if record.in_doubt else ""
            return _move(record, at, State.CANCELLED, Reason.CANCELLED, detail)
        case on.Withdrawn():
            return _fail(record, at, Reason.REPLACED, "its content was changed before it was posted")
        case on.FoundPosted(reason):
            return _move(record, at, State.SUCCEEDED, reason, carrier=None, **_SETTLED)
        case on.FoundNotPosted():
            settled = _waived(record, FirstLook.FOUND)
            return _fail(settled, at, Reason.RESOLVED_NOT_POSTED, "a person found that the target lacks it")
        case _:
            return _reopen(_waived(record, FirstLook.OVERRULED), at, Reason.RESOLVED_RETRY)


def _about_to_post(record: Record, event: on.PostBegun) -> Record:
    """What was seen before a post that may have been accepted still holds for the posts that follow it."""
    if record.first_look is not FirstLook.OVERRULED and not record.lookup_can_settle:
        record = record.but(first_look=FirstLook.ABSENT if event.was_absent else None)
    return record.but(doubt_waived=False, lookup_key=event.lookup_key or record.lookup_key)


def _waived(record: Record, if_found: FirstLook) -> Record:
    """A person says that the site lacks this job. So a record that a lookup has shown is somebody else's."""
    was_found = record.reason in (Reason.ALREADY_THERE, Reason.LOOKED_UP)
    first_look = if_found if was_found else record.first_look
    return record.but(in_doubt=False, doubt_waived=True, carrier=None, first_look=first_look)


def _move(record: Record, at: Moment, state: State, reason: Reason, detail: str = "", **also: Any) -> Record:
    change = Change(record.job_id, state, reason, detail, record.attempts, record.type, record.target)
    waits: dict[str, Any] = {"awaits": None, "retry_at": None, "due_at": None} | also
    changes = (*record.changes, change)
    return record.but(state=state, reason=reason, detail=detail, changed_at=at.now, changes=changes, **waits)


def _park(record: Record, at: Moment, reason: Reason, detail: str = "") -> Record:
    return _move(record, at, State.WAITING, reason, detail, awaits=Awaits.TURN, due_at=record.not_after)


def _queued(record: Record) -> Record:
    return record.but(awaits=Awaits.TURN, retry_at=None, due_at=record.not_after)


def _refunded(record: Record) -> Record:
    return record.but(attempts=record.attempts - 1)


def _reopen(record: Record, at: Moment, reason: Reason) -> Record:
    fresh = record.but(attempts=0, rank=0, in_doubt=False, opened_at=at.now)
    return _park(fresh.but(http_status=None, final_url=None, matched=None), at, reason)


def _grace(record: Record, at: Moment) -> float:
    """How long the job's own message is given to come back."""
    return at.settings.timing.visibility_timeout if record.carrier else 0


def _fail(record: Record, at: Moment, reason: Reason, detail: str) -> Record:
    if record.in_doubt:
        return _leave_in_doubt(record, at, detail)
    due_at = None if record.check_name else at.later(_grace(record, at))  # a check's run has no dead letter
    return _move(record, at, State.FAILED, reason, detail, due_at=due_at)


def _leave_in_doubt(record: Record, at: Moment, detail: str) -> Record:
    detail = f"a post may have been accepted, and no retry is left: {detail}"
    return _move(record, at, State.UNKNOWN, Reason.POST_UNCONFIRMED, detail)


def _retry_or_fail(record: Record, at: Moment, failure: on.AttemptFailed) -> Record:
    if failure.is_probe and not record.check_name:
        # It goes to the back, so that one job's broken page cannot be every probe.
        record = _refunded(record).but(rank=record.rank + 1)
    elif record.check_name or record.attempts >= at.settings.provider.max_attempts:
        return _fail(record, at, failure.reason, failure.detail)
    delay = at.settings.timing.retry_delay * (1 + _RETRY_JITTER * at.chance)
    times = {"retry_at": at.later(delay), "due_at": at.later(delay + _grace(record, at))}
    return _move(record, at, State.WAITING, failure.reason, failure.detail, awaits=Awaits.RETRY, **times)


def _doubt(record: Record, at: Moment, failure: on.AttemptFailed) -> Record:
    """Only a target that deduplicates gets another post."""
    record, target = record.but(in_doubt=True), at.settings.targets.get(record.target)
    if target and target.idempotent and not record.check_name:
        return _retry_or_fail(record, at, failure)
    return _move(record, at, State.UNKNOWN, failure.reason, failure.detail)


def _expire_lease(record: Record, at: Moment, was_standing_by: bool) -> Record:
    if record.state is State.POSTING:
        record = _doubt(record, at, on.Unconfirmed(Reason.WORKER_LOST, "the worker was lost during the post"))
    elif was_standing_by:
        record = _park(_refunded(record), at, Reason.DEFERRED, "the worker was lost before the job had a slot")
    else:
        record = _retry_or_fail(record, at, on.AttemptFailed(Reason.WORKER_LOST, "the worker was lost before the post"))
    return _queued(record) if record.state is State.WAITING else record  # the lease was delay enough
