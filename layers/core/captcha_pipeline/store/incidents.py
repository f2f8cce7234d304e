"""Reads incidents, and prunes old ones."""

from collections.abc import Collection
from datetime import datetime

from psycopg.rows import DictRow

from captcha_pipeline.model.incidents import Incident, IncidentCheck
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT

SELECT = """
    SELECT *, (SELECT json_agg(member ORDER BY change ->> 'status', name) FROM captcha_incident_checks member
               WHERE member.incident_id = incident.incident_id) AS members
    FROM captcha_incidents incident"""


def between(tx: Transaction, names: Collection[str], since: datetime, until: datetime, limit: int) -> list[Incident]:
    """Those of these checks that were open at some time in the range: the open ones, and then the newest, first."""
    rows = tx.fetch(
        f"""{SELECT} WHERE since < %s AND (closed_at IS NULL OR closed_at > %s) AND EXISTS (
                SELECT FROM captcha_incident_checks WHERE incident_id = incident.incident_id AND name = ANY(%s))
            ORDER BY closed_at IS NOT NULL, since DESC LIMIT %s""",
        [until, since, list(names), limit],
    )
    return [from_row(row, tx.clock) for row in rows]


def for_alarms(tx: Transaction) -> list[DictRow]:
    """Those that are announced and open, or that closed within a day."""
    return tx.fetch(
        """SELECT blame, leader, closed_at IS NULL AS is_open FROM captcha_incidents
           WHERE announced_at IS NOT NULL AND (closed_at IS NULL OR closed_at > now() - interval '1 day')"""
    )


def from_row(row: DictRow, now: datetime) -> Incident:
    return Incident(
        incident_id=row["incident_id"],
        cause=row["blame"],
        site=row["site"] or None,
        since=row["since"],
        closed_at=row["closed_at"],
        seconds=max(((row["closed_at"] or now) - row["since"]).total_seconds(), 0),
        checks=[
            IncidentCheck(**one["change"], ended_at=one["ended_at"], outcome=one["outcome"]) for one in row["members"]
        ],
    )


def prune(tx: Transaction) -> None:
    tx.queue("DELETE FROM captcha_incidents WHERE closed_at < now() - %s", [HISTORY_KEPT])
