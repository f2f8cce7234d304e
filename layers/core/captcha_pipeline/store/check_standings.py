"""Where each check stands now. Reading it takes no lock, and writes nothing."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from psycopg.rows import DictRow

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import check_health, check_schedule
from captcha_pipeline.rules.check_health import Health, Status
from captcha_pipeline.rules.lanes import Gate
from captcha_pipeline.rules.run_results import Run
from captcha_pipeline.store import check_runs, gates
from captcha_pipeline.store.pauses import pause_of
from captcha_pipeline.store.transaction import Transaction

RECENT_RUNS = 20
NO_RUN = "no run was started. Is a worker or sweeper running?"
UNENDED_RUN = "a run began, and has not ended. Is its worker still running?"


@dataclass(frozen=True)
class Standing:
    """A check's row, brought up to now in memory. So a reader sees `stale` even when no sweeper is left to write it."""

    name: str
    check: Check
    target: str
    row: DictRow | None
    run: Run | None  # the unsettled one
    pause: Gate | None
    stored: Health
    counted: Health  # with that run, if it has ended
    health: Health  # and with the time that has passed
    covered_until: datetime
    next_time: datetime
    is_due: bool

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.result is None

    @property
    def ended_run(self) -> Run | None:
        return None if self.is_running else self.run

    @property
    def is_known_to_sweepers(self) -> bool:
        return self.row is not None and self.row["schedule"] == self.check.schedule

    @property
    def paused_since(self) -> datetime | None:
        """As a sweeper last wrote it."""
        return self.row["paused_since"] if self.row else None

    @property
    def status(self) -> Status:
        return Status.PAUSED if self.pause else self.health.status


def read(tx: Transaction, names: Collection[str]) -> list[Standing]:
    found = tx.defer("SELECT * FROM captcha_checks WHERE name = ANY(%s)", [list(names)])
    shut = gates.shut_now(tx)
    runs = check_runs.unsettled(tx, shut)
    tx.now()
    rows = {row["name"]: row for row in found.rows}
    return [_standing(tx, name, rows.get(name), runs.get(name), shut) for name in names]


def recent_runs(tx: Transaction, standings: list[Standing], limit: int = RECENT_RUNS) -> dict[str, list[Run]]:
    """By check, newest first, with the unsettled one."""
    runs = check_runs.latest(tx, [standing.name for standing in standings], limit)
    for standing in standings:
        settled = runs[standing.name]
        if standing.run and all(run.run_id != standing.run.run_id for run in settled):  # a sweeper may have been faster
            runs[standing.name] = [standing.run, *settled][:limit]
    return runs


def explain(health: Health, runs: list[Run]) -> dict[str, Any]:
    """What an event, a notice and `checks` all say of a status."""
    return explain_by(health, check_health.explaining_run(health, runs))


def explain_by(health: Health, run: Run | None) -> dict[str, Any]:
    facts = {key: run and getattr(run, key) for key in ("run_id", "reason", "step", "detail", "site_message")}
    if health.status is Status.STALE and not run:
        facts["detail"] = NO_RUN
    elif health.status is Status.STALE and run and not run.result and not run.detail:
        facts |= {"reason": None, "detail": UNENDED_RUN}  # its own reason, such as `solved`, names no cause
    return {"status": health.status, "since": health.since, **facts}


def explain_pause(pause: Gate, since: datetime) -> dict[str, Any]:
    return explain_by(Health(Status.PAUSED, since, since), None) | {"reason": Reason.PAUSED, "detail": pause.detail}


def stored_health(row: DictRow) -> Health:
    return Health(Status(row["status"]), *(row[field.name] for field in fields(Health)[1:]))


def _standing(tx: Transaction, name: str, row: DictRow | None, run: Run | None, shut: dict[str, Gate]) -> Standing:
    check, now = tx.settings.checks[name], tx.clock
    target = tx.settings.target_name(Url.parse(check.pageurl)) or ""
    pause = pause_of(target, shut)
    counted = stored = stored_health(row) if row else Health(Status.NEW, now, now)
    if run and run.result and run.ended_at and not run.paused:
        counted = check_health.after_run(stored, check, run.result, run.started_at, run.ended_at)
    health = counted if pause else check_health.at_time(counted, check, now)
    # After a pause it starts as a new check does, so that the planned work is verified at once.
    starts_anew = row is None or (row["paused_since"] and not pause)
    covered_until = row["covered_until"] if row and not starts_anew else check_schedule.first_covered(check, now)
    next_time = check_schedule.next_time(check, covered_until, now)
    is_due = next_time <= now and not (run and run.result is None)
    return Standing(name, check, target, row, run, pause, stored, counted, health, covered_until, next_time, is_due)
