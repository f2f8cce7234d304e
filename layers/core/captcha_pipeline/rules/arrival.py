"""What a message means for a job that is already known: a turn, a duplicate, a redrive, a correction or a conflict."""

from enum import Enum, auto

from captcha_pipeline.config import Settings
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.job import Message
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.record import Awaits, Record

_IDS_REMEMBERED = 100


class Arrival(Enum):
    OPENS = auto()  # the job is new, reopened or corrected, and wants to start
    CONTINUES = auto()  # the job was waiting for this message, and wants to start
    CHANGES_NOTHING = auto()
    STALE = auto()
    CONFLICTS = auto()
    WAS_REPLACED = auto()


def receive(record: Record, message: Message, delivery: Delivery, was_rejected: bool, settings: Settings) -> Arrival:
    """Applies the message to the record. A message that was rejected once stays so for its remaining receives."""
    job, wake = message
    if wake is not None and (wake != record.generation or job.content_hash != record.content_hash):
        return Arrival.STALE
    is_new = delivery.is_first or delivery.message_id not in record.seen
    if job.content_hash in record.replaced_hashes:
        return Arrival.WAS_REPLACED
    if job.content_hash != record.content_hash:
        if record.state is not State.FAILED or (was_rejected and not delivery.is_first):
            return Arrival.CONFLICTS
        record.replaced_hashes = [*record.replaced_hashes, record.content_hash]
        record.content_hash, record.type, record.not_after = job.content_hash, job.type, job.not_after
        record.reopen(Reason.CORRECTED)
        return carry(record, message, delivery, Arrival.OPENS)

    if has_just_expired := record.is_leased and record.is_overdue:
        record.expire_lease(settings)
    # A message that was seen before may be a late copy of a deleted one, so it never becomes the dead letter.
    if record.state is State.FAILED and is_new:
        lacks_dead_letter = record.due_at is not None
        if lacks_dead_letter and (wake is not None or has_just_expired):  # neither can be a redrive
            return carry(record, message, delivery, Arrival.CHANGES_NOTHING)
        record.reopen(Reason.REOPENED)
        return carry(record, message, delivery, Arrival.OPENS)
    if record.state is State.WAITING and _is_awaited(record, wake is not None, delivery, is_new):
        return carry(record, message, delivery, Arrival.CONTINUES)
    if record.state not in (State.SUCCEEDED, State.CANCELLED):  # the others can run again
        _remember(record, delivery)
    return Arrival.CHANGES_NOTHING


def carry(record: Record, message: Message, delivery: Delivery, arrival: Arrival) -> Arrival:
    """Makes this message the job's own. Unless it is the latest wake, every wake still out turns stale."""
    record.carrier = delivery.message_id
    record.generation = record.generation + 1 if message.wake is None else message.wake
    _remember(record, delivery)
    return arrival


def _is_awaited(record: Record, is_wake: bool, delivery: Delivery, is_new: bool) -> bool:
    carries = record.carrier == delivery.message_id
    if record.retry_at:
        return carries and record.retry_at <= record.now
    return is_wake if record.awaits is Awaits.WAKE else is_new or carries


def _remember(record: Record, delivery: Delivery) -> None:
    if delivery.message_id not in record.seen:
        kept = [seen for seen in record.seen[:-_IDS_REMEMBERED] if seen == record.carrier]
        record.seen = [*kept, *record.seen[-_IDS_REMEMBERED:], delivery.message_id]
