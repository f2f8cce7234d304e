"""When a target's jobs go wrong so often in a row that a person must look before any more are spoilt."""

import shlex
from typing import NamedTuple

from captcha_pipeline.config import Settings
from captcha_pipeline.model.states import HoldCause, Reason, State
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, PAUSE_GATE, TARGET_PAUSE, Gate, target_of
from captcha_pipeline.rules.record import Record

_ANSWERED = (Verdict.REFUSED, Verdict.INVALID, Verdict.UNCONFIRMED)
_FIXES = {
    HoldCause.SIGN_IN: "Fix the account or its password. Then `set-password`, a new `run` or {resume} lifts the hold.",
    HoldCause.JOBS: "Look at the last job with `show`, and fix the rule. Then a new `run` or {resume} lifts the hold.",
    HoldCause.RATE: "Lower max_per_minute, or ask the site's owner. Then a new `run` or {resume} lifts the hold.",
    HoldCause.ROBOTS_TXT: "Ask the site's owner. Once robots.txt allows it, only {resume} lifts the hold.",
}


class Streaks(NamedTuple):
    """A success ends both."""

    misses: int = 0  # jobs
    throttles: int = 0  # posts that were answered 429


class NewHold(NamedTuple):
    cause: HoldCause
    detail: str


def after_failure(streaks: Streaks, record: Record, verdict: Verdict | None, *, names_its_form: bool) -> Streaks:
    """`record` is as the failure left it. A job that names its own form may itself be why that is not found."""
    if record.check_name:
        return streaks
    is_spoilt = record.reason is Reason.POST_REFUSED or (record.reason is Reason.BAD_FORM and not names_its_form)
    is_miss = record.state is State.UNKNOWN or (record.state is State.FAILED and is_spoilt)
    throttles = 0 if verdict in _ANSWERED else streaks.throttles + (verdict is Verdict.THROTTLED)
    return Streaks(streaks.misses + is_miss, throttles)


def hold_for(streaks: Streaks, record: Record, settings: Settings) -> NewHold | None:
    """`record` is the last job of the streaks."""
    limit, target = settings.breakers.target_misses, settings.targets.get(record.target)
    if target and target.success is None and streaks.misses and record.state is State.UNKNOWN:
        return NewHold(HoldCause.JOBS, f"no success rule yet: captcha-pipeline learn {shlex.quote(record.job_id)}")
    if 0 < limit <= streaks.throttles:
        fix = "Lower max_per_minute, or ask the site's owner"
        return NewHold(HoldCause.RATE, f"{_in_a_row(limit, 'post')} got the answer 429. {fix}")
    if 0 < limit <= streaks.misses:
        last = f"The last, {record.job_id}, is {record.state}: {record.detail}"
        return NewHold(HoldCause.JOBS, f"{_in_a_row(limit, 'job')} ended unknown, refused or without a form. {last}")
    return None


def remedy(key: str, gate: Gate) -> str | None:
    """What a person must do about a shut gate, as a sentence. None if it opens by itself."""
    target = target_of(key)
    resume = f"`resume --target {shlex.quote(target)}`" if target else "`resume`"
    if gate.cause:
        return _FIXES[gate.cause].format(resume=resume)
    if key == ACCOUNT_GATE and gate.reason is not Reason.KEY_UNREADABLE:
        return "Fix the key or the plan. Then `set-key`, a new `run` or `resume` lifts the pause."
    if key == PAUSE_GATE or key.startswith(TARGET_PAUSE) or gate.reason is Reason.TARGET_HELD:
        return f"{resume} lifts the pause."
    return None


def _in_a_row(count: int, noun: str) -> str:
    return f"a {noun}" if count == 1 else f"{count} {noun}s in a row"
