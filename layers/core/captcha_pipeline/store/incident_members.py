"""Puts a check into the incidents for its causes, and takes it out again. Hold the admission lock."""

from datetime import datetime

from pydantic_core import to_json

from captcha_pipeline.model.incidents import Blame
from captcha_pipeline.rules import check_health, incidents
from captcha_pipeline.rules.check_health import Health, Status
from captcha_pipeline.rules.check_schedule import intervals_after
from captcha_pipeline.rules.incidents import Cause
from captcha_pipeline.rules.run_results import Result, Run
from captcha_pipeline.store import check_runs
from captcha_pipeline.store.check_standings import Standing, explain_by, recent_runs
from captcha_pipeline.store.transaction import Transaction

_LEAVE = """UPDATE captcha_incident_checks SET ended_at = %s, outcome = %s
            WHERE name = %s AND incident_id = %s AND ended_at IS NULL"""


def follow(tx: Transaction, standing: Standing, health: Health, *, is_paused: bool) -> None:
    """`health` is what the check is about to be saved with."""
    run = standing.ended_run
    result = run.result if run and not run.paused else None
    if run and result is Result.PASSED:
        _after_pass(tx, standing, run)
    elif run and result is Result.FAILED:
        _after_failure(tx, standing, run)
    # A stale check keeps that status through a first failed run, but is then no longer overdue.
    is_overdue = health.status is Status.STALE and check_health.stale_at(health, standing.check) <= tx.clock
    if is_paused:
        _withdraw_unannounced(tx, standing.name)
    elif is_overdue and (result is Result.INCONCLUSIVE or standing.counted.status is not Status.STALE):
        _while_stale(tx, standing, health)


def _after_pass(tx: Transaction, standing: Standing, run: Run) -> None:
    if not (causes := _causes(tx, standing.name)):
        return
    flaps = incidents.is_flapping(standing.check, recent_runs(tx, [standing])[standing.name])
    for cause, incident_id in causes.items():
        if not (flaps and cause.blame is Blame.SITE):
            tx.queue(_LEAVE, [run.ended_at, Result.PASSED, standing.name, incident_id])


def _after_failure(tx: Transaction, standing: Standing, run: Run) -> None:
    health, causes = standing.counted, _causes(tx, standing.name)
    runs = recent_runs(tx, [standing])[standing.name]
    now_has = incidents.causes_after_failure(set(causes), health, standing.check, runs)
    for cause in causes.keys() - now_has:
        tx.queue(_LEAVE, [run.started_at, Result.FAILED, standing.name, causes[cause]])
    is_first_cause = not any(cause.blame is Blame.SITE for cause in causes)
    flaps = incidents.is_flapping(standing.check, runs)
    for cause in now_has - causes.keys():
        since = health.since if is_first_cause else run.started_at
        _join(tx, standing, cause, health, run, since, last_sound_at=health.passed_at, flaps=flaps)


def _while_stale(tx: Transaction, standing: Standing, health: Health) -> None:
    causes = _causes(tx, standing.name)
    run = check_health.explaining_run(health, recent_runs(tx, [standing])[standing.name])
    if run and not incidents.is_recent(run, standing.check, tx.clock):
        run = None
    has_failed = run is not None and check_runs.provider_has_failed(tx, health.fresh_at)
    latest = incidents.cause_of_staleness(run, standing.check.site, provider_has_failed=has_failed)
    now_has = incidents.causes_while_stale(set(causes), latest)
    for cause in causes.keys() - now_has:
        tx.queue(_LEAVE, [tx.clock, Result.INCONCLUSIVE, standing.name, causes[cause]])
    for cause in now_has - causes.keys():
        first_missed = intervals_after(standing.check, health.fresh_at, 1)
        _join(tx, standing, cause, health, run, first_missed, last_sound_at=health.fresh_at)


def _causes(tx: Transaction, name: str) -> dict[Cause, int]:
    """With the id of each one's incident."""
    rows = tx.fetch(
        """SELECT incident_id, blame, site, fault
           FROM captcha_incident_checks JOIN captcha_incidents USING (incident_id)
           WHERE name = %s AND ended_at IS NULL""",
        [name],
    )
    return {Cause(Blame(row["blame"]), row["site"], row["fault"]): row["incident_id"] for row in rows}


def _join(
    tx: Transaction,
    standing: Standing,
    cause: Cause,
    health: Health,
    run: Run | None,
    since: datetime,
    *,
    last_sound_at: datetime | None,
    flaps: bool = False,
) -> None:
    announce_by = tx.clock + incidents.longest_gathering(standing.check)
    latest = tx.fetch(
        """SELECT incident_id, since, announced_at FROM captcha_incidents
           WHERE closed_at IS NULL AND (blame, site, fault) = (%s, %s, %s) ORDER BY incident_id DESC LIMIT 1""",
        cause,
    )
    if latest and incidents.may_join(
        cause, standing.check, last_sound_at, latest[0]["since"], latest[0]["announced_at"]
    ):
        incident_id = latest[0]["incident_id"]
        tx.queue(
            """UPDATE captcha_incidents SET since = least(since, %s), announce_by = least(announce_by, %s)
               WHERE incident_id = %s AND announced_at IS NULL""",
            [since, announce_by, incident_id],
        )
    else:
        incident_id = tx.fetch(
            """INSERT INTO captcha_incidents (blame, site, fault, since, announce_by) VALUES (%s, %s, %s, %s, %s)
               RETURNING incident_id""",
            [*cause, since, announce_by],
        )[0]["incident_id"]
    facts = explain_by(health, run)
    change = {"name": standing.name, "previous": standing.stored.status, "job_id": facts.pop("run_id"), **facts}
    tx.queue_privately(
        """INSERT INTO captcha_incident_checks (incident_id, name, change) VALUES (%s, %s, %s)
           ON CONFLICT (incident_id, name) DO UPDATE SET change = excluded.change, ended_at = NULL, outcome = NULL""",
        [incident_id, standing.name, to_json(change | {"flaps": flaps}).decode()],
    )


def _withdraw_unannounced(tx: Transaction, name: str) -> None:
    """If the check still fails after the pause, it joins an incident then."""
    tx.queue(
        """DELETE FROM captcha_incident_checks member USING captcha_incidents incident
           WHERE member.incident_id = incident.incident_id AND announced_at IS NULL AND name = %s""",
        [name],
    )
    tx.queue(
        """DELETE FROM captcha_incidents incident WHERE closed_at IS NULL AND announced_at IS NULL
           AND NOT EXISTS (SELECT FROM captcha_incident_checks WHERE incident_id = incident.incident_id)"""
    )
