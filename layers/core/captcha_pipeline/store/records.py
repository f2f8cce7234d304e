"""Loads and saves a job's row, with what goes along: its history, its result and its field values."""

from dataclasses import fields
from datetime import timedelta

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.record import Awaits, Record
from captcha_pipeline.store.transaction import Parameters, Transaction

DLQ_RETENTION = timedelta(days=14)

_COLUMNS = [field.name for field in fields(Record) if field.name not in ("seq", "now", "changes")]
_SELECT = f"SELECT seq, {', '.join(_COLUMNS)} FROM captcha_jobs"
_INSERT = f"INSERT INTO captcha_jobs ({', '.join(_COLUMNS)}) VALUES ({', '.join(f'%({name})s' for name in _COLUMNS)})"


class Loaded(Record):
    """A stored row, which remembers what it held so that only the difference is written."""

    stored: DictRow


def lock(tx: Transaction, job_id: str) -> Record | None:
    return next(iter(lock_where(tx, "job_id = %s FOR NO KEY UPDATE", [job_id])), None)


def lock_where(tx: Transaction, clause: str, parameters: Parameters | None = None) -> list[Record]:
    """`clause` must end in FOR NO KEY UPDATE: the lock is what guards a write by state and fence."""
    rows = tx.queue(f"{_SELECT} WHERE {clause}", parameters)
    now = tx.now()
    records: list[Record] = []
    for row in rows:
        row.update(type=CaptchaType(row["type"]), state=State(row["state"]), reason=Reason(row["reason"]))
        row.update(awaits=row["awaits"] and Awaits(row["awaits"]))
        record = Loaded(**row, now=now)
        record.stored = row
        records.append(record)
    return records


def save(tx: Transaction, record: Record, receipt: str | None = None) -> None:
    values = {name: value for name, value in vars(record).items() if name in _COLUMNS}
    if not isinstance(record, Loaded):
        tx.queue(_INSERT, values)
    elif changed := [f"{name} = %({name})s" for name, value in values.items() if value != record.stored[name]]:
        tx.queue(f"UPDATE captcha_jobs SET {', '.join(changed)} WHERE job_id = %(job_id)s", values)
    for change in record.changes:
        tx.queue(
            "INSERT INTO captcha_history (job_id, at, state, reason, detail, attempts) VALUES (%s, %s, %s, %s, %s, %s)",
            [record.job_id, record.now, change.state, change.reason, change.detail, change.attempts],
        )
    if record.changes:
        _follow_state(tx, record, receipt)
    tx.changes += record.changes


def keep_body(tx: Transaction, job: Job) -> None:
    tx.execute_privately(
        """INSERT INTO captcha_bodies (job_id, body) VALUES (%s, %s)
           ON CONFLICT (job_id) DO UPDATE SET body = excluded.body, drop_at = NULL""",
        [job.job_id, job.body],
    )


def _follow_state(tx: Transaction, record: Record, receipt: str | None) -> None:
    if record.state is State.SUCCEEDED:
        tx.queue(
            """INSERT INTO captcha_results (job_id, http_status, completed_at, target, type, authorization_basis,
                                            final_url, receipt, attempts, reason)
               VALUES (%(job_id)s, %(http_status)s, %(now)s, %(target)s, %(type)s, %(authorization_basis)s,
                       %(final_url)s, %(receipt)s, %(attempts)s, %(reason)s)
               ON CONFLICT (job_id) DO NOTHING""",
            {**vars(record), "receipt": receipt},
        )
    if record.state in (State.SUCCEEDED, State.CANCELLED):
        tx.queue("DELETE FROM captcha_bodies WHERE job_id = %s", [record.job_id])
    elif record.state is State.FAILED:
        tx.queue(
            "UPDATE captcha_bodies SET drop_at = %s WHERE job_id = %s", [record.now + DLQ_RETENTION, record.job_id]
        )
