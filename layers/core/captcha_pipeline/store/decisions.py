"""What a person, or a lookup, decides about jobs: resolve, retry, cancel and withdraw."""

from collections.abc import Callable, Mapping
from datetime import datetime

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import decisions as rules
from captcha_pipeline.rules import job_events as on
from captcha_pipeline.rules.record import Record
from captcha_pipeline.rules.transitions import apply
from captcha_pipeline.store import backlog, decision_log, records
from captcha_pipeline.store.decision_log import Order
from captcha_pipeline.store.transaction import Transaction

_BATCH = 200


class Refused(Exception):
    """An operator's request that cannot be carried out. The text says why."""


def resolve(
    tx: Transaction, job_ids: list[str], order: Order, seen: Mapping[str, datetime] | None = None
) -> dict[str, str]:
    """Returns why each job that it refuses cannot be resolved. `seen` has the `changed_at` that the person saw."""

    def objection(record: Record) -> str | None:
        return rules.objection_to_resolve(record, order.decision, (seen or {}).get(record.job_id))

    chosen, refusals = _choose(tx, job_ids, order, objection)
    changing = [record for record in chosen if not rules.is_decided(record, order.decision)]
    noted = chosen if order.receipt or order.note else changing
    decision_log.add(tx, order, [record.job_id for record in noted])
    with_bodies = records.with_bodies(tx, [record.job_id for record in changing])
    for before in changing:
        record = apply(before, rules.EVENTS[order.decision], tx.moment)
        if record.job_id not in with_bodies:  # settled so long ago that there is nothing to make a dead letter of
            record = record.but(due_at=None)
        records.save(tx, record, receipt=order.receipt)
        backlog.send_to_dlq(tx, record)
    if order.receipt and chosen:
        tx.queue_privately(
            "UPDATE captcha_results SET receipt = %s WHERE job_id = ANY(%s)",
            [order.receipt, [record.job_id for record in chosen]],
        )
    backlog.wake_what_fits(tx)
    return refusals


def retry_failed(tx: Transaction, job_ids: list[str], order: Order) -> dict[str, str]:
    """Gives failed jobs fresh attempts, from their stored values. Returns why each job that it refuses cannot run."""
    tx.lock_admission()
    tx.queue("SELECT FROM captcha_bodies WHERE job_id = ANY(%s) FOR KEY SHARE", [job_ids])  # keeps the sweeper off
    with_bodies = records.with_bodies(tx, job_ids)
    chosen, refusals = _choose(tx, job_ids, order, lambda one: rules.objection_to_retry(one, one.job_id in with_bodies))
    _carry_out(tx, chosen, order, on.Retried())
    backlog.wake_what_fits(tx)
    return refusals


def cancel(tx: Transaction, job_ids: list[str], order: Order) -> tuple[int, dict[str, str]]:
    """How many it cancelled, and why each job that it refuses cannot be.

    A job that is solving is stopped by the fence before its post. A failed one no longer runs when redriven.
    """
    chosen, refusals = _choose(tx, job_ids, order, rules.objection_to_cancel)
    _carry_out(tx, [record for record in chosen if record.state is not State.CANCELLED], order, on.Cancelled())
    backlog.wake_what_fits(tx)
    return len(decision_log.carried_out(tx, order, job_ids)), refusals


def cancel_some_of_target(tx: Transaction, target: str, order: Order) -> int:
    """A batch at a time, to keep the admission lock short. Repeat it until it returns 0."""
    tx.lock_admission()
    clause = "state IN ('waiting', 'solving') AND target = %s LIMIT %s FOR NO KEY UPDATE"
    _carry_out(tx, batch := records.lock_where(tx, clause, [target, _BATCH]), order, on.Cancelled())
    return len(batch)


def withdraw(tx: Transaction, job_ids: list[str]) -> int:
    """Fails those of the jobs that are waiting, so that their next messages are corrections."""
    tx.lock_admission()
    batch = records.lock_where(tx, "state = 'waiting' AND job_id = ANY(%s) FOR NO KEY UPDATE", [job_ids])
    records.save(tx, *(apply(record, on.Withdrawn(), tx.moment) for record in batch))
    return len(batch)


def settle_by_lookup(tx: Transaction, job_id: str, lookup_key: str, receipt: str | None) -> bool:
    """The lookup page with this key shows a record. That also stops a retry that has not yet posted."""
    tx.allow_newer_schema()
    tx.lock_admission()
    record = records.lock(tx, job_id)
    if not record or record.lookup_key != lookup_key:
        return False
    return settle(tx, record, receipt) or record.state is State.SUCCEEDED


def settle(tx: Transaction, record: Record, receipt: str | None) -> bool:
    """Counts a job as succeeded if the record that its lookup found can only be its own."""
    if not record.lookup_can_settle or _has_a_rival(tx, record):
        return False
    decision_log.add(tx, Order("looked_up", receipt=receipt), [record.job_id])
    records.save(tx, apply(record, on.FoundPosted(Reason.LOOKED_UP), tx.moment), receipt=receipt)
    return True


def no_such_job(job_id: str) -> Refused:
    return Refused(f"no job has the id {job_id}. A job is known only once a worker has received its message.")


def _has_a_rival(tx: Transaction, record: Record) -> bool:
    """Whether another job with the same lookup page may have been filed."""
    rivals = """SELECT 1 FROM captcha_jobs WHERE lookup_key = %s AND job_id <> %s
                AND (state IN ('posting', 'succeeded') OR in_doubt) LIMIT 1"""
    return bool(tx.fetch(rivals, [record.lookup_key, record.job_id]))


def _choose(
    tx: Transaction, job_ids: list[str], order: Order, objection: Callable[[Record], str | None]
) -> tuple[list[Record], dict[str, str]]:
    """The jobs that the order is still to be carried out on, and why it cannot be on each of the others."""
    tx.lock_admission()
    found, done = records.lock_all(tx, job_ids), decision_log.carried_out(tx, order, job_ids)
    chosen, refusals = [], {}
    for job_id in dict.fromkeys(job_ids):
        if job_id in done:
            continue
        if why := objection(found[job_id]) if job_id in found else str(no_such_job(job_id)):
            refusals[job_id] = why
        else:
            chosen.append(found[job_id])
    return chosen, refusals


def _carry_out(tx: Transaction, batch: list[Record], order: Order, event: on.Event) -> None:
    decision_log.add(tx, order, [record.job_id for record in batch])
    records.save(tx, *(apply(record, event, tx.moment) for record in batch))
