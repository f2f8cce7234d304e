"""Keeps scheduled checks going: counts runs that have ended, records changes, and starts what is due."""

from dataclasses import asdict, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

from captcha_pipeline.model.events import CheckChanged
from captcha_pipeline.rules import check_health
from captcha_pipeline.rules.check_health import Health, Status
from captcha_pipeline.rules.run_results import Run
from captcha_pipeline.store import backlog, check_runs, events, incident_members, incident_notices
from captcha_pipeline.store.check_standings import Standing, explain, explain_pause, read, recent_runs
from captcha_pipeline.store.transaction import Transaction

_BATCH = 100  # checks for each hold of the admission lock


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
        if standing.pause:
            health = check_health.during_pause(health, tx.clock)
        changes += _save(tx, standing, health, (standing.paused_since or tx.clock) if standing.pause else None)
        tx.queue(
            """UPDATE captcha_checks SET schedule = %(schedule)s, target = %(target)s, bad_token = %(bad_token)s,
                   notifies = %(notifies)s, covered_until = %(covered_until)s WHERE name = %(name)s""",
            _as_declared(tx, standing)
            | {
                "name": standing.name,
                "covered_until": standing.next_time if standing.is_due else standing.covered_until,
            },
        )
        if standing.is_due and not standing.pause:
            check_runs.start(tx, standing.name, standing.check, paused=False)
    if any(standing.is_due for standing in standings):
        backlog.wake_what_fits(tx)
    return changes, names[_BATCH:]


def retire_undeclared(tx: Transaction) -> None:
    """Only once no sweeper has looked after a check for three intervals: another's settings may be newer than ours."""
    tx.queue(
        """UPDATE captcha_checks SET schedule = NULL WHERE name IN (
               SELECT name FROM captcha_checks
               WHERE schedule IS NOT NULL AND name <> ALL(%s) AND coalesce(stale_at, fresh_at) < now()
               FOR UPDATE SKIP LOCKED)""",
        [list(tx.settings.checks)],
    )


def start_now(tx: Transaction, name: str) -> tuple[str, bool]:
    """A run's id, and whether it was under way already. A run that was due is not started as well."""
    standing = _settled(tx, name)
    if standing.run and standing.is_running:
        return standing.run.run_id, True
    if standing.is_due:
        tx.queue("UPDATE captcha_checks SET covered_until = %s WHERE name = %s", [standing.next_time, name])
    run_id = check_runs.start(tx, name, standing.check, paused=standing.pause is not None)
    backlog.wake_what_fits(tx)
    return run_id, False


def follow(tx: Transaction, name: str, run_id: str) -> Run | None:
    """The run, if it is a recent one. One that has ended is counted at once, so that its event need not wait."""
    [standing] = read(tx, [name])
    if standing.ended_run:
        _settled(tx, name)
        incident_notices.announce_due(tx)
    return next((run for run in recent_runs(tx, [standing])[name] if run.run_id == run_id), None)


def _settled(tx: Transaction, name: str) -> Standing:
    """For a caller that is no sweeper. It leaves `stale` to one, or each run by hand would be announced twice."""
    tx.lock_admission()
    [standing] = read(tx, [name])
    _save(tx, standing, standing.counted, standing.paused_since)
    return standing


def _as_declared(tx: Transaction, standing: Standing) -> dict[str, Any]:
    return {
        "schedule": standing.check.schedule,
        "target": standing.target,
        "bad_token": standing.check.bad_token,
        "notifies": bool(tx.settings.notify_url),
    }


def _is_behind(standing: Standing) -> bool:
    if not (standing.row and standing.is_known_to_sweepers and standing.row["target"] == standing.target):
        return True
    pause_has_changed = bool(standing.pause) != bool(standing.paused_since)
    return standing.is_due or bool(standing.ended_run) or pause_has_changed or standing.health != standing.stored


def _save(tx: Transaction, standing: Standing, health: Health, paused_since: datetime | None) -> list[CheckChanged]:
    if standing.ended_run:
        check_runs.settle(tx, standing.name, standing.ended_run)
    values = asdict(health) | {"stale_at": check_health.stale_at(health, standing.check), "paused_since": paused_since}
    tx.queue(
        f"""INSERT INTO captcha_checks (name, covered_until, target, {", ".join(values)})
            VALUES (%s, %s, %s{", %s" * len(values)})
            ON CONFLICT (name) DO UPDATE SET {", ".join(f"{column} = excluded.{column}" for column in values)}""",
        [standing.name, standing.covered_until, standing.target, *values.values()],
    )
    incident_members.follow(tx, standing, health, is_paused=paused_since is not None)
    changes = _changes(tx, standing, health, paused_since)
    for change in changes:
        events.add(tx, change)
    return changes


def _changes(tx: Transaction, standing: Standing, health: Health, paused_since: datetime | None) -> list[CheckChanged]:
    paused = Health(Status.PAUSED, tx.clock, tx.clock)
    earlier = [paused] if standing.paused_since else [standing.stored, standing.counted]
    changes = []
    for before, after in pairwise([*earlier, paused if paused_since else health]):
        if not check_health.is_news(before.status, after.status):
            continue
        if standing.pause and after is paused:
            facts = explain_pause(standing.pause, tx.clock)
        else:
            facts = explain(after, recent_runs(tx, [standing])[standing.name])
        changes.append(CheckChanged(name=standing.name, previous=before.status, job_id=facts.pop("run_id"), **facts))
    return changes
