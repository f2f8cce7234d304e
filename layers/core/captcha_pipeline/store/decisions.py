"""What a person decides about jobs: resolve and cancel."""

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.record import Record
from captcha_pipeline.store import backlog, records
from captcha_pipeline.store.transaction import Transaction

_BATCH = 200


class Refused(Exception):
    """An operator's request that cannot be carried out. The text says why."""


def resolve(tx: Transaction, job_id: str, *, posted: bool) -> None:
    record = _lock(tx, job_id)
    reason = Reason.RESOLVED_POSTED if posted else Reason.RESOLVED_RETRY
    if record.reason is reason:
        return
    if record.state is not State.UNKNOWN:
        raise Refused(f"job {job_id} is {record.state}; only an unknown job can be resolved.")
    record.carrier = None
    if posted:
        record.in_doubt = False
        record.move(State.SUCCEEDED, reason)
    else:
        record.reopen(reason)
    records.save(tx, record)
    backlog.wake_what_fits(tx)


def cancel_job(tx: Transaction, job_id: str) -> int:
    """A job that is solving is stopped by the fence before its post. A failed one no longer runs when redriven."""
    record = _lock(tx, job_id)
    if record.state is State.CANCELLED:
        return 0
    if record.state not in (State.WAITING, State.SOLVING, State.FAILED):
        fix = " Resolve it instead." if record.state is State.UNKNOWN else ""
        raise Refused(f"job {job_id} is {record.state}, so it is too late to cancel it.{fix}")
    return _cancel(tx, [record])


def cancel_some_of_target(tx: Transaction, target: str) -> int:
    """A batch at a time, to keep the admission lock short. Repeat it until it returns 0."""
    tx.lock_admission()
    clause = "state IN ('waiting', 'solving') AND target = %s LIMIT %s FOR NO KEY UPDATE"
    return _cancel(tx, records.lock_where(tx, clause, [target, _BATCH]))


def _cancel(tx: Transaction, batch: list[Record]) -> int:
    for record in batch:
        record.move(State.CANCELLED, Reason.CANCELLED, "an earlier post may have been accepted" * record.in_doubt)
        records.save(tx, record)
    return len(batch)


def _lock(tx: Transaction, job_id: str) -> Record:
    tx.lock_admission()
    if record := records.lock(tx, job_id):
        return record
    raise no_such_job(job_id)


def no_such_job(job_id: str) -> Refused:
    return Refused(f"no job has the id {job_id}. A job is known only once a worker has received its message.")
