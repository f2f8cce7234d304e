"""Starting a job: a lease on it, a slot for its solve, and a turn and perhaps a seat at its target."""

from collections.abc import Collection
from dataclasses import dataclass, field

from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.filing import Sent
from captcha_pipeline.model.job import InvalidJob, Job, parse_stored
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import admission, arrival
from captcha_pipeline.rules.admission import Load
from captcha_pipeline.rules.job_events import Admitted, FailedForGood, Parked
from captcha_pipeline.rules.lanes import seating
from captcha_pipeline.rules.record import Record
from captcha_pipeline.rules.transitions import apply
from captcha_pipeline.store import backlog, records, seats, slots, turns
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.waiters import BacklogReading, ReadingAmong


@dataclass
class Looked:
    """What the attempt's own look at the target's lookup page showed, short of a record."""

    key: str | None  # a digest of the page's address; None if the job has no value for it
    is_absent: bool
    detail: str


@dataclass
class Claim:
    job: Job  # with its target's defaults
    delivery: Delivery | None  # None if it was taken straight from the backlog
    record: Record  # as it was admitted
    slot: Slot
    seconds: dict[str, float] = field(default_factory=dict)  # what its steps took, by the record's column
    looked: Looked | None = None
    sent: Sent | None = None  # for the filing record: what its posts send, and the last reply if that is to be kept
    reply: str | None = field(default=None, repr=False)

    @property
    def fence(self) -> int:
        return self.record.fence

    @property
    def check_name(self) -> str | None:
        return self.record.check_name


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
    if at := seating(record.target, settings):
        seats.take(tx, slot.id, at, lease_seconds)
    turns.count_start(tx, record.target, load.starts.get(record.target, 0), slot.hold_off)
    record = apply(record, Admitted(slot.id, lease_seconds), tx.moment)
    records.save(tx, record)
    return Claim(job, delivery, record, slot)


def claim_next(tx: Transaction, slot: Slot, wanted: Wanted) -> Claim | bool:
    """The job whose turn it is. True: that job was dealt with without an attempt. False: none may start.

    `slot` is new for each call, which lets a repeat of this step recognise its own commit.
    """
    tx.lock_admission()
    if slot.was_taken and (rows := tx.fetch("SELECT job_id FROM captcha_tasks WHERE slot_id = %s", [slot.id])):
        record, body = _lock_with_body(tx, rows[0]["job_id"])
        return Claim(_job(tx, body), None, record, slot) if record.is_leased_to(record.fence, slot.id) else True
    if wanted.checks_only or wanted.among is not None:
        reading: BacklogReading = ReadingAmong(tx, wanted.among, wanted.solve_seconds)
    else:
        reading = BacklogReading(tx, (), wanted.solve_seconds, for_one=True)
    load, woken, parked = reading.get()
    if not (choice := admission.choose([*woken, *parked], load, tx.settings, ahead=wanted.ahead)):
        tx.discard()
        return False
    waiter, slot.standby = choice
    if (likely := reading.likely_job) and likely["job_id"] == waiter.job_id:
        record, body = records.from_json(tx, likely["job"]), likely["body"]
    else:
        record, body = _lock_with_body(tx, waiter.job_id)
    try:
        job = _job(tx, body)
    except InvalidJob as error:
        return _fail_unread(tx, record, error)
    record = arrival.screen(arrival.without_message(record), job, tx.moment)
    if record.state is State.WAITING and record.lane == waiter.lane:
        return start(tx, record, job, None, slot, load)
    if record.state is State.WAITING:  # the settings have given it another type or target
        record = apply(record, Parked(Reason.DEFERRED), tx.moment)
    records.save(tx, record)
    backlog.send_to_dlq(tx, record)
    return True


def _lock_with_body(tx: Transaction, job_id: str) -> tuple[Record, str]:
    locking = records.Locking(tx, job_id)
    bodies = tx.fetch("SELECT body FROM captcha_bodies WHERE job_id = %s", [job_id])
    record = locking.get()
    assert record
    return record, bodies[0]["body"] if bodies else ""


def _job(tx: Transaction, body: str) -> Job:
    return tx.settings.with_defaults(parse_stored(body))


def _fail_unread(tx: Transaction, record: Record, error: InvalidJob) -> bool:
    """So that it does not block the jobs behind it. Its dead letter cannot be read either, so none is waited for."""
    record = apply(arrival.without_message(record), FailedForGood(Reason.MALFORMED, str(error)), tx.moment)
    records.save(tx, record)
    if records.with_bodies(tx, [record.job_id]):
        backlog.send_to_dlq(tx, record)
    tx.queue("UPDATE captcha_jobs SET due_at = NULL WHERE job_id = %s", [record.job_id])
    return True
