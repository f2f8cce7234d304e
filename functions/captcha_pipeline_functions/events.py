"""Moves events from the outbox to EventBridge, at least once each."""

import json
import time
from functools import cached_property
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.events import SOURCE
from captcha_pipeline.model.listener import log, log_unexpected
from captcha_pipeline.store import Store, events

if TYPE_CHECKING:
    from mypy_boto3_events import EventBridgeClient

_BATCH = 10  # the most that PutEvents takes
_PATIENCE = Config(connect_timeout=1, read_timeout=2, retries={"total_max_attempts": 1})  # the outbox is the retry
_CALL_SECONDS = 5  # for one batch, with its two transactions
_PROMPT_SECONDS = 0.25
_PAUSE_AFTER_FAILURE = 60
_NEVER_ACCEPTED = ("MalformedDetail", "InvalidArgument")  # an entry's own fault, which no retry mends


class Publisher:
    """Without a bus it does nothing. Any number may work on one outbox."""

    def __init__(self, store: Store, bus: str | None) -> None:
        self.bus = bus
        self._store = store
        self._paused_until = 0.0

    def publish_promptly(self, seconds_left: float) -> None:
        """For a function whose own work is done. It is brief, and after a failure leaves the bus to the sweeper."""
        if seconds_left > _CALL_SECONDS and time.monotonic() >= self._paused_until:
            self.publish(Deadline.after(_PROMPT_SECONDS))

    def publish(self, deadline: Deadline) -> None:
        """Until nothing is due, the deadline passes or the bus takes nothing. Never raises."""
        while self.bus:
            try:
                batch = self._store.run(deadline.within(0), events.take_unpublished, _BATCH)
                if published := self._put(self.bus, batch) if batch else []:
                    self._store.run(deadline.within(1), events.mark_published, published)
            except Exception as error:
                log_unexpected("events not published", error)
                self._pause()
                return
            if batch and not published:
                self._pause()
            if not published or len(batch) < _BATCH or not deadline.left:
                return

    def _pause(self) -> None:
        self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE

    def _put(self, bus: str, batch: list[events.Event]) -> list[int]:
        """The ids of those that the bus took, or never will. It can refuse entries under HTTP 200."""
        try:
            results = self._client.put_events(
                Entries=[
                    {
                        "EventBusName": bus,
                        "Source": SOURCE,
                        "DetailType": event["kind"],
                        "Detail": json.dumps(event),
                    }
                    for event in batch
                ]
            )["Entries"]
        except ClientError as error:
            log.error("events not published", extra={"codes": [error.response.get("Error", {}).get("Code")]})
            return []
        done, codes = [], set()
        for event, result in zip(batch, results, strict=True):
            code = result.get("ErrorCode")
            if code in _NEVER_ACCEPTED:  # it stays in the stream that `events` reads
                about = {"event_id": event["event_id"], "job_id": event.get("job_id"), "detail": code}
                log.error("event set aside", extra=about)
            elif code:
                codes.add(code)
                continue
            done.append(event["event_id"])
        if codes:
            log.error("events not published", extra={"codes": sorted(codes)})
        return done

    @cached_property
    def _client(self) -> "EventBridgeClient":
        return boto3.client("events", config=_PATIENCE)
