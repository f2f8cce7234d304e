"""A message's first transaction: find or create its job, then start it, park it or turn the message away."""

from collections.abc import Sequence

from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Outcome
from captcha_pipeline.model.job import Job, Message, parse_stored
from captcha_pipeline.model.listener import log
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import admission, arrival
from captcha_pipeline.rules.admission import Load, Waiter
from captcha_pipeline.rules.arrival import Arrival
from captcha_pipeline.rules.job_events import FailedForGood, Parked
from captcha_pipeline.rules.record import Awaits, Record
from captcha_pipeline.rules.transitions import answer, apply
from captcha_pipeline.store import backlog, claims, records, slots
from captcha_pipeline.store.claims import Claim
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.waiters import Backlog, BacklogReading, LoadReading

CONFLICT = "a job with this id has other content, and has not failed. Give this one a new job_id."
REPLACED = "this content was replaced by a correction, and never runs again. Give it a new job_id to send it anyway."
_WANTS_TO_START = (Arrival.OPENS, Arrival.CONTINUES)
_REJECTED = "SELECT message_id FROM captcha_rejections WHERE message_id = ANY(%s)"


def claim(tx: Transaction, message: Message, delivery: Delivery, slot: Slot, may_start: bool) -> Claim | Outcome:
    """`slot` is new for each delivery, which lets a repeat of this step recognise its own commit."""
    target = tx.settings.target_name(Url.parse(message.job.pageurl)) or ""
    tx.lock_admission()
    rejected, locking = tx.defer(_REJECTED, [[delivery.message_id]]), records.Locking(tx, message.job.job_id)
    reading = BacklogReading(tx, [target]) if may_start else None
    record = locking.get()
    message = _as_stored(tx, record, message)
    job = tx.settings.with_defaults(message.job)
    if record and record.slot_id == slot.id and record.state is State.SOLVING:
        return Claim(job, delivery, record, slot)
    record, meaning = arrival.receive(record, message, delivery, tx.moment, was_rejected=bool(rejected.rows))
    if refusal := _turn_away(tx, message.job, delivery, meaning):
        return refusal
    if meaning is Arrival.OPENS:
        records.keep_bodies(tx, [message.job])
    if meaning in _WANTS_TO_START and (record := arrival.screen(record, job, tx.moment)).state is State.WAITING:
        reason, load = _ask_admission(tx, record, reading.get()) if reading else (Reason.DEFERRED, Load(tx.clock))
        if reason is None:
            return claims.start(tx, record, job, delivery, slot, load)
        is_limited = may_start and meaning is Arrival.OPENS
        record = _park(tx, record, reason, load, _places_left(tx, job.type, [job.job_id]) if is_limited else None)
    record, outcome = answer(record, delivery, tx.clock)
    records.save(tx, record)
    if meaning in _WANTS_TO_START and message.wake is not None and record.state.ended:
        backlog.wake_what_fits(tx)  # its place is free for the next
    return outcome


def take_in(tx: Transaction, batch: Sequence[tuple[Message, Job, Delivery]], targets: set[str]) -> list[Outcome]:
    """Records the messages, and starts nothing. Each comes with its job as it will run, at one of the `targets`."""
    tx.lock_admission()
    found = tx.defer(_REJECTED, [[delivery.message_id for *_, delivery in batch]])
    reading = LoadReading(tx, targets)
    known = records.lock_all(tx, [job.job_id for _, job, _ in batch])
    rejected, load = {row["message_id"] for row in found.rows}, reading.get()
    places = {name: _places_left(tx, name, []) for name in {job.type for _, job, _ in batch}}
    changed: dict[str, Record] = {}
    opened: dict[str, Job] = {}
    outcomes: list[Outcome] = []
    for arrived, job, delivery in batch:
        before, at = changed.get(job.job_id) or known.get(job.job_id), tx.moment
        message = _as_stored(tx, before, arrived)
        if before and before.state.ended and job.job_id in changed:  # each end is recorded with what it ended with
            records.keep_bodies(tx, opened.values())
            records.save(tx, *changed.values())
            known, changed, opened = known | changed, {}, {}
        record, meaning = arrival.receive(before, message, delivery, at, was_rejected=delivery.message_id in rejected)
        if refusal := _turn_away(tx, message.job, delivery, meaning):
            outcomes.append(refusal)
            continue
        if meaning is Arrival.OPENS:
            opened[job.job_id] = message.job
        if meaning in _WANTS_TO_START and (record := arrival.screen(record, job, at)).state is State.WAITING:
            reason = admission.reason_to_wait(record.lane, load, tx.settings)
            left = places[job.type] if reason and meaning is Arrival.OPENS else None
            record = _park(tx, record, reason or Reason.DEFERRED, load, left)
            if reason is None:
                load = admission.after_start(record.lane, load, tx.settings)
            elif left:
                places[job.type] = left - 1
        changed[job.job_id], outcome = answer(record, delivery, at.now)
        outcomes.append(outcome)
    records.keep_bodies(tx, opened.values())
    records.save(tx, *changed.values())
    backlog.wake_what_fits(tx)
    return outcomes


def add_check_run(tx: Transaction, job: Job, check_name: str) -> None:
    """Parks a run ahead of any backlog, unless its id is known. Call `backlog.wake_what_fits` afterwards."""
    tx.lock_admission()
    if records.lock_all(tx, [job.job_id]):
        return
    record = arrival.new_record(job, tx.clock).but(check_name=check_name, rank=-1)
    record = arrival.screen(record, tx.settings.with_defaults(job), tx.moment)
    if record.state is State.WAITING:
        load = LoadReading(tx, [record.target]).get()
        reason = admission.reason_to_wait(record.lane, load, tx.settings)
        record = _park(tx, record, reason or Reason.DEFERRED, load, None)
    records.keep_bodies(tx, [job])
    records.save(tx, record)


def reject(
    tx: Transaction, delivery: Delivery, job_id: str | None, reason: Reason, detail: str, metadata: str | None = None
) -> None:
    is_news = tx.fetch(
        """INSERT INTO captcha_rejections (message_id, at, job_id, reason, detail, metadata)
           VALUES (%s, clock_timestamp(), %s, %s, %s, %s) ON CONFLICT (message_id) DO NOTHING RETURNING at""",
        [delivery.message_id, job_id, reason, detail, metadata],
    )
    if is_news:
        about = {"message_id": delivery.message_id, "job_id": job_id, "reason": reason, "detail": detail}
        log.warning("message rejected", extra=about)


def _as_stored(tx: Transaction, record: Record | None, message: Message) -> Message:
    """A field's false and null have one hash, but post differently. Only a sender who reopens a job may swap them.

    A wake from before 0.2 has false for both.
    """
    may_differ = any(value is None or value is False for value in message.job.fields.values())
    if not (may_differ and record and record.content_hash == message.job.content_hash):
        return message
    if record.state is State.FAILED and message.wake is None:
        return message
    rows = tx.fetch("SELECT body FROM captcha_bodies WHERE job_id = %s", [record.job_id])
    stored = parse_stored(rows[0]["body"]) if rows else message.job
    return message._replace(job=stored) if stored.content_hash == record.content_hash else message


def _turn_away(tx: Transaction, job: Job, delivery: Delivery, meaning: Arrival) -> Outcome | None:
    if meaning is Arrival.CONFLICTS:
        reject(tx, delivery, job.job_id, Reason.CONFLICT, CONFLICT, job.metadata_json)
        return DeadLetter()
    if meaning is Arrival.WAS_REPLACED:
        reject(tx, delivery, job.job_id, Reason.REPLACED, REPLACED, job.metadata_json)
    return Done() if meaning in (Arrival.WAS_REPLACED, Arrival.STALE) else None


def _ask_admission(tx: Transaction, record: Record, waiting: Backlog) -> tuple[Reason | None, Load]:
    """Why the job must wait, if it must. Whatever else fits is woken."""
    load, woken, parked = waiting.without(record.job_id)
    me = Waiter(record.seq or slots.LAST_TO_ARRIVE, record.job_id, record.lane, record.rank)
    if record.awaits is Awaits.WAKE:  # its turn was settled when it was woken
        reason = admission.reason_to_wait(me.lane, load, tx.settings)
        decisions = admission.plan([me, *woken], parked, load, tx.settings)
    else:
        decisions = admission.plan(woken, [me, *parked], load, tx.settings)
        reason = decisions.pop(record.job_id)
    backlog.wake_chosen(tx, decisions)
    return reason, load


def _places_left(tx: Transaction, captcha_type: CaptchaType, except_for: list[str]) -> int | None:
    """For waiting jobs of this type; None if there is no limit."""
    limit = tx.settings.for_type(captcha_type).max_waiting
    return None if limit is None else limit - backlog.count_waiting(tx, captcha_type, limit, except_for)


def _park(tx: Transaction, record: Record, reason: Reason, load: Load, places_left: int | None) -> Record:
    if places_left == 0:
        detail = f"types.{record.type}.max_waiting jobs are waiting already. Redrive it later, or raise the limit."
        return apply(record, FailedForGood(Reason.BULKHEAD_FULL, detail), tx.moment)
    hold = load.gates.get(record.lane.hold)
    return apply(record, Parked(reason, hold.detail if hold else ""), tx.moment)
