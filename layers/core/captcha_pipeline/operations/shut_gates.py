"""Whatever holds jobs back, each with what it means and what a person can do about it."""

from datetime import UTC, datetime

from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.operation import Answer
from captcha_pipeline.rules import holds
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, HOLD, Gate, target_of
from captcha_pipeline.store.gates import UNTIL_RESUMED

_SWEEP_LIFTS_IT = "Fix the secret, or the access to it. The next sweep then lifts this."


class ShutGate(Answer):
    """A pause, a hold, an open breaker, or a request for quiet."""

    gate: str
    reason: Reason
    detail: str
    until: datetime | None  # None if it lasts until someone lifts it
    target: str | None = None  # None if it is not one target's
    summary: str = ""
    remedy: str = ""
    command: list[str] | None = None  # what lifts it, as the words after the program's name


def describe(key: str, gate: Gate) -> ShutGate:
    target, until = target_of(key), None if gate.until == UNTIL_RESUMED else gate.until
    who, then = target or "The pipeline", until and f"{until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    command: list[str] | None = ["resume", "--target", target] if target else ["resume"]
    if gate.reason is Reason.PAUSED:
        state = f"{who} is paused{f' until {then}' if then else ''}"
        remedy = (
            "It goes on by itself then, unless you resume it sooner." if then else "Resume it once the work is done."
        )
    elif key == ACCOUNT_GATE or key.startswith(HOLD):
        state, remedy = f"{who} is {'held' if target else 'stopped'}", holds.remedy(key, gate) or _SWEEP_LIFTS_IT
    elif gate.failures:
        state, remedy = f"{who} has an open breaker", f"A job probes it at {then}, unless you resume it sooner."
    else:
        state = f"{target or 'The provider'} asked for quiet until {then}"
        remedy, command = "Jobs go on by themselves then. No command shortens that.", None
    return ShutGate(
        gate=key,
        reason=gate.reason,
        detail=gate.detail,
        until=until,
        target=target,
        summary=f"{state}: {gate.detail}",
        remedy=remedy,
        command=command,
    )
