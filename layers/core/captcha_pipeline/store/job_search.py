"""Finds jobs by state, target, reason, time and id. Each query is shaped for an index, since jobs are kept for good."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from psycopg.rows import DictRow

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.lanes import HOLD, TARGET_PAUSE
from captcha_pipeline.store import gates
from captcha_pipeline.store.transaction import Transaction

_FOLDED_ID = 'lower(job_id) COLLATE "C"'


@dataclass(frozen=True)
class Criteria:
    states: list[State] | None = None
    target: str | None = None
    reason: Reason | None = None
    since: datetime | None = None
    until: datetime | None = None
    id_start: str | None = None
    job_ids: list[str] | None = None


def count(tx: Transaction, criteria: Criteria, limit: int) -> int:
    """It stops counting at the limit."""
    where, parameters = _where(tx, criteria)
    query = f"SELECT count(*) FROM (SELECT FROM captcha_jobs WHERE {where} LIMIT %(limit)s) matching"
    found: int = tx.fetch(query, parameters | {"limit": limit})[0]["count"]
    return found


def page_of_ids(tx: Transaction, criteria: Criteria, skip: int, limit: int) -> list[str]:
    """The latest change first. A search by id alone is in the order of the ids, which its index has."""
    where, parameters = _where(tx, criteria)
    is_by_id = criteria.id_start and criteria == Criteria(id_start=criteria.id_start)
    order = f"{_FOLDED_ID}, seq" if is_by_id else "changed_at DESC, seq DESC"
    rows = tx.fetch(
        f"SELECT job_id FROM captcha_jobs WHERE {where} ORDER BY {order} OFFSET %(skip)s LIMIT %(limit)s",
        parameters | {"skip": skip, "limit": limit},
    )
    return [row["job_id"] for row in rows]


def in_order_of_arrival(tx: Transaction, criteria: Criteria, after: int, limit: int) -> list[DictRow]:
    where, parameters = _where(tx, criteria)
    return tx.fetch(
        f"""SELECT seq, job_id, changed_at FROM captcha_jobs WHERE {where} AND seq > %(after)s
            ORDER BY seq LIMIT %(limit)s""",
        parameters | {"after": after, "limit": limit},
    )


def unknown_by_reply(tx: Transaction, limit: int) -> list[DictRow]:
    """Replies that differ only in their numbers, such as a ticket's, count as the same. The largest group first."""
    return tx.fetch(
        """SELECT target, reason, http_status, count(*), (array_agg(job_id ORDER BY seq))[1:%(limit)s] AS job_ids
           FROM captcha_jobs LEFT JOIN captcha_bodies USING (job_id)
           WHERE state = 'unknown' AND check_name IS NULL
           GROUP BY target, reason, http_status, regexp_replace(coalesce(site_message, ''), '[0-9]+', '0', 'g')
           ORDER BY count(*) DESC, min(seq)""",
        {"limit": limit},
    )


def _where(tx: Transaction, criteria: Criteria) -> tuple[str, dict[str, Any]]:
    conditions = {
        "states": "state = ANY(%(states)s)",
        "target": "target = %(target)s",
        "reason": "reason = %(reason)s",
        "since": "changed_at >= %(since)s",
        "until": "changed_at < %(until)s",
        "id_start": f"starts_with({_FOLDED_ID}, lower(%(id_start)s))",
        "job_ids": "job_id = ANY(%(job_ids)s)",
    }
    given = {name: value for name, value in asdict(criteria).items() if value is not None}
    if criteria.reason and (holds := _holds(tx)):
        # A waiting job of a held or paused target is shown with that reason, so that is the one to find it by.
        given["held"] = list(holds)
        given["held_so"] = [target for target, reason in holds.items() if reason == criteria.reason]
        conditions["reason"] = """(state = 'waiting' AND target = ANY(%(held_so)s::text[])
            OR reason = %(reason)s AND NOT (state = 'waiting' AND target = ANY(%(held)s)))"""
    return " AND ".join(["check_name IS NULL", *(text for name, text in conditions.items() if name in given)]), given


def _holds(tx: Transaction) -> dict[str, str]:
    """The reason of each target that is paused or held. A hold wins."""
    shut = gates.shut_now(tx)
    return {
        key.removeprefix(prefix): gate.reason
        for prefix in (TARGET_PAUSE, HOLD)
        for key, gate in shut.items()
        if key.startswith(prefix)
    }
