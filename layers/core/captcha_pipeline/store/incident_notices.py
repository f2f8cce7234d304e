"""Opens and closes incidents. Each notice is queued in the transaction that notes it, so there is exactly one."""

from collections.abc import Callable
from typing import Any

from psycopg.rows import DictRow

from captcha_pipeline.model.incidents import Blame, Incident
from captcha_pipeline.rules import check_health, notice_text
from captcha_pipeline.rules.check_health import Status
from captcha_pipeline.rules.check_schedule import intervals_after
from captcha_pipeline.store import check_standings, incidents, notices
from captcha_pipeline.store.check_standings import Standing
from captcha_pipeline.store.transaction import Transaction

_UNDECLARED = "SELECT name FROM captcha_checks WHERE schedule IS NULL AND name <> ALL(%(declared)s)"


def any_due(tx: Transaction) -> bool:
    """Whether `announce_due` may have work. It takes no lock, since mostly there is none."""
    return bool(
        tx.fetch(
            f"""SELECT 1 FROM captcha_incidents incident
                WHERE closed_at IS NULL AND (announced_at IS NULL OR NOT EXISTS (
                    SELECT FROM captcha_incident_checks
                    WHERE incident_id = incident.incident_id AND ended_at IS NULL AND name NOT IN ({_UNDECLARED})))
                LIMIT 1""",
            {"declared": list(tx.settings.checks)},
        )
    )


def announce_due(tx: Transaction) -> list[Incident]:
    """Returns the incidents that it opened or closed, once for each notice."""
    tx.lock_admission()
    tx.queue(
        f"""UPDATE captcha_incident_checks SET ended_at = now(), outcome = 'removed'
            WHERE ended_at IS NULL AND name IN ({_UNDECLARED})""",
        {"declared": list(tx.settings.checks)},
    )
    rows = tx.fetch(f"{incidents.SELECT} WHERE closed_at IS NULL ORDER BY incident_id")
    standings = check_standings.read(tx, tx.settings.checks) if rows else []
    # A shell that runs a check by hand may lack the notify_url that the sweepers have.
    notifies = bool(tx.settings.notify_url) or any(one.row and one.row["notifies"] for one in standings)
    leaders = {row["leader"] for row in rows if row["blame"] == Blame.SITE}
    announced = []

    def announce(incident: Incident, notice: Callable[[Incident], dict[str, Any]]) -> None:
        announced.append(incident)
        if notifies:
            notices.add(tx, f"incident {incident.incident_id}", notice(incident))

    for row in sorted(rows, key=lambda row: list(Blame).index(row["blame"])):
        incident = incidents.from_row(row, tx.clock)
        ends = [check.ended_at for check in incident.checks if check.ended_at]
        is_over = len(ends) == len(incident.checks)
        if row["announced_at"] is None:
            if not is_over and _is_gathering(tx, row, incident, standings):
                continue
            names = [check.name for check in incident.checks]
            leaders.add(leader := next((name for name in names if name not in leaders), names[0]))
            _update(tx, incident, "announced_at = %s, leader = %s", tx.clock, leader if row["site"] else None)
            announce(incident, notice_text.opening)
        if is_over:
            _update(tx, incident, "closed_at = %s", max(ends))
            announce(incidents.from_row(row | {"closed_at": max(ends)}, tx.clock), notice_text.closing)
    return announced


def _update(tx: Transaction, incident: Incident, assignments: str, *values: Any) -> None:
    tx.queue(f"UPDATE captcha_incidents SET {assignments} WHERE incident_id = %s", [*values, incident.incident_id])


def _is_gathering(tx: Transaction, row: DictRow, incident: Incident, standings: list[Standing]) -> bool:
    """A notice waits only while another check may yet turn out to have the same cause."""
    members = {check.name for check in incident.checks}
    others = [one for one in standings if one.name not in members and one.is_known_to_sweepers and not one.pause]
    others = [one for one in others if incident.site in (None, one.check.site)]
    if tx.clock >= row["announce_by"]:
        return False
    if incident.cause is Blame.SITE:
        return any(_may_go_down(one, row) for one in others)
    return any(_may_go_stale(tx, one, row) for one in others)


def _may_go_down(standing: Standing, incident: DictRow) -> bool:
    health = standing.counted
    has_passed_since = not health.failures and health.passed_at is not None and health.passed_at > incident["since"]
    runs_in_time = standing.run is not None or standing.next_time < incident["announce_by"]
    return standing.stored.status is not Status.DOWN and not has_passed_since and runs_in_time


def _may_go_stale(tx: Transaction, standing: Standing, incident: DictRow) -> bool:
    health, check = standing.counted, standing.check
    has_missed_runs = intervals_after(check, health.fresh_at, 2) <= tx.clock
    is_in_time = check_health.stale_at(health, check) < incident["announce_by"]
    return standing.stored.status is not Status.STALE and has_missed_runs and is_in_time
