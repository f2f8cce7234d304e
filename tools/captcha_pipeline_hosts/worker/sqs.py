"""SQS: messages become deliveries, and outcomes become deletions and visibility timeouts."""

import re
import threading
import time
from concurrent.futures import wait
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoRegionError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.model.delivery import Delivery, Done, Retry
from captcha_pipeline.model.listener import log, log_unexpected
from captcha_pipeline_functions.sqs import SqsQueue, give_back, hide
from captcha_pipeline_hosts.local.intake import Intake

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_sqs.type_defs import MessageTypeDef

_POLLERS = 8
_BATCH = 10  # the most that SQS hands out at once
_LONG_POLL = 20
# SQS can hand a message to the poll of a worker that has gone, and it must soon return.
_FIRST_VISIBILITY = 10
_SLOW_VISIBILITY = 180  # for a message that Postgres is slow to record
_LONGEST_PAUSE = 10
_CLOSE_TIMEOUT = 5
_QUEUE_URL = re.compile(r"https?://[^/@]+/\d+/[\w.-]+")
_REGION = re.compile(r"[/.]([a-z]+(?:-[a-z]+)+-\d+)\.[^/]*/")


class Sqs:
    """One thread long-polls. While it gets full batches, the others poll too."""

    _intake: Intake

    def __init__(self, url: str) -> None:
        self._url = url
        self._is_stopping = False
        self._has_backlog = threading.Event()
        self._answering = [threading.Lock() for _ in range(_POLLERS)]
        try:
            session = session_for(url)
            self._client = _client(session, read_timeout=5, attempts=3)
            self._poller = _client(session, read_timeout=_LONG_POLL + 10, attempts=1)
            self._queue = SqsQueue(url, session)
            self._require_dead_letter_queue()
        except NoRegionError:
            raise UserError(f"{url} names no region. Set AWS_DEFAULT_REGION.") from None
        except (BotoCoreError, ClientError) as error:
            raise UserError(f"Cannot use {url}: {error}") from None

    def send_wakes(self, bodies: list[str]) -> None:
        self._queue.send_wakes(bodies)

    def start(self, intake: Intake) -> None:
        self._intake = intake
        for number in range(_POLLERS):  # daemons, so that a stop need not wait for a poll to end
            threading.Thread(target=self._poll_until_stopped, args=[number], name="poller", daemon=True).start()

    def stop_intake(self) -> None:
        """What an open poll brings is still recorded. Giving it back would use up a receive, perhaps its last."""
        self._is_stopping = True

    def close(self) -> None:
        deadline = Deadline.after(_CLOSE_TIMEOUT)
        for lock in self._answering:
            lock.acquire(timeout=deadline.left)
        self._client.close()

    def _require_dead_letter_queue(self) -> None:
        try:
            reply = self._client.get_queue_attributes(QueueUrl=self._url, AttributeNames=["RedrivePolicy"])
        except self._client.exceptions.QueueDoesNotExist:
            raise UserError(f"{self._url} does not exist. Check the URL, and the account of the credentials.") from None
        if not reply.get("Attributes", {}).get("RedrivePolicy"):
            raise UserError(
                f"{self._url} has no dead-letter queue, so a failed job's message would return without end. "
                f"Give it a redrive policy with a maxReceiveCount of {MAX_RECEIVES}."
            )

    def _poll_until_stopped(self, number: int) -> None:
        pause, is_first = 0.0, number == 0
        while (is_first or self._has_backlog.wait()) and not self._is_stopping:
            try:
                messages = self._receive(_LONG_POLL if is_first else 1)
            except Exception as error:
                self._has_backlog.clear()
                cause = error.response["Error"].get("Code") if isinstance(error, ClientError) else type(error).__name__
                log.error("queue unreachable", extra={"detail": cause})
                time.sleep(pause := min(pause * 2 + 0.1, _LONGEST_PAUSE))
                continue
            pause = 0
            with self._answering[number]:
                recorded = self._take_in(messages)
            if recorded == _BATCH:
                self._has_backlog.set()
            else:
                self._has_backlog.clear()

    def _receive(self, seconds: int) -> list["MessageTypeDef"]:
        return self._poller.receive_message(
            QueueUrl=self._url,
            MaxNumberOfMessages=_BATCH,
            WaitTimeSeconds=seconds,
            VisibilityTimeout=_FIRST_VISIBILITY,
            MessageSystemAttributeNames=["ApproximateReceiveCount"],
        ).get("Messages", [])

    def _take_in(self, messages: list["MessageTypeDef"]) -> int:
        """Returns how many were recorded."""
        futures = {message["ReceiptHandle"]: self._intake.add(_delivery(message)) for message in messages}
        if wait(futures.values(), _FIRST_VISIBILITY / 3).not_done:
            for receipt in futures:
                hide(self._queue, receipt, _SLOW_VISIBILITY)
        outcomes = {receipt: future.result() for receipt, future in futures.items()}
        self._delete([receipt for receipt, outcome in outcomes.items() if isinstance(outcome, Done)])
        for receipt, outcome in outcomes.items():
            if not isinstance(outcome, Done):
                give_back(self._queue, receipt, outcome)
        return sum(not isinstance(outcome, Retry) for outcome in outcomes.values())

    def _delete(self, receipts: list[str]) -> None:
        """A message that stays returns as a duplicate."""
        if not receipts:
            return
        try:
            reply = self._client.delete_message_batch(
                QueueUrl=self._url,
                Entries=[{"Id": str(index), "ReceiptHandle": receipt} for index, receipt in enumerate(receipts)],
            )
        except Exception as error:
            log_unexpected("message not deleted", error)
            return
        for failure in reply.get("Failed", []):
            log.error("message not deleted", extra={"detail": failure["Code"]})


def session_for(url: str) -> boto3.Session:
    """In the region of the job queue at that URL. Raises UserError."""
    if not _QUEUE_URL.fullmatch(url):
        raise UserError("The queue's URL should be like https://sqs.us-east-1.amazonaws.com/123456789012/jobs.")
    if url.endswith(".fifo"):
        raise UserError(f"{url} is a FIFO queue, where one waiting job holds up its group. Use a standard queue.")
    region = _REGION.search(url)
    return boto3.Session(region_name=region[1] if region else None)


def _delivery(message: "MessageTypeDef") -> Delivery:
    receives = int(message["Attributes"]["ApproximateReceiveCount"])
    return Delivery(message["MessageId"], message["Body"], receives, can_wait=False)


def _client(session: boto3.Session, read_timeout: int, attempts: int) -> "SQSClient":
    config = Config(
        connect_timeout=3,
        read_timeout=read_timeout,
        retries={"mode": "standard", "total_max_attempts": attempts},
        max_pool_connections=_POLLERS,
    )
    return session.client("sqs", config=config)
