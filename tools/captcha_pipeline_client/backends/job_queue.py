"""What every way of sending jobs takes and gives back."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.urls import Url


class Outgoing(Protocol):
    @property
    def job_id(self) -> str: ...

    @property
    def body(self) -> str: ...


class Accepted(NamedTuple):
    job_id: str
    message_id: str


class NotSent(UserError):
    """The queue did not take every job. Sending them all again is safe."""

    def __init__(self, text: str, refused: dict[str, str], unsent: Iterable[str] = ()) -> None:
        super().__init__(text)
        self.refused = refused  # the queue's error code, by job id
        self.unsent = list(unsent or refused)  # their ids, and from a Client those of the jobs that came after too

    def __reduce__(self) -> tuple[object, ...]:
        return NotSent, (str(self), self.refused, self.unsent)


class JobQueue(Protocol):
    def send(self, messages: Iterable[Outgoing], target_of: Callable[[Url], str | None] | None) -> Iterator[Accepted]:
        """Yields each message that the queue took, in order. After a refusal it raises NotSent, and sends no more."""
