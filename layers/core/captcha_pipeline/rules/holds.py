"""When a target's jobs go wrong so often in a row that a person must look before any more are spoilt."""

from typing import NamedTuple

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.rules.record import Record

_ANSWERED = (Verdict.REFUSED, Verdict.INVALID, Verdict.UNCONFIRMED)


class Streaks(NamedTuple):
    """A success ends both."""

    misses: int = 0  # jobs
    throttles: int = 0  # posts that were answered 429


def after_failure(streaks: Streaks, record: Record, verdict: Verdict | None, *, names_its_form: bool) -> Streaks:
    """`record` is as the failure left it. A job that names its own form may itself be why that is not found."""
    if record.check_name:
        return streaks
    is_spoilt = record.reason is Reason.POST_REFUSED or (record.reason is Reason.BAD_FORM and not names_its_form)
    is_miss = record.state is State.UNKNOWN or (record.state is State.FAILED and is_spoilt)
    throttles = 0 if verdict in _ANSWERED else streaks.throttles + (verdict is Verdict.THROTTLED)
    return Streaks(streaks.misses + is_miss, throttles)


def cause_for_hold(streaks: Streaks, record: Record, limit: int) -> str | None:
    if 0 < limit <= streaks.throttles:
        return f"{_in_a_row(limit, 'post')} got the answer 429. Lower max_per_minute, or ask the site's owner"
    if 0 < limit <= streaks.misses:
        last = f"The last, {record.job_id}, is {record.state}: {record.detail}"
        return f"{_in_a_row(limit, 'job')} ended unknown, refused or without a form. {last}"
    return None


def _in_a_row(count: int, noun: str) -> str:
    return f"a {noun}" if count == 1 else f"{count} {noun}s in a row"
