"""Records messages in Postgres by the batch, and starts none, so that a backlog holds up no job."""

import threading
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Self

from captcha_pipeline.model.delivery import Delivery, Outcome, Retry
from captcha_pipeline.model.listener import log
from captcha_pipeline.pipeline import Pipeline

BATCH = 100


class Intake:
    """One thread, and so one connection, records whatever has arrived since its last transaction.

    Leaving its `with` block waits only for the transaction under way. What was added after that is never answered.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._arrivals: SimpleQueue[tuple[Delivery, Future[Outcome]] | None] = SimpleQueue()
        self._is_closed = False
        self._thread = threading.Thread(target=self._record_until_closed, name="intake", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._arrivals.put(None)
        self._thread.join()

    def add(self, delivery: Delivery) -> Future[Outcome]:
        """For any thread. The outcome is Retry only if nothing could be recorded."""
        outcome: Future[Outcome] = Future()
        self._arrivals.put((delivery, outcome))
        return outcome

    def _record_until_closed(self) -> None:
        while not self._is_closed:
            arrivals = [self._arrivals.get()]
            arrivals += [self._arrivals.get() for _ in range(min(self._arrivals.qsize(), BATCH - 1))]
            if batch := [arrival for arrival in arrivals if arrival]:
                outcomes = self._pipeline.take_in([delivery for delivery, _ in batch])
                if missed := sum(isinstance(outcome, Retry) for outcome in outcomes):
                    log.warning("messages not recorded", extra={"count": missed})
                for (_, future), outcome in zip(batch, outcomes, strict=True):
                    future.set_result(outcome)
