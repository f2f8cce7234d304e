"""What the database knows about the messages in a dead-letter queue, and the record of those that were discarded."""

from psycopg.rows import DictRow

from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT


def standings(tx: Transaction, job_ids: list[str]) -> list[DictRow]:
    return tx.fetch(
        """SELECT job_id, state, reason, detail, nullif(target, '') AS target, content_hash, replaced_hashes,
                  generation, check_name IS NOT NULL AS is_check
           FROM captcha_jobs WHERE job_id = ANY(%s)""",
        [job_ids],
    )


def rejected(tx: Transaction, message_ids: list[str]) -> list[str]:
    rows = tx.fetch("SELECT message_id FROM captcha_rejections WHERE message_id = ANY(%s)", [message_ids])
    return [row["message_id"] for row in rows]


def record_discards(tx: Transaction, letters: list[tuple[str, str | None, str]], by: str) -> None:
    """Each letter is its message id, its job id and its reason."""
    for letter in letters:
        tx.queue(
            """INSERT INTO captcha_discards (message_id, job_id, reason, discarded_by) VALUES (%s, %s, %s, %s)
               ON CONFLICT (message_id) DO UPDATE
               SET at = excluded.at, reason = excluded.reason, discarded_by = excluded.discarded_by""",
            [*letter, by],
        )


def discards(tx: Transaction, limit: int) -> list[DictRow]:
    return tx.fetch(
        "SELECT message_id, at, job_id, reason, discarded_by AS by FROM captcha_discards ORDER BY at DESC LIMIT %s",
        [limit],
    )


def prune(tx: Transaction) -> None:
    tx.queue("DELETE FROM captcha_discards WHERE at < now() - %s", [HISTORY_KEPT])
