"""One job's row, beside what became of one of its messages."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from psycopg.rows import DictRow

from captcha_pipeline.store import reports
from captcha_pipeline.store.transaction import Transaction

_EVER = datetime.fromtimestamp(0, UTC)


class Rows(NamedTuple):
    job: DictRow | None
    rejection: DictRow | None = None  # of that message
    latest_rejection: DictRow | None = None  # of any message with the job's id, since that one was sent
    discarded_by: str | None = None
    sent_at: datetime = _EVER  # on the database's clock


def read(tx: Transaction, job_id: str, message_id: str | None, age: timedelta) -> Rows:
    """`age` is the time since the message was sent."""
    job = next(iter(reports.jobs(tx, {}, [job_id], 0, 1)), None)
    if message_id is None:
        return Rows(job, latest_rejection=None if job else _latest_rejection(tx, job_id, _EVER))
    [message] = tx.fetch(
        """SELECT now() - %(age)s AS sent_at, reason, detail,
                  (SELECT discarded_by FROM captcha_discards WHERE message_id = %(id)s)
           FROM (SELECT) AS always LEFT JOIN captcha_rejections ON message_id = %(id)s""",
        {"age": age, "id": message_id},
    )
    latest = _latest_rejection(tx, job_id, message["sent_at"])
    return Rows(job, message if message["reason"] else None, latest, message["discarded_by"], message["sent_at"])


def _latest_rejection(tx: Transaction, job_id: str, since: datetime) -> DictRow | None:
    latest = "SELECT reason, detail FROM captcha_rejections WHERE job_id = %s AND at > %s ORDER BY at DESC LIMIT 1"
    return next(iter(tx.fetch(latest, [job_id, since])), None)
