"""Keeps scheduled checks going: counts runs that have ended, announces changes, and starts what is due."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

from psycopg.rows import DictRow

from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.events import CheckChanged
from captcha_pipeline.rules import check_rules as rules
from captcha_pipeline.rules.check_rules import Health, Run, Status
from captcha_pipeline.store import backlog, check_notices, check_runs, events
from captcha_pipeline.store.transaction import Transaction

RECENT_RUNS = 20
_BATCH = 100  # checks for each hold of the admission lock


@dataclass(frozen=True)
class Standing:
    """A check's row, brought up to now in memory. So a reader sees `stale` even when no sweeper is left to write it."""

    name: str
    check: Check
    row: DictRow | None
    run: Run | None  # the unsettled one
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
    def is_known_to_sweepers(self) -> bool:
        return self.row is not None and self.row["schedule"] == self.check.schedule


def read(tx: Transaction, names: Collection[str]) -> list[Standing]:
    found = tx.defer("SELECT * FROM captcha_checks WHERE name = ANY(%s)", [list(names)])
    runs, now = check_runs.unsettled(tx), tx.now()
    rows = {row["name"]: row for row in found.rows}
    return [_standing(name, tx.settings.checks[name], rows.get(name), runs.get(name), now) for name in names]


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
    run = rules.explaining_run(health, runs)
    facts = {key: run and getattr(run, key) for key in ("run_id", "reason", "step", "detail", "site_message")}
    if health.status is Status.STALE and not run:
        facts["detail"] = "no run was started. Is a worker or sweeper running?"
    return {"status": health.status, "since": health.since, **facts}


def behind(tx: Transaction) -> list[str]:
    """The checks that `advance` has work for. It takes no lock, since mostly there are none."""
    return [standing.name for standing in read(tx, tx.settings.checks) if _is_behind(standing)]


def advance(tx: Transaction, names: list[str]) -> tuple[list[CheckChanged], list[str]]:
    """Returns the changes, and the names that are left for another transaction."""
    tx.lock_admission()
    changes = []
    for standing in (standings := read(tx, names[:_BATCH])):
        # Runs that were never scheduled are not missing: the time to `stale` starts with the schedule.
        health = standing.health if standing.is_known_to_sweepers else replace(standing.counted, fresh_at=tx.clock)
        changes += _save(tx, standing, health)
        tx.queue(
            "UPDATE captcha_checks SET schedule = %s, notifies = %s WHERE name = %s",
            [standing.check.schedule, bool(tx.settings.notify_url), standing.name],
        )
        if standing.is_due:
            _start(tx, standing)
    if any(standing.is_due for standing in standings):
        backlog.wake_what_fits(tx)
    return changes, names[_BATCH:]


def start_now(tx: Transaction, name: str) -> tuple[str, bool]:
    """A run's id, and whether it was under way already. A run that was due is not started as well."""
    standing = _settled(tx, name)
    if standing.run and standing.is_running:
        return standing.run.run_id, True
    run_id = _start(tx, standing)
    backlog.wake_what_fits(tx)
    return run_id, False


def follow(tx: Transaction, name: str, run_id: str) -> Run | None:
    """The run, if it is a recent one. One that has ended is counted at once, so that its event need not wait."""
    [standing] = read(tx, [name])
    if standing.run and standing.run.result:
        _settled(tx, name)
    return next((run for run in recent_runs(tx, [standing])[name] if run.run_id == run_id), None)


def _settled(tx: Transaction, name: str) -> Standing:
    """For a caller that is no sweeper. It leaves `stale` to one, or each run by hand would be announced twice."""
    tx.lock_admission()
    [standing] = read(tx, [name])
    _save(tx, standing, standing.counted)
    return standing


def _start(tx: Transaction, standing: Standing) -> str:
    if standing.is_due:
        tx.queue("UPDATE captcha_checks SET covered_until = %s WHERE name = %s", [standing.next_time, standing.name])
    return check_runs.start(tx, standing.name, standing.check)


def _standing(name: str, check: Check, row: DictRow | None, run: Run | None, now: datetime) -> Standing:
    stored, covered_until = Health(Status.NEW, now, now), rules.first_covered(check, now)
    if row:
        stored = Health(Status(row["status"]), row["since"], row["fresh_at"], row["failures"], row["failing_since"])
        covered_until = row["covered_until"]
    counted = stored
    if run and run.result and run.ended_at:
        counted = rules.after_run(stored, check, run.result, run.started_at, run.ended_at)
    next_time = rules.next_time(check, covered_until, now)
    is_due = next_time <= now and not (run and run.result is None)
    health = rules.at_time(counted, check, now)
    return Standing(name, check, row, run, stored, counted, health, covered_until, next_time, is_due)


def _is_behind(standing: Standing) -> bool:
    has_ended = standing.run is not None and not standing.is_running
    return not standing.is_known_to_sweepers or standing.is_due or has_ended or standing.health != standing.stored


def _save(tx: Transaction, standing: Standing, health: Health) -> list[CheckChanged]:
    if standing.run and standing.run.result:
        check_runs.settle(tx, standing.run)
    tx.queue(
        """INSERT INTO captcha_checks (name, covered_until, status, since, fresh_at, failures, failing_since)
           VALUES (%(name)s, %(covered_until)s, %(status)s, %(since)s, %(fresh_at)s, %(failures)s, %(failing_since)s)
           ON CONFLICT (name) DO UPDATE SET status = excluded.status, since = excluded.since,
               fresh_at = excluded.fresh_at, failures = excluded.failures, failing_since = excluded.failing_since""",
        asdict(health) | {"name": standing.name, "covered_until": standing.covered_until},
    )
    changes = []
    for before, after in pairwise((standing.stored, standing.counted, health)):
        if rules.is_news(before.status, after.status):
            facts = explain(after, recent_runs(tx, [standing])[standing.name])
            change = CheckChanged(name=standing.name, previous=before.status, job_id=facts.pop("run_id"), **facts)
            events.add(tx, change)
            if tx.settings.notify_url or (standing.row and standing.row["notifies"]):
                check_notices.add(tx, change)
            changes.append(change)
    return changes
