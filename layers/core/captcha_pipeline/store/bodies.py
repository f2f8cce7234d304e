"""Reads through the stored messages of jobs."""

from psycopg.rows import DictRow

from captcha_pipeline.store.transaction import Transaction

_PAGE = 100


def with_files(tx: Transaction, after: str) -> list[DictRow]:
    """The next few by job id that may have attachments."""
    return tx.fetch(
        "SELECT job_id, body FROM captcha_bodies WHERE job_id > %s AND strpos(body, %s) > 0 ORDER BY job_id LIMIT %s",
        [after, '"files":', _PAGE],
    )
