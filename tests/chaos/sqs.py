"""A standard SQS queue and its DLQ, in memory: visibility, receive counts, the redrive policy and duplicates."""

import threading
import time
from dataclasses import dataclass
from itertools import count

from captcha_pipeline.config import MAX_RECEIVES


@dataclass
class Message:
    id: str
    body: str
    visible_at: float = 0
    receives: int = 0


class Sqs:
    """Where SQS may go either way, this takes the harsher: an old receipt still deletes, but no longer hides."""

    def __init__(self, visibility_timeout):
        self.messages = {}
        self.deleted = []
        self.dead_letters = []
        self._visibility_timeout = visibility_timeout
        self._skipped = 0
        self._numbers = count(1)
        self._lock = threading.RLock()

    def send(self, bodies):
        with self._lock:
            for body in bodies:
                message = Message(f"message-{next(self._numbers)}", body)
                self.messages[message.id] = message

    def send_wakes(self, bodies):
        self.send(bodies)

    def receive(self, at_most=1):
        """Records of a Lambda event. The redrive policy acts here, as it does in SQS."""
        records = []
        with self._lock:
            now = self._now()
            for message in [message for message in self.messages.values() if message.visible_at <= now]:
                if message.receives >= MAX_RECEIVES:
                    self.dead_letters.append(self.messages.pop(message.id))
                    continue
                message.receives += 1
                message.visible_at = now + self._visibility_timeout
                records.append(
                    {
                        "messageId": message.id,
                        "receiptHandle": f"{message.id}/{message.receives}",
                        "body": message.body,
                        "attributes": {"ApproximateReceiveCount": str(message.receives)},
                    }
                )
                if len(records) == at_most:
                    break
        return records

    def hide(self, receipt, seconds):
        message_id, receives = receipt.split("/")
        with self._lock:
            if (message := self.messages.get(message_id)) and message.receives == int(receives):
                message.visible_at = self._now() + seconds

    def delete(self, message_id):
        with self._lock:
            if message := self.messages.pop(message_id, None):
                self.deleted.append(message)

    def settle(self, records, response):
        """What Lambda does with a handler's response."""
        failed = {failure["itemIdentifier"] for failure in response["batchItemFailures"]}
        for record in records:
            if record["messageId"] not in failed:
                self.delete(record["messageId"])

    def duplicate(self, message):
        """At least once: the message comes again under its own id, though it is in flight or was deleted."""
        with self._lock:
            if message not in self.dead_letters:
                message.visible_at = 0
                self.messages[message.id] = message

    def redrive(self, at_most=None):
        """The same bodies under new ids, the oldest first. Returns how many."""
        with self._lock:
            moved = self.dead_letters[:at_most]
            self.dead_letters = self.dead_letters[len(moved) :]
            self.send([message.body for message in moved])
        return len(moved)

    def pass_time(self, seconds):
        self._skipped += seconds

    def _now(self):
        return time.monotonic() + self._skipped
