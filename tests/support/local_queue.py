"""An in-process queue with SQS's visibility, receive counts and DLQ, and threads that do for it what Lambda does."""

import heapq
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_functions.batch import handle_batch


@dataclass
class _Message:
    body: str
    id: str
    receives: int = 0
    visible_at: float = 0

    def __lt__(self, other: "_Message") -> bool:
        return self.visible_at < other.visible_at


class LocalQueue:
    """Wakes and retries go before new jobs, which are read only as they are needed."""

    def __init__(self, longest_delay: float) -> None:
        self.dead_letters = 0
        self._longest_delay = longest_delay  # the hours that suit an unattended outage do not suit a test
        self._changed = threading.Condition()
        self._sources: deque[Iterator[str]] = deque()
        self._pending: list[_Message] = []  # a heap
        self._in_flight: dict[str, _Message] = {}
        self._closed = False

    @property
    def is_empty(self) -> bool:
        with self._changed:
            return not (self._sources or self._pending or self._in_flight)

    def send(self, bodies: Iterable[str]) -> None:
        with self._changed:
            self._sources.append(iter(bodies))
            self._changed.notify_all()

    def send_wakes(self, bodies: list[str]) -> None:
        with self._changed:
            for body in bodies:
                self._push(_Message(body, uuid4().hex, visible_at=time.monotonic()))

    def receive(self) -> dict[str, Any] | None:
        """Waits for a message, and returns it as a record of a Lambda event. None means that the queue is closed."""
        with self._changed:
            while not self._closed:
                if message := self._next():
                    message.receives += 1
                    self._in_flight[message.id] = message
                    if self._pending or self._sources:
                        self._changed.notify()  # someone else must now keep the time, or take the next job
                    return {
                        "messageId": message.id,
                        "receiptHandle": message.id,
                        "body": message.body,
                        "attributes": {"ApproximateReceiveCount": str(message.receives)},
                    }
                self._changed.wait(self._pending[0].visible_at - time.monotonic() if self._pending else None)
        return None

    def hide(self, receipt: str, seconds: float) -> None:
        self._in_flight[receipt].visible_at = time.monotonic() + min(seconds, self._longest_delay)

    def settle(self, receipt: str, *, failed: bool) -> None:
        """What Lambda does once the handler has returned."""
        with self._changed:
            message = self._in_flight.pop(receipt)
            if failed and message.receives < MAX_RECEIVES:
                self._push(message)
            elif failed:
                self.dead_letters += 1

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _push(self, message: _Message) -> None:
        heapq.heappush(self._pending, message)
        self._changed.notify()

    def _next(self) -> _Message | None:
        if self._pending and self._pending[0].visible_at <= time.monotonic():
            return heapq.heappop(self._pending)
        while self._sources:
            if (body := next(self._sources[0], None)) is not None:
                return _Message(body, uuid4().hex)
            self._sources.popleft()
        return None


@contextmanager
def local_workers(pipeline: Pipeline, queue: LocalQueue, count: int) -> Iterator[None]:
    """Leaving the block closes the queue, and waits for the jobs in flight."""

    def invoke_until_closed() -> None:
        while record := queue.receive():
            response = handle_batch({"Records": [record]}, lambda: pipeline.settings.function_timeout, pipeline, queue)
            queue.settle(record["receiptHandle"], failed=bool(response["batchItemFailures"]))

    threads = [threading.Thread(target=invoke_until_closed, name="handler", daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        queue.close()
        for thread in threads:
            thread.join()
