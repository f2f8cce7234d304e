"""When a check's next run is due."""

from datetime import datetime, timedelta
from itertools import islice

from captcha_pipeline.config.check_settings import Check

_LONGEST_WAIT = timedelta(hours=1)


def longest_wait(check: Check) -> timedelta:
    """How late a run may start. After that, it would say nothing about the time for which it was meant."""
    return min(check.interval, _LONGEST_WAIT)


def first_covered(check: Check, now: datetime) -> datetime:
    """The `covered_until` of a new check, which makes `every` run at once and `cron` at its next time."""
    return now if check.cron else now - check.interval


def next_time(check: Check, covered_until: datetime, now: datetime) -> datetime:
    """The scheduled time of the next run, which is due unless that is still to come.

    `covered_until` is that of the previous run. Times that were missed are skipped.
    """
    if check.cron:
        return next(check.times_after(max(covered_until, now - longest_wait(check))))
    return covered_until + max(1, (now - covered_until) // check.interval) * check.interval


def intervals_after(check: Check, moment: datetime, count: int) -> datetime:
    """For a cron, the scheduled times are counted, so that a weekend without runs is no gap."""
    *_, last = islice(check.times_after(moment), count)
    return last
