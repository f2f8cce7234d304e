"""What a check's runs add up to: its status, and the run that explains it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.rules.check_schedule import intervals_after
from captcha_pipeline.rules.run_results import Result, Run

STALE_AFTER_INTERVALS = 3


class Status(StrEnum):
    """The worst first."""

    DOWN = "down"
    STALE = "stale"
    PAUSED = "paused"  # never a Health's: it is shown in its place for as long as the pause lasts
    NEW = "new"
    UP = "up"


@dataclass(frozen=True)
class Health:
    status: Status
    since: datetime
    fresh_at: datetime  # its last conclusive run ended, a pause excused a run, or it got its present schedule
    failures: int = 0  # in a row; inconclusive runs neither count nor interrupt
    failing_since: datetime | None = None
    passed_at: datetime | None = None


def after_run(health: Health, check: Check, result: Result, started_at: datetime, ended_at: datetime) -> Health:
    """A failed run that is not yet enough for `down` changes no status: only a pass announces a recovery."""
    if result is Result.INCONCLUSIVE:
        return health
    if result is Result.PASSED:
        since = health.since if health.status is Status.UP else ended_at
        return Health(Status.UP, since, fresh_at=ended_at, passed_at=ended_at)
    failing_since = health.failing_since or started_at
    health = replace(health, fresh_at=ended_at, failures=health.failures + 1, failing_since=failing_since)
    if health.failures < check.failures_before_alarm:
        return health
    return replace(health, status=Status.DOWN, since=failing_since)


def during_pause(health: Health, now: datetime) -> Health:
    """No run is missed during a pause. A failure just before it was probably the planned work beginning."""
    if health.status in (Status.UP, Status.NEW):
        health = replace(health, failures=0, failing_since=None)
    return replace(health, fresh_at=now)


def stale_at(health: Health, check: Check) -> datetime:
    return intervals_after(check, health.fresh_at, STALE_AFTER_INTERVALS)


def at_time(health: Health, check: Check, now: datetime) -> Health:
    if health.status is Status.STALE or now < (moment := stale_at(health, check)):
        return health
    return replace(health, status=Status.STALE, since=moment)


def is_news(before: Status, after: Status) -> bool:
    """A new check's first pass is no recovery, and nobody is told."""
    return after is not before and (before, after) != (Status.NEW, Status.UP)


def explaining_run(health: Health, runs: Sequence[Run]) -> Run | None:
    """Of the latest runs, newest first, the one that says why the check has this status."""
    ended = [run for run in runs if run.result and not run.paused]
    latest = next(iter(ended), None)
    if health.status is Status.DOWN:
        return next((run for run in ended if run.result is Result.FAILED), None)
    if health.status is not Status.STALE:
        return latest
    # The conclusive run from which it went stale explains nothing.
    if latest and (latest.result is Result.INCONCLUSIVE or health.fresh_at > health.since):
        return latest
    return next((run for run in runs if not run.result), None)
