"""What can happen to a job, and the one table of the changes of state that each may cause."""

from dataclasses import dataclass

from captcha_pipeline.model.states import Reason, State


@dataclass(frozen=True)
class Event:
    pass


@dataclass(frozen=True)
class Explained(Event):
    reason: Reason
    detail: str = ""


class Parked(Explained):
    """It cannot start now."""


class Requeued(Event):
    """Its retry is due, or its wake has expired."""


class TooLate(Event):
    """Its not_after has passed."""


@dataclass(frozen=True)
class Admitted(Event):
    slot_id: str
    lease_seconds: float


@dataclass(frozen=True)
class PostBegun(Event):
    """Committed before the post is sent."""

    lookup_key: str | None = None
    was_absent: bool = False  # from the lookup page, as this attempt began


class FoundBeforePost(Event):
    """The lookup page shows a record that no post of this job is known to have made."""


class StepAnswered(Event):
    """The reply is another step of the form, so nothing is filed yet."""


@dataclass(frozen=True)
class Accepted(Event):
    caveat: str = ""  # such as a field that no step had a control for


class Postponed(Explained):
    """A delay that costs no attempt. A check's run that meets a busy site fails instead."""


class FailedForGood(Explained):
    pass


@dataclass(frozen=True)
class AttemptFailed(Explained):
    is_probe: bool = False  # in an outage that a breaker knows of; it costs no attempt


class Unconfirmed(AttemptFailed):
    """The post may have been accepted."""


@dataclass(frozen=True)
class LeaseExpired(Event):
    was_standing_by: bool = False  # it had no slot yet; that costs no attempt


class Reopened(Explained):
    """Redriven or corrected."""


class Retried(Event):
    """A person gives a failed job fresh attempts."""


class Cancelled(Event):
    pass


class Withdrawn(Event):
    """Its sender is about to correct it."""


class FoundPosted(Explained):
    """By a person, or by a lookup."""


class FoundNotPosted(Event):
    pass


class RetryOrdered(Event):
    pass


_W, _S, _P = State.WAITING, State.SOLVING, State.POSTING
_SUCCEEDED, _FAILED, _UNKNOWN, _CANCELLED = State.SUCCEEDED, State.FAILED, State.UNKNOWN, State.CANCELLED

# A job whose earlier post may have been accepted never fails and is never too late: it ends unknown.
TRANSITIONS: dict[type[Event], dict[State, set[State]]] = {
    Parked: {_W: {_W}},
    Requeued: {_W: {_W}},
    TooLate: {_W: {_CANCELLED, _UNKNOWN}},
    Admitted: {_W: {_S}},
    PostBegun: {_S: {_P}},
    StepAnswered: {_P: {_S}},
    FoundBeforePost: {_S: {_UNKNOWN}},
    Accepted: {state: {_SUCCEEDED} for state in (_P, _UNKNOWN, _W, _FAILED)},
    Postponed: {_S: {_W, _FAILED}, _P: {_W, _FAILED}},
    FailedForGood: {_W: {_FAILED, _UNKNOWN}, _S: {_FAILED, _UNKNOWN}, _P: {_FAILED, _UNKNOWN}},
    AttemptFailed: {_S: {_W, _FAILED, _UNKNOWN}, _P: {_W, _FAILED, _UNKNOWN}},
    Unconfirmed: {_P: {_UNKNOWN, _W}},
    LeaseExpired: {_S: {_W, _FAILED, _UNKNOWN}, _P: {_UNKNOWN, _W}},
    Reopened: {_FAILED: {_W}},
    Retried: {_FAILED: {_W}},
    Cancelled: {_W: {_CANCELLED}, _S: {_CANCELLED}, _FAILED: {_CANCELLED}},
    Withdrawn: {_W: {_FAILED, _UNKNOWN}},
    FoundPosted: {state: {_SUCCEEDED} for state in (_UNKNOWN, _W, _S, _FAILED)},
    FoundNotPosted: {_UNKNOWN: {_FAILED}, _SUCCEEDED: {_FAILED}},
    RetryOrdered: {_UNKNOWN: {_W}},
}
