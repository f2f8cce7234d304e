"""A delivery's first transaction: find or create its job, then start it, park it or turn the message away."""

from dataclasses import dataclass

from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Outcome
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job, Message
from captcha_pipeline.model.listener import log
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.admission import Lane, Waiter
from captcha_pipeline.rules.arrival import Arrival, carry, receive
from captcha_pipeline.rules.record import Awaits, Record
from captcha_pipeline.store import backlog, records, slots
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.store.transaction import Transaction

CONFLICT = "a job with this id has other content, and has not failed. Give this one a new job_id."
REPLACED = "this content was replaced by a correction, and never runs again. Give it a new job_id to send it anyway."


@dataclass(frozen=True)
class Claim:
    """A lease on a job, and a slot for its solve."""

    job: Job
    delivery: Delivery
    fence: int
    slot: Slot


def claim(tx: Transaction, message: Message, delivery: Delivery, slot: Slot, may_start: bool) -> Claim | Outcome:
    """`slot` is new for each delivery, which lets a repeat of this step recognise its own commit."""
    job = message.job
    tx.lock_admission()
    was_rejected = tx.queue("SELECT at FROM captcha_rejections WHERE message_id = %s", [delivery.message_id])
    record = records.lock(tx, job.job_id)
    if record is None:
        record = Record(job.job_id, job.content_hash, job.type, tx.clock, tx.clock, tx.clock, not_after=job.not_after)
        arrival = carry(record, message, delivery, Arrival.OPENS)
    elif record.slot_id == slot.id and record.state is State.SOLVING:
        return Claim(job, delivery, record.fence, slot)
    else:
        arrival = receive(record, message, delivery, bool(was_rejected), tx.settings)

    match arrival:
        case Arrival.STALE:
            return Done()
        case Arrival.CONFLICTS:
            reject(tx, delivery, job.job_id, Reason.CONFLICT, CONFLICT)
            return DeadLetter()
        case Arrival.WAS_REPLACED:
            reject(tx, delivery, job.job_id, Reason.REPLACED, REPLACED)
            return Done()
        case Arrival.OPENS:
            records.keep_body(tx, job)

    wants_to_start = arrival is not Arrival.CHANGES_NOTHING
    if wants_to_start and _is_still_wanted(tx, record, job):
        if not may_start:
            record.park(Reason.DEFERRED)
        elif _admit(tx, record, slot, is_newcomer=arrival is Arrival.OPENS):
            records.save(tx, record)
            return Claim(job, delivery, record.fence, slot)
    outcome = record.answer(delivery)
    records.save(tx, record)
    if wants_to_start and message.wake is not None and record.state.ended:
        backlog.wake_what_fits(tx)  # its place is free for the next
    return outcome


def reject(tx: Transaction, delivery: Delivery, job_id: str | None, reason: Reason, detail: str) -> None:
    is_news = tx.fetch(
        """INSERT INTO captcha_rejections VALUES (%s, clock_timestamp(), %s, %s, %s)
           ON CONFLICT (message_id) DO NOTHING RETURNING at""",
        [delivery.message_id, job_id, reason, detail],
    )
    if is_news:
        about = {"message_id": delivery.message_id, "job_id": job_id, "reason": reason, "detail": detail}
        log.warning("message rejected", extra=about)


def _is_still_wanted(tx: Transaction, record: Record, job: Job) -> bool:
    """Checked at each start, since the settings and the date can change while a job waits."""
    settings = tx.settings
    try:
        record.target = settings.authorize(job.pageurl, job.submit_url, job.type, record.now)
    except Permanent as refusal:
        record.fail(refusal.reason, refusal.detail, settings)
        return False
    target = settings.targets[record.target]
    if record.in_doubt and not target.idempotent:
        record.fail(record.reason, "the target is no longer declared idempotent", settings)
    elif record.is_too_late:
        record.cancel_as_too_late()
    else:
        record.authorization_basis = target.authorization
    return record.state is State.WAITING


def _admit(tx: Transaction, record: Record, slot: Slot, *, is_newcomer: bool) -> bool:
    settings, lane = tx.settings, record.lane
    load, woken, parked = backlog.read(tx).without(record.job_id)
    me = Waiter(record.seq or slots.LAST_IN_LINE, record.job_id, lane)
    if record.awaits is Awaits.WAKE:  # its place in the line was settled when it was woken
        reason = admission.reason_to_wait(lane, load, settings)
        decisions = admission.plan([me, *woken], parked, load, settings)
    else:
        decisions = admission.plan(woken, [me, *parked], load, settings)
        reason = decisions.pop(record.job_id)
    backlog.wake_chosen(tx, decisions)
    if reason is None:
        slot.lane = lane
        slots.take(tx, slot, load)
        record.start(slot.id, settings)
    elif is_newcomer and _bulkhead_is_full(tx, lane, record.job_id):
        detail = f"types.{lane.type}.max_waiting jobs are waiting already. Redrive it later, or raise the limit."
        record.fail(Reason.BULKHEAD_FULL, detail, settings)
    else:
        record.park(reason)
    return reason is None


def _bulkhead_is_full(tx: Transaction, lane: Lane, job_id: str) -> bool:
    limit = tx.settings.for_type(lane.type).max_waiting
    return limit is not None and backlog.count_waiting(tx, lane.type, limit, except_for=job_id) >= limit
