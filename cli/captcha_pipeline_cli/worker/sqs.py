"""SQS: one thread long-polls for as many jobs as can start, and each message goes through the Lambda's own code."""

import json
import re
import threading
import time
from functools import partial
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoRegionError

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.model.delivery import Delivery, Done
from captcha_pipeline.model.listener import log, log_unexpected
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.worker.capacity import Capacity
from captcha_pipeline_functions.batch import handle_batch
from captcha_pipeline_functions.sqs import SqsQueue

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_sqs.type_defs import MessageTypeDef

_LONG_POLL = 20
# Until a handler extends it. SQS can hand a message to the poll of a worker that has gone, and it must soon return.
_FIRST_VISIBILITY = 10
_LONGEST_PAUSE = 10
_QUEUE_URL = re.compile(r"https?://[^/@]+/\d+/[\w.-]+")
_REGION = re.compile(r"[/.]([a-z]+(?:-[a-z]+)+-\d+)\.[^/]*/")


class Sqs:
    def __init__(self, url: str, threads: int, handlers: int) -> None:
        if not _QUEUE_URL.fullmatch(url):
            raise UserError("--queue-url should be like https://sqs.us-east-1.amazonaws.com/123456789012/jobs.")
        if url.endswith(".fifo"):
            raise UserError(f"{url} is a FIFO queue, where one waiting job holds up its group. Use a standard queue.")
        self._url = url
        self.listener = self._capacity = Capacity(threads, handlers)
        region = _REGION.search(url)
        try:
            session = boto3.Session(region_name=region[1] if region else None)
            self._client = _client(session, read_timeout=5, attempts=3, connections=handlers)
            self._poller = _client(session, read_timeout=_LONG_POLL + 10, attempts=1, connections=1)
            self._queue = SqsQueue(url, session, connections=handlers + 1)  # and the sweeper
            self._max_receives = self._read_max_receives()
        except NoRegionError:
            raise UserError(f"{url} names no region. Set AWS_DEFAULT_REGION.") from None
        except (BotoCoreError, ClientError) as error:
            raise UserError(f"Cannot use {url}: {error}") from None

    def send_wakes(self, bodies: list[str]) -> None:
        self._queue.send_wakes(bodies)

    def start(self, pipeline: Pipeline) -> None:
        # A daemon, so that a stop need not wait for the poll to end.
        threading.Thread(target=self._poll_until_stopped, args=[pipeline], name="poller", daemon=True).start()

    def stop_intake(self) -> None:
        self._capacity.close()

    def drain(self) -> None:
        self._capacity.wait_until_empty()

    def close(self) -> None:
        self._client.close()

    def _read_max_receives(self) -> int:
        try:
            reply = self._client.get_queue_attributes(QueueUrl=self._url, AttributeNames=["RedrivePolicy"])
        except self._client.exceptions.QueueDoesNotExist:
            raise UserError(f"{self._url} does not exist. Check the URL, and the account of the credentials.") from None
        if policy := reply.get("Attributes", {}).get("RedrivePolicy"):
            return int(json.loads(policy).get("maxReceiveCount", 10))  # SQS's default
        raise UserError(
            f"{self._url} has no dead-letter queue, so a failed job's message would return without end. "
            f"Give it a redrive policy with a maxReceiveCount of {MAX_RECEIVES}."
        )

    def _poll_until_stopped(self, pipeline: Pipeline) -> None:
        pause = 0.0
        while free := self._capacity.wait_for_places():
            try:
                messages = self._receive(min(free, 10))
            except Exception as error:
                cause = error.response["Error"].get("Code") if isinstance(error, ClientError) else type(error).__name__
                log.error("queue unreachable", extra={"detail": cause})
                time.sleep(pause := min(pause * 2 + 0.1, _LONGEST_PAUSE))
                continue
            pause = 0
            self._capacity.run([partial(self._handle, pipeline, message) for message in messages])

    def _receive(self, count: int) -> list["MessageTypeDef"]:
        return self._poller.receive_message(
            QueueUrl=self._url,
            MaxNumberOfMessages=count,
            WaitTimeSeconds=_LONG_POLL,
            VisibilityTimeout=_FIRST_VISIBILITY,
            MessageSystemAttributeNames=["ApproximateReceiveCount"],
        ).get("Messages", [])

    def _handle(self, pipeline: Pipeline, message: "MessageTypeDef") -> None:
        try:
            is_done = self._park(pipeline, message) if self._capacity.is_closed else self._run(pipeline, message)
            if is_done:
                self._client.delete_message(QueueUrl=self._url, ReceiptHandle=message["ReceiptHandle"])
        except Exception as error:  # it returns, as a duplicate
            log_unexpected("message not deleted", error)

    def _run(self, pipeline: Pipeline, message: "MessageTypeDef") -> bool:
        record = {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "attributes": message["Attributes"],
        }
        response = handle_batch(
            {"Records": [record]}, lambda: pipeline.settings.function_timeout, pipeline, self._queue, self._max_receives
        )
        return not response["batchItemFailures"]

    def _park(self, pipeline: Pipeline, message: "MessageTypeDef") -> bool:
        """For what the last poll brings in after a stop. Giving it back would use up a receive, perhaps its last."""
        receives = int(message["Attributes"]["ApproximateReceiveCount"])
        delivery = Delivery(message["MessageId"], message["Body"], receives, can_wait=False)
        return isinstance(pipeline.process(delivery, may_start=False), Done)


def _client(session: boto3.Session, read_timeout: int, attempts: int, connections: int) -> "SQSClient":
    config = Config(
        connect_timeout=3,
        read_timeout=read_timeout,
        retries={"mode": "standard", "total_max_attempts": attempts},
        max_pool_connections=connections,
    )
    return session.client("sqs", config=config)
