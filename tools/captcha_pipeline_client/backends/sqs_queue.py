"""Sends jobs to an SQS queue."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import TYPE_CHECKING

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.backends.aws_errors import USUAL, explained
from captcha_pipeline_client.backends.job_queue import Accepted, NotSent, Outgoing
from captcha_pipeline_functions.sqs import TargetOf, batch_entry, in_batches
from captcha_pipeline_hosts.worker.sqs import session_for

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

PAUSES = (0, 0.1, 0.5, 2, 5)  # before each try of a batch


class SqsJobQueue:
    def __init__(self, client: "SQSClient", url: str) -> None:
        self._client, self._url = client, url

    @classmethod
    @explained()
    def at(cls, url: str) -> "SqsJobQueue":
        return cls(session_for(url).client("sqs", config=USUAL), url)

    def send(self, messages: Iterable[Outgoing], target_of: TargetOf | None) -> Iterator[Accepted]:
        messages, ahead = tee(messages)
        for bodies in in_batches(message.body for message in ahead):
            yield from self._send_batch(list(islice(messages, len(bodies))), target_of)

    def _send_batch(self, batch: list[Outgoing], target_of: TargetOf | None) -> Iterator[Accepted]:
        """Entries can fail under HTTP 200. Those alone are sent again."""
        message_ids: dict[int, str] = {}
        try:
            self._send_until_taken(batch, target_of, message_ids)
        except UserError:
            yield from _accepted(batch, message_ids)
            raise
        yield from _accepted(batch, message_ids)

    @explained()
    def _send_until_taken(self, batch: list[Outgoing], target_of: TargetOf | None, message_ids: dict[int, str]) -> None:
        entries = [batch_entry(place, message.body, target_of) for place, message in enumerate(batch)]
        for pause in PAUSES:
            time.sleep(pause)
            unsent = [entry for place, entry in enumerate(entries) if place not in message_ids]
            reply = self._client.send_message_batch(QueueUrl=self._url, Entries=unsent)
            message_ids |= {int(entry["Id"]): entry["MessageId"] for entry in reply.get("Successful", [])}
            if len(message_ids) == len(batch):
                return
        refused = {batch[int(entry["Id"])].job_id: entry["Code"] for entry in reply["Failed"]}
        job_id, code = next(iter(refused.items()))
        raise NotSent(f"SQS refused job {job_id} {len(PAUSES)} times: {code}.", refused)


def _accepted(batch: list[Outgoing], message_ids: dict[int, str]) -> list[Accepted]:
    return [Accepted(batch[place].job_id, message_ids[place]) for place in sorted(message_ids)]
