"""One job's row, beside what became of one of its messages."""

from psycopg.rows import DictRow

from captcha_pipeline.store import reports
from captcha_pipeline.store.transaction import Transaction


def read(tx: Transaction, job_id: str, message_id: str | None) -> tuple[DictRow | None, DictRow | None]:
    """The job, and the rejection of that message. With no message and no job, the latest rejection under that id."""
    job = next(iter(reports.jobs(tx, {}, [job_id], 0, 1)), None)
    if message_id:
        rejections = tx.fetch("SELECT reason, detail FROM captcha_rejections WHERE message_id = %s", [message_id])
    elif job is None:
        latest = "SELECT reason, detail FROM captcha_rejections WHERE job_id = %s ORDER BY at DESC LIMIT 1"
        rejections = tx.fetch(latest, [job_id])
    else:
        rejections = []
    return job, next(iter(rejections), None)
