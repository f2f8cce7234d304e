"""An SQS dead-letter queue. It cannot be looked at without receiving, so a scan hides what it has seen."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from botocore.exceptions import BotoCoreError, ClientError

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.backends.aws_errors import explained
from captcha_pipeline_client.chunks import chunks
from captcha_pipeline_client.dead_letters.transport import Held
from captcha_pipeline_functions.sqs import in_batches

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

HIDDEN_SECONDS = 300  # how long a scan that crashed keeps its messages out of sight
POLL_SECONDS = 1  # only a long poll asks all of SQS's servers
_BATCH = 10


class SqsDeadLetters:
    def __init__(self, client: "SQSClient", url: str, source_url: str) -> None:
        self.client, self.url, self.source_url = client, url, source_url

    def count(self) -> int:
        counts = self._attributes()
        return int(counts["ApproximateNumberOfMessages"]) + int(counts["ApproximateNumberOfMessagesNotVisible"])

    @contextmanager
    def scan(self) -> Iterator["_Scan"]:
        if self._attributes().get("RedrivePolicy"):
            raise UserError(f"{self.url} has a redrive policy, so looking at its messages would move them. Remove it.")
        scan = _Scan(self)
        try:
            with explained():
                yield scan
        finally:
            scan.give_back()

    @explained()
    def _attributes(self) -> dict[Any, str]:
        return self.client.get_queue_attributes(QueueUrl=self.url, AttributeNames=["All"])["Attributes"]


class _Scan:
    def __init__(self, queue: SqsDeadLetters) -> None:
        self._queue, self._sqs = queue, queue.client
        self._receipts: dict[str, str] = {}
        self._groups: dict[str, str] = {}

    def take(self) -> list[Held]:
        while messages := self._sqs.receive_message(
            QueueUrl=self._queue.url,
            MaxNumberOfMessages=_BATCH,
            WaitTimeSeconds=POLL_SECONDS,
            VisibilityTimeout=HIDDEN_SECONDS,
            MessageSystemAttributeNames=["All"],
        ).get("Messages"):
            new = []
            for message in messages:
                message_id, attributes = message["MessageId"], message["Attributes"]
                if message_id not in self._receipts:  # SQS can hand a message out twice
                    sent_at = datetime.fromtimestamp(int(attributes["SentTimestamp"]) / 1000, UTC)
                    new.append(Held(message_id, message["Body"], sent_at))
                self._receipts[message_id] = message["ReceiptHandle"]
                if group := attributes.get("MessageGroupId"):
                    self._groups[message_id] = group
            if new:
                return new
        return []

    def redrive(self, messages: list[Held]) -> None:
        rest = iter(messages)
        for bodies in in_batches(str(held.body) for held in messages):
            batch = list(islice(rest, len(bodies)))
            entries = [self._copy(place, held) for place, held in enumerate(batch)]
            reply = self._sqs.send_message_batch(QueueUrl=self._queue.source_url, Entries=entries)
            self.delete([batch[int(entry["Id"])] for entry in reply.get("Successful", [])])
            _raise_for_failures(reply, "to take")

    def delete(self, messages: list[Held]) -> None:
        for ids in chunks([held.message_id for held in messages], _BATCH):
            reply = self._sqs.delete_message_batch(QueueUrl=self._queue.url, Entries=self._receipt_entries(ids))
            for entry in reply.get("Successful", []):
                del self._receipts[ids[int(entry["Id"])]]
            _raise_for_failures(reply, "to delete")

    def give_back(self) -> None:
        ids = list(self._receipts)
        with suppress(BotoCoreError, ClientError):  # they then return by themselves
            for some in chunks(ids, _BATCH):
                entries = self._receipt_entries(some, VisibilityTimeout=0)
                self._sqs.change_message_visibility_batch(QueueUrl=self._queue.url, Entries=entries)

    def _copy(self, place: int, held: Held) -> Any:
        group = {"MessageGroupId": self._groups[held.message_id]} if held.message_id in self._groups else {}
        return {"Id": str(place), "MessageBody": held.body, **group}

    def _receipt_entries(self, ids: list[str], **also: int) -> list[Any]:
        return [{"Id": str(place), "ReceiptHandle": self._receipts[name], **also} for place, name in enumerate(ids)]


def _raise_for_failures(reply: Any, what: str) -> None:
    if failed := reply.get("Failed"):
        raise UserError(f"SQS refused {what} a message ({failed[0]['Code']}). Nothing is lost: run the command again.")
