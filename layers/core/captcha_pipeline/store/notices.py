"""The notices that notify_url has yet to accept. One leaves the table only after it was accepted."""

from datetime import timedelta
from typing import Any

from psycopg.rows import DictRow
from pydantic_core import to_json

from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT


def add(tx: Transaction, subject: str, notice: dict[str, Any]) -> None:
    tx.queue_privately(
        "INSERT INTO captcha_check_notices (subject, at, change, send_at) VALUES (%s, %s, %s, %s)",
        [subject, tx.clock, to_json(notice | {"at": tx.clock}).decode(), tx.clock],
    )


def take(tx: Transaction, seconds: float) -> DictRow | None:
    """An incident's oldest notice, so that its end never overtakes its start. Nobody else takes it for `seconds`.

    Those that failed least go first, so one that the receiver always refuses blocks no other incident's.
    """
    rows = tx.fetch(
        """UPDATE captcha_check_notices SET send_at = clock_timestamp() + %s, attempts = attempts + 1 WHERE id = (
               SELECT id FROM captcha_check_notices
               WHERE id IN (SELECT min(id) FROM captcha_check_notices GROUP BY subject)
                   AND send_at <= statement_timestamp()
               ORDER BY attempts, id LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING id, change, attempts""",
        [timedelta(seconds=seconds)],
    )
    return rows[0] if rows else None


def remove(tx: Transaction, notice_id: int) -> None:
    tx.queue("DELETE FROM captcha_check_notices WHERE id = %s", [notice_id])


def postpone(tx: Transaction, notice_id: int, error: str, seconds: float) -> None:
    """The others wait too: they go to the same address, and each try at one that hangs holds up a sweep."""
    tx.queue(
        """UPDATE captcha_check_notices
           SET send_at = greatest(clock_timestamp() + %(delay)s, CASE WHEN id <> %(id)s THEN send_at END),
               error = CASE WHEN id = %(id)s THEN %(error)s ELSE error END
           WHERE id IN (SELECT id FROM captcha_check_notices FOR UPDATE SKIP LOCKED)""",
        {"id": notice_id, "error": error, "delay": timedelta(seconds=seconds)},
    )


def trouble(tx: Transaction) -> str | None:
    """Says so if notices are waiting because one failed."""
    [row] = tx.fetch(
        """SELECT count(*), (array_agg(error ORDER BY id DESC) FILTER (WHERE error IS NOT NULL))[1] AS error
           FROM captcha_check_notices"""
    )
    return row["error"] and f"notify_url {row['error']}. Notices that are waiting to be sent: {row['count']}."


def prune(tx: Transaction) -> None:
    tx.queue("DELETE FROM captcha_check_notices WHERE at < now() - %s", [HISTORY_KEPT])


def take_heartbeat(tx: Transaction) -> bool:
    """Whether this sweeper is to fetch heartbeat_url. While notices are stuck, its silence is what tells of that."""
    return bool(
        tx.fetch(
            """UPDATE captcha_heartbeat SET at = clock_timestamp()
               WHERE at <= clock_timestamp() - interval '1 minute'
                   AND NOT (%s AND EXISTS (SELECT FROM captcha_check_notices WHERE error IS NOT NULL))
               RETURNING at""",
            [bool(tx.settings.notify_url)],  # without one, what an earlier address refused would be stuck for good
        )
    )
