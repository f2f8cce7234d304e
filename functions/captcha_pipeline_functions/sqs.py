"""The two things that a handler asks of its queue, and SQS's way of doing them."""

import json
from collections.abc import Callable, Iterable, Iterator
from math import ceil
from typing import TYPE_CHECKING, Protocol
from urllib.parse import quote

import boto3
from botocore.config import Config

from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.delivery import DeadLetter, Retry
from captcha_pipeline.model.listener import log_unexpected

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_sqs.type_defs import SendMessageBatchRequestEntryTypeDef

_BATCH_ENTRIES = 10
_BATCH_BYTES = 1024 * 1024
_GROUP_LENGTH = 128

TargetOf = Callable[[Url], str | None]  # the name of the target that covers a page


class Queue(Protocol):
    def hide(self, receipt: str, seconds: float) -> None:
        """Sets how long a received message stays invisible."""

    def send_wakes(self, bodies: list[str]) -> None: ...


class WakeRefused(Exception):
    """SQS refused an entry of a batch, which it does under HTTP 200."""


class SqsQueue:
    def __init__(self, url: str, session: boto3.Session | None = None, target_of: TargetOf | None = None) -> None:
        # No retries: a wake sent twice has two ids, and the second could pass for a redrive.
        config = Config(connect_timeout=3, read_timeout=5, retries={"total_max_attempts": 1})
        self._client: SQSClient = (session or boto3).client("sqs", config=config)
        self._url, self._target_of = url, target_of

    def hide(self, receipt: str, seconds: float) -> None:
        self._client.change_message_visibility(
            QueueUrl=self._url, ReceiptHandle=receipt, VisibilityTimeout=min(ceil(seconds), 43_000)
        )

    def send_wakes(self, bodies: list[str]) -> None:
        for batch in in_batches(bodies):
            reply = self._client.send_message_batch(
                QueueUrl=self._url,
                Entries=[batch_entry(index, body, self._target_of) for index, body in enumerate(batch)],
            )
            if reply.get("Failed"):
                raise WakeRefused


def hide(queue: Queue, receipt: str, seconds: float) -> None:
    try:
        queue.hide(receipt, seconds)
    except Exception as error:  # the message then returns at its old time, and the lease decides
        log_unexpected("visibility not changed", error)


def give_back(queue: Queue, receipt: str, outcome: Retry | DeadLetter) -> None:
    """A dead letter uses up its receives at once: only one that SQS itself moved can be redriven to its source."""
    hide(queue, receipt, outcome.after if isinstance(outcome, Retry) else 0)


def batch_entry(index: int, body: str, target_of: TargetOf | None) -> "SendMessageBatchRequestEntryTypeDef":
    """SQS is fair among groups, so one target's backlog does not hold up another's job. `body` is in normal form."""
    page = Url.parse(json.loads(body)["pageurl"])
    group = quote((target_of and target_of(page)) or page.host, safe="")[:_GROUP_LENGTH]
    return {"Id": str(index), "MessageBody": body, "MessageGroupId": group}


def in_batches(bodies: Iterable[str]) -> Iterator[list[str]]:
    """As many at a time as one SendMessageBatch takes."""
    batch: list[str] = []
    size = 0
    for body in bodies:
        length = len(body.encode())
        if batch and (len(batch) == _BATCH_ENTRIES or size + length > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(body)
        size += length
    if batch:
        yield batch
