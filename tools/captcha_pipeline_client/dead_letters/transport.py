"""What is needed of a transport's dead-letter queue."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol


@dataclass(frozen=True)
class Held:
    """A message that was taken from the queue, and returns to it unless it is deleted."""

    message_id: str
    body: str | bytes = field(repr=False)
    sent_at: datetime | None


class Scan(Protocol):
    """Each message is handed out once. Those that are left go back at the end, or by themselves after a crash."""

    def take(self) -> list[Held]:
        """Some more messages, or none if there are no more."""

    def redrive(self, messages: list[Held]) -> None:
        """Each is deleted only once the job queue has its copy, so a crash can repeat a message but not lose it."""

    def delete(self, messages: list[Held]) -> None: ...


class DeadLetterQueue(Protocol):
    def count(self) -> int: ...

    def scan(self) -> AbstractContextManager[Scan]: ...
