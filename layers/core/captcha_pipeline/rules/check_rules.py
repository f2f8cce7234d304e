"""Scheduled checks: when a run is due, what its end says about the site, and what that makes of the check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import islice

from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.states import Reason, State

STALE_AFTER_INTERVALS = 3
_LONGEST_WAIT = timedelta(hours=1)


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # the site's fault
    INCONCLUSIVE = "inconclusive"  # the provider's, or the pipeline's


class Status(StrEnum):
    NEW = "new"
    UP = "up"
    DOWN = "down"
    STALE = "stale"


class Step(StrEnum):
    START = "start"
    PAGE = "page"
    FORM = "form"
    SOLVE = "solve"
    POST = "post"


_SITE_FAULTS = {
    Reason.PAGE_ERROR: Step.PAGE,
    Reason.TARGET_BUSY: Step.PAGE,
    Reason.UNDECLARED_TARGET: Step.PAGE,  # the settings cover the check's own URLs, so the site led elsewhere
    Reason.BAD_FORM: Step.FORM,
    Reason.BAD_FIELD: Step.FORM,
    Reason.WRONG_TYPE: Step.FORM,
    Reason.BAD_SITEKEY: Step.FORM,
    Reason.BAD_IMAGE: Step.FORM,
    Reason.POST_NOT_SENT: Step.POST,
    Reason.POST_REFUSED: Step.POST,
    Reason.POST_INVALID: Step.POST,
    Reason.POST_UNCONFIRMED: Step.POST,
}


@dataclass(frozen=True)
class Health:
    """What a check's runs add up to."""

    status: Status
    since: datetime
    fresh_at: datetime  # its last conclusive run ended, or it got its present schedule
    failures: int = 0  # in a row; inconclusive runs neither count nor interrupt
    failing_since: datetime | None = None


@dataclass(frozen=True)
class Run:
    run_id: str
    started_at: datetime
    ended_at: datetime | None
    result: Result | None
    reason: Reason  # until it has ended, what it waits for or is doing
    detail: str = ""
    step: Step | None = None  # the one that failed
    site_message: str | None = None
    http_status: int | None = None
    page_seconds: float | None = None
    solve_seconds: float | None = None
    post_seconds: float | None = None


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


def result_of(state: State, cause: Reason, previous: Run | None) -> Result | None:
    """None until the run's job has ended. `cause` is its reason, or, if it waited in vain, what it waited for."""
    if not state.ended:
        return None
    if state is State.SUCCEEDED:
        return Result.PASSED
    if state is State.CANCELLED and cause is Reason.TARGET_BUSY:
        # It waited out a Retry-After. Unless this check was given that, it was another form's, and this one may work.
        return previous.result if previous and previous.reason is cause else Result.INCONCLUSIVE
    return Result.FAILED if cause in _SITE_FAULTS else Result.INCONCLUSIVE


def failed_step(cause: Reason, reached: State) -> Step:
    """`reached` is the last of `waiting`, `solving` and `posting` that the run's job got to."""
    if reached is State.POSTING:
        return Step.POST
    return _SITE_FAULTS.get(cause) or (Step.SOLVE if reached is State.SOLVING else Step.START)


def after_run(health: Health, check: Check, result: Result, started_at: datetime, ended_at: datetime) -> Health:
    """A failed run that is not yet enough for `down` changes no status: only a pass announces a recovery."""
    if result is Result.INCONCLUSIVE:
        return health
    if result is Result.PASSED:
        return Health(Status.UP, health.since if health.status is Status.UP else ended_at, fresh_at=ended_at)
    failing_since = health.failing_since or started_at
    health = replace(health, fresh_at=ended_at, failures=health.failures + 1, failing_since=failing_since)
    if health.failures < check.failures_before_alarm:
        return health
    return replace(health, status=Status.DOWN, since=failing_since)


def at_time(health: Health, check: Check, now: datetime) -> Health:
    *_, stale_at = islice(check.times_after(health.fresh_at), STALE_AFTER_INTERVALS)
    if health.status is Status.STALE or now < stale_at:
        return health
    return replace(health, status=Status.STALE, since=stale_at)


def is_news(before: Status, after: Status) -> bool:
    """A new check's first pass is no recovery, and nobody is told."""
    return after is not before and (before, after) != (Status.NEW, Status.UP)


def explaining_run(health: Health, runs: Sequence[Run]) -> Run | None:
    """Of the latest runs, newest first, the one that says why the check has this status."""
    ended = [run for run in runs if run.result]
    latest = next(iter(ended), None)
    if health.status is Status.DOWN:
        return next((run for run in ended if run.result is Result.FAILED), None)
    if health.status is not Status.STALE:
        return latest
    # The conclusive run from which it went stale explains nothing.
    if latest and (latest.result is Result.INCONCLUSIVE or health.fresh_at > health.since):
        return latest
    return next((run for run in runs if not run.result), None)


def uptime(passed: int, failed: int) -> float | None:
    """A percentage of the conclusive runs, rounded down so that 100 means that none failed."""
    return 10_000 * passed // (passed + failed) / 100 if passed + failed else None
