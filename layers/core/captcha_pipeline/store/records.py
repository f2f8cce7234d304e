"""Loads and saves jobs' rows, with what goes along: their history, their results and their field values."""

from collections.abc import Collection
from dataclasses import fields
from datetime import timedelta
from typing import Any

from psycopg.rows import DictRow
from pydantic_core import to_json

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.model.verdict import PostResult
from captcha_pipeline.rules.record import Awaits, Record
from captcha_pipeline.store.transaction import Parameters, Transaction

DLQ_RETENTION = timedelta(days=14)

_COLUMNS = [field.name for field in fields(Record) if field.name not in ("seq", "changes")]
_NAMES = ", ".join(_COLUMNS)
_TYPES, _REASONS = frozenset(CaptchaType), frozenset(Reason)
# A row that a later release wrote is left to that release's workers.
IS_KNOWN = f"type = ANY('{{{','.join(CaptchaType)}}}') AND reason = ANY('{{{','.join(Reason)}}}')"


class NewerRecord(Exception):
    """The job has a type or a reason that only a later release knows."""


def lock(tx: Transaction, job_id: str) -> Record | None:
    """Raises NewerRecord."""
    found = lock_all(tx, [job_id])
    if job_id in found and found[job_id] is None:
        raise NewerRecord(f"job {job_id} was written by a later release. Upgrade this one.")
    return found.get(job_id)


def lock_all(tx: Transaction, job_ids: list[str]) -> dict[str, Record | None]:
    """Of the jobs that exist. None stands for one that a later release wrote."""
    rows = _select(tx, "job_id = ANY(%s) FOR NO KEY UPDATE", [job_ids])
    return {row["job_id"]: _read(tx, row) if _is_known(row) else None for row in rows}


def lock_where(tx: Transaction, clause: str, parameters: Parameters | None = None) -> list[Record]:
    """`clause` must end in FOR NO KEY UPDATE: the lock is what guards a write by state and fence."""
    return [_read(tx, row) for row in _select(tx, f"{IS_KNOWN} AND {clause}", parameters)]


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
            _follow_state(tx, record, receipt)
        tx.records[record.job_id] = record
    if history:
        _insert(tx, "captcha_history", "job_id, at, state, reason, detail, attempts", history)


def keep_bodies(tx: Transaction, jobs: Collection[Job]) -> None:
    if jobs:
        tx.execute_privately(
            """INSERT INTO captcha_bodies (job_id, body) SELECT unnest(%b::text[]), unnest(%b::text[])
               ON CONFLICT (job_id) DO UPDATE
               SET body = excluded.body, drop_at = NULL, site_message = NULL, suggested_rule = NULL""",
            [[job.job_id for job in jobs], [job.body for job in jobs]],
        )


def keep_site_message(tx: Transaction, job_id: str, result: PostResult) -> None:
    texts = (text and text.replace("\0", "") for text in (result.site_message, result.suggested_rule))
    tx.execute_privately(
        "UPDATE captcha_bodies SET site_message = %s, suggested_rule = %s WHERE job_id = %s", [*texts, job_id]
    )


def _select(tx: Transaction, clause: str, parameters: Parameters | None) -> list[DictRow]:
    found = tx.defer(f"SELECT seq, {_NAMES} FROM captcha_jobs WHERE {clause}", parameters)
    tx.now()
    return found.rows


def _is_known(row: DictRow) -> bool:
    return row["type"] in _TYPES and row["reason"] in _REASONS


def _read(tx: Transaction, row: DictRow) -> Record:
    row.update(type=CaptchaType(row["type"]), state=State(row["state"]), reason=Reason(row["reason"]))
    row.update(awaits=row["awaits"] and Awaits(row["awaits"]))
    row.update(seen=tuple(row["seen"]), replaced_hashes=tuple(row["replaced_hashes"]))
    tx.records[row["job_id"]] = record = Record(**row)
    return record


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


def _follow_state(tx: Transaction, record: Record, receipt: str | None) -> None:
    if record.state is State.SUCCEEDED and not record.check_name:
        tx.queue(
            """INSERT INTO captcha_results (job_id, http_status, completed_at, target, type, authorization_basis,
                                            final_url, receipt, attempts, reason)
               VALUES (%(job_id)s, %(http_status)s, %(changed_at)s, %(target)s, %(type)s, %(authorization_basis)s,
                       %(final_url)s, %(receipt)s, %(attempts)s, %(reason)s)
               ON CONFLICT (job_id) DO NOTHING""",
            {**vars(record), "receipt": receipt},
        )
    if record.state in (State.SUCCEEDED, State.CANCELLED):
        tx.queue("DELETE FROM captcha_bodies WHERE job_id = %s", [record.job_id])
    elif record.state is State.FAILED or (record.check_name and record.state.ended):
        drop_at = record.changed_at + DLQ_RETENTION
        tx.queue("UPDATE captcha_bodies SET drop_at = %s WHERE job_id = %s", [drop_at, record.job_id])
