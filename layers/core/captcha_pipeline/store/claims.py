"""Starting a job: a lease on it, a slot for its solve, and a turn at its target."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta

from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.job import InvalidJob, Job, parse_message
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import admission, arrival
from captcha_pipeline.rules.admission import Load
from captcha_pipeline.rules.job_events import Admitted, Parked
from captcha_pipeline.rules.record import Record
from captcha_pipeline.rules.transitions import apply
from captcha_pipeline.store import backlog, records, slots, turns
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.store.transaction import Transaction


@dataclass(frozen=True)
class Claim:
    job: Job  # with its target's defaults
    delivery: Delivery | None  # None if it was taken straight from the backlog
    fence: int
    slot: Slot
    seconds: dict[str, float] = field(default_factory=dict)  # what its steps took, by the record's column


@dataclass(frozen=True)
class Wanted:
    """Which job a free worker may take."""

    ahead: bool = False  # also one that must still wait for a slot
    solve_seconds: float = 0  # the age at which a task is about to end
    among: Collection[str] | None = None
    checks_only: bool = False


def start(tx: Transaction, record: Record, job: Job, delivery: Delivery | None, slot: Slot, load: Load) -> Claim:
    """Call it only on admission's word, under the admission lock."""
    settings, slot.lane = tx.settings, record.lane
    lease_seconds = settings.lease_time + slot.standby * settings.standby_time
    slots.take(tx, slot, load, lease_seconds, record.job_id)
    turns.count_start(tx, record.target, load.starts.get(record.target, 0), slot.hold_off)
    record = apply(record, Admitted(slot.id, lease_seconds), tx.moment)
    records.save(tx, record)
    return Claim(job, delivery, record.fence, slot)


def claim_next(tx: Transaction, slot: Slot, wanted: Wanted) -> Claim | bool:
    """The job whose turn it is. True: that job was dealt with without an attempt. False: none may start.

    `slot` is new for each call, which lets a repeat of this step recognise its own commit.
    """
    tx.lock_admission()
    taken_before = tx.defer("SELECT job_id FROM captcha_tasks WHERE slot_id = %s", [slot.id])
    if wanted.checks_only or wanted.among is not None:
        load, woken, parked = backlog.read_among(tx, wanted.among, wanted.solve_seconds)
    else:
        load, woken, parked = backlog.read_next(tx, wanted.solve_seconds)
    for row in taken_before.rows:
        record, job = _lock_with_job(tx, row["job_id"])
        return Claim(job, None, record.fence, slot) if job and record.is_leased_to(record.fence, slot.id) else True
    if not (choice := admission.choose([*woken, *parked], load, tx.settings, ahead=wanted.ahead)):
        return False
    waiter, slot.standby = choice
    record, job = _lock_with_job(tx, waiter.job_id)
    if job is None:
        _set_aside(tx, record)
        return True
    record = arrival.screen(arrival.without_message(record), job, tx.moment)
    if record.state is State.WAITING and record.lane == waiter.lane:
        return start(tx, record, job, None, slot, load)
    if record.state is State.WAITING:  # the settings have given it another type or target
        record = apply(record, Parked(Reason.DEFERRED), tx.moment)
    records.save(tx, record)
    backlog.send_to_dlq(tx, record)
    return True


def _lock_with_job(tx: Transaction, job_id: str) -> tuple[Record, Job | None]:
    """The job is None if its message has keys that only a later release knows."""
    body = tx.defer("SELECT body FROM captcha_bodies WHERE job_id = %s", [job_id])
    [record] = records.lock_where(tx, "job_id = %s FOR NO KEY UPDATE", [job_id])
    try:
        return record, next((tx.settings.with_defaults(parse_message(row["body"]).job) for row in body.rows), None)
    except InvalidJob:
        return record, None


def _set_aside(tx: Transaction, record: Record) -> None:
    """For a while, so that it does not block the jobs behind it."""
    tx.queue(
        """UPDATE captcha_jobs SET awaits = 'retry', carrier = NULL, retry_at = now() + %(delay)s,
               due_at = now() + %(delay)s WHERE job_id = %(job_id)s""",
        {"delay": timedelta(seconds=tx.settings.timing.retry_delay), "job_id": record.job_id},
    )
