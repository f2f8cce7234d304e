"""What a transport hands to the pipeline, and the three answers it can get."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Delivery:
    message_id: str  # the same for a redelivery
    body: str | bytes = field(repr=False)
    receives: int = 1
    can_wait: bool = True  # False: Retry would dead-letter or loop, so a retry must wait in Postgres instead
    is_first: bool = False  # True: surely no redelivery, even if the id was seen; for transports that reuse ids


@dataclass(frozen=True)
class Done:
    """Delete the message."""

    attempted: bool = field(default=False, compare=False)  # an attempt ran, and may have used the caller's time


@dataclass(frozen=True)
class Retry:
    """Deliver the message again. With `can_wait=False` this comes only when nothing could be recorded."""

    after: float


@dataclass(frozen=True)
class DeadLetter:
    """Move the message to the dead-letter queue."""


Outcome = Done | Retry | DeadLetter

# By receive. They add up to more than 14 hours before the message can reach the DLQ.
_OUTAGE_DELAYS = (60, 300, 1800, 3 * 3600, 11 * 3600)


def retry_after_outage(delivery: Delivery) -> Retry:
    """For a message that could not be recorded."""
    return Retry(_OUTAGE_DELAYS[min(max(delivery.receives, 1), len(_OUTAGE_DELAYS)) - 1])
