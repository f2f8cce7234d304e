"""What a message means for its job: a new job, a turn, a duplicate, a redrive, a correction or a conflict."""

from datetime import datetime
from enum import Enum, auto

from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job, Message
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.job_events import FailedForGood, LeaseExpired, Reopened, TooLate
from captcha_pipeline.rules.record import Awaits, Due, Moment, Record
from captcha_pipeline.rules.transitions import apply

_IDS_REMEMBERED = 100


class Arrival(Enum):
    OPENS = auto()  # the job is new, reopened or corrected, and wants to start
    CONTINUES = auto()  # the job was waiting for this message, and wants to start
    CHANGES_NOTHING = auto()
    STALE = auto()
    CONFLICTS = auto()
    WAS_REPLACED = auto()


def new_record(job: Job, now: datetime) -> Record:
    record = Record(job.job_id, job.content_hash, job.type, now, now, content_digest=job.id_free_content.digest)
    return record.but(not_after=job.not_after, metadata=job.metadata_json)


def receive(
    record: Record | None, message: Message, delivery: Delivery, at: Moment, *, was_rejected: bool = False
) -> tuple[Record, Arrival]:
    """A message that was rejected once stays so for its remaining receives."""
    job, wake = message
    if record is None:
        return _carry(new_record(job, at.now), message, delivery), Arrival.OPENS
    if wake is not None and (wake != record.generation or job.content_hash != record.content_hash):
        return record, Arrival.STALE
    if job.content_hash in record.replaced_hashes:
        return record, Arrival.WAS_REPLACED
    can_reopen = record.state is State.FAILED and not record.check_name
    if job.content_hash != record.content_hash:
        if not can_reopen or (was_rejected and not delivery.is_first):
            return record, Arrival.CONFLICTS
        replaced = (*record.replaced_hashes, record.content_hash)
        record = record.but(replaced_hashes=replaced, content_hash=job.content_hash, not_after=job.not_after)
        record = record.but(type=job.type, doubt_waived=False, first_look=None, lookup_key=None)
        return _reopen(record.but(content_digest=job.id_free_content.digest), Reason.CORRECTED, message, delivery, at)

    is_new = delivery.is_first or delivery.message_id not in record.seen
    if has_just_expired := record.is_leased and record.is_overdue(at.now):
        record = apply(record, LeaseExpired(), at)
    # A message that was seen before may be a late copy of a deleted one, so it never becomes the dead letter.
    if record.due is Due.DEAD_LETTER and is_new and (wake is not None or has_just_expired):  # neither is a redrive
        return _carry(record, message, delivery), Arrival.CHANGES_NOTHING
    if can_reopen and is_new:
        return _reopen(record, Reason.REOPENED, message, delivery, at)
    if record.state is State.WAITING and _is_awaited(record, wake is not None, delivery, is_new, at.now):
        return _carry(record, message, delivery), Arrival.CONTINUES
    if record.state not in (State.SUCCEEDED, State.CANCELLED):  # the others can run again
        record = _remember(record, delivery)
    return record, Arrival.CHANGES_NOTHING


def screen(record: Record, job: Job, at: Moment) -> Record:
    """Gives a waiting job its target, or ends it. Done at each start, since settings and the date can change.

    `job` has its target's defaults.
    """
    try:
        name = at.settings.authorize(job.pageurl, job.submit_url, job.type, at.now)
    except Permanent as refusal:
        return apply(record, FailedForGood(refusal.reason, refusal.detail), at)
    target = at.settings.targets[name]
    lane_type = at.settings.lane_type(job, record.check_name)
    record = record.but(type=lane_type, target=name, authorization_basis=target.authorization)
    if record.in_doubt and not target.idempotent:
        return apply(record, FailedForGood(record.reason, "the target is no longer declared idempotent"), at)
    return apply(record, TooLate(), at) if record.is_too_late(at.now) else record


def without_message(record: Record) -> Record:
    """For a job that a worker takes straight from the backlog: every message still out for it turns stale."""
    return record.but(carrier=None, generation=record.generation + 1)


def _reopen(record: Record, reason: Reason, message: Message, delivery: Delivery, at: Moment) -> tuple[Record, Arrival]:
    reopened = apply(record.but(metadata=message.job.metadata_json), Reopened(reason), at)
    return _carry(reopened, message, delivery), Arrival.OPENS


def _carry(record: Record, message: Message, delivery: Delivery) -> Record:
    """Makes this message the job's own. Unless it is the latest wake, every wake still out turns stale."""
    generation = record.generation + 1 if message.wake is None else message.wake
    return _remember(record.but(carrier=delivery.message_id, generation=generation), delivery)


def _is_awaited(record: Record, is_wake: bool, delivery: Delivery, is_new: bool, now: datetime) -> bool:
    carries = record.carrier == delivery.message_id
    if record.retry_at:
        return carries and record.retry_at <= now
    return is_wake if record.awaits is Awaits.WAKE else is_new or carries


def _remember(record: Record, delivery: Delivery) -> Record:
    if delivery.message_id in record.seen:
        return record
    kept = [seen for seen in record.seen[:-_IDS_REMEMBERED] if seen == record.carrier]
    return record.but(seen=(*kept, *record.seen[-_IDS_REMEMBERED:], delivery.message_id))
