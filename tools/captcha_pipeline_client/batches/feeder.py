"""Hands a file's jobs to the pipeline by the batch, as a queue would."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from uuid import uuid4

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.model.delivery import Delivery, Retry
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_hosts.local.intake import BATCH


class Feeder:
    """There is no DLQ: a failed job's row is still in the file, so its dead letter is dropped."""

    def __init__(self) -> None:
        self._unread: Iterator[Delivery] = iter(())
        self._pending: deque[Delivery] = deque()

    def send(self, bodies: Iterable[str]) -> None:
        """They are read only as they are needed."""
        self._unread = map(_delivery, bodies)

    def send_wakes(self, bodies: list[str]) -> None:
        """For any thread."""
        self._pending.extend(map(_delivery, bodies))

    def feed(self, pipeline: Pipeline) -> bool:
        """Takes one batch in. Returns False once nothing is left."""
        batch = [self._pending.popleft() for _ in range(min(len(self._pending), BATCH))]
        batch += islice(self._unread, BATCH - len(batch))
        if not batch:
            return False
        for delivery, outcome in zip(batch, pipeline.take_in(batch), strict=True):
            if isinstance(outcome, Retry) and delivery.receives < MAX_RECEIVES:
                self._pending.append(replace(delivery, receives=delivery.receives + 1))
        return True


def _delivery(body: str) -> Delivery:
    return Delivery(uuid4().hex, body, can_wait=False)
