"""Loads and saves jobs' rows, with what goes along: their history, their results and their field values."""

from collections.abc import Collection
from dataclasses import fields
from datetime import datetime, timedelta
from typing import Any

from pydantic_core import to_json

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.record import Awaits, FirstLook, Record
from captcha_pipeline.store.connection import Parameters
from captcha_pipeline.store.transaction import Transaction

RETRYABLE_FOR = timedelta(days=90)  # a failed job
DLQ_RETENTION = timedelta(days=14)

_COLUMNS = [field.name for field in fields(Record) if field.name not in ("seq", "changes")]
_NAMES = ", ".join(_COLUMNS)
_READERS: dict[str, Any] = {
    "type": CaptchaType,
    "state": State,
    "reason": Reason,
    "awaits": Awaits,
    "first_look": FirstLook,
    **dict.fromkeys(("opened_at", "changed_at", "not_after", "retry_at", "due_at"), datetime.fromisoformat),
    **dict.fromkeys(("seen", "replaced_hashes"), tuple),
}


class Locking:
    """A job's row, whose lock travels with the next round trip."""

    def __init__(self, tx: Transaction, job_id: str) -> None:
        self._tx, tx.has_locked_a_job = tx, True
        self._found = tx.defer("SELECT captcha_lock_job(%s) AS job, clock_timestamp() AS now", [job_id])

    def get(self) -> Record | None:
        [row] = self._found.rows
        self._tx.clock = row["now"]
        return from_json(self._tx, row["job"]) if row["job"] else None


def lock(tx: Transaction, job_id: str) -> Record | None:
    return Locking(tx, job_id).get()


def lock_all(tx: Transaction, job_ids: list[str]) -> dict[str, Record]:
    """Of the jobs that exist."""
    return {record.job_id: record for record in lock_where(tx, "job_id = ANY(%s) FOR NO KEY UPDATE", [job_ids])}


def lock_where(tx: Transaction, clause: str, parameters: Parameters | None = None) -> list[Record]:
    """`clause` must end in FOR NO KEY UPDATE: the lock is what guards a write by state and fence."""
    tx.has_locked_a_job = True
    found = tx.defer(f"SELECT to_json(job) AS job FROM captcha_jobs job WHERE {clause}", parameters)
    tx.now()
    return [from_json(tx, row["job"]) for row in found.rows]


def from_json(tx: Transaction, row: dict[str, Any]) -> Record:
    """For a row that this transaction has locked."""
    values = {name: row[name] for name in _COLUMNS}
    values.update({name: read(values[name]) for name, read in _READERS.items() if values[name] is not None})
    tx.records[row["job_id"]] = record = Record(seq=row["seq"], **values)
    return record


def save(tx: Transaction, *records: Record, receipt: str | None = None) -> None:
    """Each job at most once in a call."""
    if new := [{name: vars(one)[name] for name in _COLUMNS} for one in records if one.job_id not in tx.records]:
        _insert(tx, "captcha_jobs", _NAMES, new)
    history = []
    for record in records:
        if stored := tx.records.get(record.job_id):
            _update(tx, stored, record)
        if changes := record.changes[len(stored.changes) if stored else 0 :]:
            history += [{**vars(change), "at": record.changed_at} for change in changes]
            tx.changes += changes
            _follow_with_result(tx, stored, record, receipt)
            _follow_with_body(tx, record)
        tx.records[record.job_id] = record
    if history:
        _insert(tx, "captcha_history", "job_id, at, state, reason, detail, attempts", history)


def keep_bodies(tx: Transaction, jobs: Collection[Job]) -> None:
    if jobs:
        tx.queue_privately(
            """INSERT INTO captcha_bodies (job_id, body) SELECT * FROM json_each_text(%s)
               ON CONFLICT (job_id) DO UPDATE
               SET body = excluded.body, drop_at = NULL, site_message = NULL, suggested_rule = NULL""",
            [to_json({job.job_id: job.body for job in jobs}).decode()],
        )


def with_bodies(tx: Transaction, job_ids: list[str]) -> set[str]:
    """Those of the jobs whose field values are still kept."""
    return {row["job_id"] for row in tx.fetch("SELECT job_id FROM captcha_bodies WHERE job_id = ANY(%s)", [job_ids])}


def keep_site_message(tx: Transaction, job_id: str, message: str | None, suggested_rule: str | None = None) -> None:
    texts = (text and text.replace("\0", "") for text in (message, suggested_rule))
    tx.queue_privately(
        "UPDATE captcha_bodies SET site_message = %s, suggested_rule = %s WHERE job_id = %s", [*texts, job_id]
    )


def _insert(tx: Transaction, table: str, columns: str, rows: list[dict[str, Any]]) -> None:
    """As one JSON text, which costs both sides far less than a parameter for each value."""
    tx.queue(
        f"INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)",
        [to_json(rows).decode()],
    )


def _update(tx: Transaction, stored: Record, record: Record) -> None:
    before, after = vars(stored), vars(record)
    if changed := {name: after[name] for name in _COLUMNS if after[name] != before[name]}:
        values = [list(value) if isinstance(value, tuple) else value for value in changed.values()]
        assignments = ", ".join(f"{name} = %s" for name in changed)
        tx.queue(f"UPDATE captcha_jobs SET {assignments} WHERE job_id = %s", [*values, record.job_id])


def _follow_with_result(tx: Transaction, stored: Record | None, record: Record, receipt: str | None) -> None:
    if record.state is State.SUCCEEDED and not record.check_name:
        tx.queue_privately(
            """INSERT INTO captcha_results (job_id, http_status, completed_at, target, type, authorization_basis,
                                            final_url, receipt, attempts, reason)
               SELECT job_id, http_status, changed_at, target, type, authorization_basis, final_url, %s, attempts,
                      reason
               FROM captcha_jobs WHERE job_id = %s ON CONFLICT (job_id) DO NOTHING""",
            [receipt, record.job_id],
        )
    elif stored and stored.state is State.SUCCEEDED:  # a decision was corrected
        tx.queue("DELETE FROM captcha_results WHERE job_id = %s", [record.job_id])


def _follow_with_body(tx: Transaction, record: Record) -> None:
    """Field values are kept for as long as the job can run again."""
    if record.state is State.CANCELLED or record.reason is Reason.ACCEPTED:
        tx.queue("DELETE FROM captcha_bodies WHERE job_id = %s", [record.job_id])
    elif record.state is State.SUCCEEDED or (record.check_name and record.state.ended):  # a decision can be corrected
        _drop_body_at(tx, record, record.changed_at + DLQ_RETENTION)
    elif record.state is State.FAILED:
        _drop_body_at(tx, record, record.changed_at + RETRYABLE_FOR)
    elif record.reason is Reason.RETRIED:
        _drop_body_at(tx, record, None)


def _drop_body_at(tx: Transaction, record: Record, moment: datetime | None) -> None:
    tx.queue("UPDATE captcha_bodies SET drop_at = %s WHERE job_id = %s", [moment, record.job_id])
