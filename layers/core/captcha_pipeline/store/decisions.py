"""What a person, or a lookup, decides about jobs: resolve, cancel and withdraw."""

from typing import Literal

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import job_events as on
from captcha_pipeline.rules.record import Record
from captcha_pipeline.rules.transitions import apply, can_apply
from captcha_pipeline.store import backlog, records
from captcha_pipeline.store.transaction import Transaction

Decision = Literal["posted", "retry", "not_posted"]
_BATCH = 200
_DECISIONS: dict[Decision, tuple[on.Event, Reason]] = {
    "posted": (on.FoundPosted(Reason.RESOLVED_POSTED), Reason.RESOLVED_POSTED),
    "retry": (on.RetryOrdered(), Reason.RESOLVED_RETRY),
    "not_posted": (on.FoundNotPosted(), Reason.RESOLVED_NOT_POSTED),
}


class Refused(Exception):
    """An operator's request that cannot be carried out. The text says why."""


def resolve(tx: Transaction, job_ids: list[str], decision: Decision, receipt: str | None = None) -> dict[str, str]:
    """Returns why each job that it refuses cannot be resolved."""
    event, reason = _DECISIONS[decision]
    tx.lock_admission()
    found, refusals = records.lock_all(tx, job_ids), {}
    for job_id in dict.fromkeys(job_ids):
        record = found.get(job_id)
        if record is None:
            refusals[job_id] = _newer(job_id) if job_id in found else str(no_such_job(job_id))
        elif record.check_name:
            refusals[job_id] = f"job {job_id} is a run of a scheduled check, whose result stays as it is."
        elif can_apply(record, event):
            records.save(tx, record := apply(record, event, tx.moment), receipt=receipt)
            backlog.send_to_dlq(tx, record)
        elif record.reason is not reason:
            refusals[job_id] = f"job {job_id} is {record.state}; only an unknown job can be resolved."
    backlog.wake_what_fits(tx)
    return refusals


def settle_by_lookup(tx: Transaction, job_id: str, receipt: str | None) -> bool:
    """False if the job is no longer unknown."""
    event = on.FoundPosted(Reason.LOOKED_UP)
    record = records.lock_all(tx, [job_id]).get(job_id)
    if record and can_apply(record, event):
        records.save(tx, record := apply(record, event, tx.moment), receipt=receipt)
    return record is not None and record.reason is Reason.LOOKED_UP


def cancel_job(tx: Transaction, job_id: str) -> int:
    """A job that is solving is stopped by the fence before its post. A failed one no longer runs when redriven."""
    tx.lock_admission()
    found = records.lock_all(tx, [job_id])
    if not (record := found.get(job_id)):
        raise Refused(_newer(job_id)) if found else no_such_job(job_id)
    if record.state is State.CANCELLED:
        return 0
    if not can_apply(record, on.Cancelled()):
        fix = " Resolve it instead." if record.state is State.UNKNOWN else ""
        raise Refused(f"job {job_id} is {record.state}, so it is too late to cancel it.{fix}")
    return _apply_to_all(tx, [record], on.Cancelled())


def cancel_some_of_target(tx: Transaction, target: str) -> int:
    """A batch at a time, to keep the admission lock short. Repeat it until it returns 0."""
    tx.lock_admission()
    clause = "state IN ('waiting', 'solving') AND target = %s LIMIT %s FOR NO KEY UPDATE"
    return _apply_to_all(tx, records.lock_where(tx, clause, [target, _BATCH]), on.Cancelled())


def withdraw(tx: Transaction, job_ids: list[str]) -> int:
    """Fails those of the jobs that are waiting, so that their next messages are corrections."""
    tx.lock_admission()
    clause = "state = 'waiting' AND job_id = ANY(%s) FOR NO KEY UPDATE"
    return _apply_to_all(tx, records.lock_where(tx, clause, [job_ids]), on.Withdrawn())


def no_such_job(job_id: str) -> Refused:
    return Refused(f"no job has the id {job_id}. A job is known only once a worker has received its message.")


def _newer(job_id: str) -> str:
    return f"job {job_id} was written by a later release. Upgrade this one."


def _apply_to_all(tx: Transaction, batch: list[Record], event: on.Event) -> int:
    records.save(tx, *(apply(record, event, tx.moment) for record in batch))
    return len(batch)
