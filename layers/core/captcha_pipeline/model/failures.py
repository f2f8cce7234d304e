"""The ways in which a step can stop an attempt before anything was posted."""

from captcha_pipeline.model.states import HoldCause, Reason


class Failure(Exception):
    """`detail` is stored, logged and shown, so it never holds a key, a token, a field value or a URL's query.

    `seconds` is the other side's Retry-After, where it gave one.
    """

    is_rate_limited = False  # the target is left alone for a while, though the job does not wait for it

    def __init__(self, reason: Reason, detail: str, *, seconds: float | None = None) -> None:
        super().__init__(detail)
        self.seconds = seconds
        self.reason = reason
        self.detail = detail


class Permanent(Failure):
    """Another attempt would end the same way."""


class Transient(Failure):
    """Another attempt may work. An `outage` is no fault of this job, and counts toward a breaker."""

    def __init__(self, reason: Reason, detail: str, *, outage: bool = False, seconds: float | None = None) -> None:
        super().__init__(reason, detail, seconds=seconds)
        self.outage = outage


class Wait(Failure):
    """Not now; this costs no attempt."""


class Hold(Wait):
    """No job of this target may start until a person has looked. `detail` names the cause."""

    def __init__(self, detail: str, cause: HoldCause = HoldCause.SIGN_IN) -> None:
        super().__init__(Reason.TARGET_HELD, detail)
        self.cause = cause


class LeaseLost(Exception):
    """The job is no longer this worker's: its lease ended, or an operator cancelled it."""
