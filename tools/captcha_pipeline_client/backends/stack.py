"""A deployed stack, reached through its outputs. Whatever AWS refuses becomes a UserError."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import boto3
from botocore import exceptions
from botocore.config import Config
from pydantic import ValidationError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.base.version import __version__
from captcha_pipeline.config import Settings
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES, FileRefused, FileSource
from captcha_pipeline.model.job import Job
from captcha_pipeline.operations.operation import A, Json, Operation
from captcha_pipeline.operations.settings_query import ShowSettings
from captcha_pipeline.sites.attachments import read_checked
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.migrate import NewerSchema
from captcha_pipeline_client.backends.aws_errors import NOT_READY, USUAL, explained
from captcha_pipeline_client.backends.backend import Backend, notices
from captcha_pipeline_client.backends.bucket import UploadBucket
from captcha_pipeline_client.backends.job_queue import Accepted, Outgoing
from captcha_pipeline_client.backends.sqs_queue import SqsJobQueue
from captcha_pipeline_client.backends.stack_outputs import read_outputs
from captcha_pipeline_client.backends.unreachable import Unreachable

if TYPE_CHECKING:
    from mypy_boto3_lambda import LambdaClient
    from mypy_boto3_lambda.type_defs import InvocationResponseTypeDef
    from mypy_boto3_sqs import SQSClient

# A repeated invocation could buy a second solve, so there is one try, which outwaits the longest function.
_ONCE = Config(connect_timeout=5, read_timeout=910, tcp_keepalive=True, retries={"total_max_attempts": 1})
_WAKING_SECONDS = 300


class Stack(Backend):
    @explained()
    def __init__(self, name: str, profile: str | None, region: str | None, *, only_reads: bool = False) -> None:
        """`name` is STACK, or STACK/CONSTRUCT for one of several pipelines in a stack.

        With `only_reads` it asks the function that applications may invoke, which answers only the client's queries.
        """
        self.name, self._only_reads = name, only_reads
        # The AWS CLI reads AWS_REGION, and boto3 does not.
        self.session = boto3.Session(profile_name=profile, region_name=region or os.environ.get("AWS_REGION") or None)
        self._outputs = read_outputs(self.session, name)
        self._function = "reader" if only_reads else "admin"
        self._lambda: LambdaClient = self.session.client("lambda", config=USUAL if only_reads else _ONCE)

    def output(self, key: str) -> str | None:
        return self._outputs.get(key)

    def required(self, key: str) -> str:
        if not (value := self.output(key)):
            raise UserError(f"{self.name} has no output {key}. Deploy it again with this release, {__version__}.")
        return value

    def sqs_client(self) -> "SQSClient":
        return self._sqs

    @explained()
    def perform(self, operation: Operation[A]) -> A:
        reply = self._invoke(operation.as_event())
        answer: Json = json.load(reply["Payload"])
        if "FunctionError" not in reply:
            try:
                return operation.read_answer(answer)
            except ValidationError:
                raise UserError(self._other_release) from None
        kind, message = answer.get("errorType"), answer.get("errorMessage", "")
        if kind == Refused.__name__:
            raise UserError(self._other_release) if "The actions are" in message else Refused(message)
        if kind == NewerSchema.__name__:
            raise Unreachable(f"{self.name} has migrated its database, and its deploy has not finished yet.")
        if kind == DatabaseUnavailable.__name__:
            raise DatabaseUnavailable(message)
        raise UserError(
            f"The {self._function} function of {self.name} failed with {kind}: {message}\nIts log says more."
        )

    def settings(self) -> Settings:
        try:
            return Settings.model_validate(self.perform(ShowSettings()))
        except ValidationError:
            raise UserError(self._other_release) from None

    @property
    def _other_release(self) -> str:
        return (
            f"{self.name} runs another release than this one, which is {__version__}. "
            "Upgrade the older of the two: deploy the stack again, or upgrade captcha-pipeline here."
        )

    def send(self, messages: Iterable[Outgoing]) -> Iterator[Accepted]:
        """Yields each message that SQS took, in order. After a refusal it raises NotSent, and sends no more."""
        return self.job_queue.send(messages, self.settings().target_name)

    def upload(
        self, jobs: Iterable[Job], source: FileSource, on_progress: Callable[[int, int], None] | None = None
    ) -> None:
        """Puts each file that has a digest in the bucket, once. `on_progress` hears how many are done, of how many."""
        files = (file for job in jobs for attachments in job.files.values() for file in attachments)
        by_digest = {file.sha256: file for file in files if file.sha256}
        for done, (digest, file) in enumerate(by_digest.items(), 1):
            try:
                self.bucket.put(file.name, digest, read_checked(file, source, MAX_ATTACHED_BYTES, Deadline.after(0)))
            except FileRefused as refusal:
                raise UserError(f"{printable(file.path)} {refusal}\nNo job was sent.") from None
            if on_progress:
                on_progress(done, len(by_digest))

    @property
    def job_queue(self) -> SqsJobQueue:
        return SqsJobQueue(self._sqs, self._outputs["QueueUrl"])

    @cached_property
    def bucket(self) -> UploadBucket:
        if not (name := self.output("AttachmentsBucket")):
            fix = "Set attachments = true under [aws], and deploy again."
            raise UserError(f"{self.name} has no bucket for the jobs' files, so no job was sent. {fix}")
        return UploadBucket(name, self.session)

    @explained()
    def alarm_subscribers(self) -> int:
        """How many have confirmed their subscription to the alarms' topic."""
        pages = self.session.client("sns", config=USUAL).get_paginator("list_subscriptions_by_topic")
        listed = pages.paginate(TopicArn=self.required("AlarmTopic")).search("Subscriptions[].SubscriptionArn")
        return sum(arn.startswith("arn:") for arn in listed)  # the others say "PendingConfirmation" or "Deleted"

    def queue_depths(self) -> dict[str, int]:
        """SQS's estimates, which can lag by a minute."""
        jobs, dead = self._attributes("QueueUrl"), self._attributes("DeadLetterQueueUrl")
        return {
            "waiting": int(jobs["ApproximateNumberOfMessages"]) + int(jobs["ApproximateNumberOfMessagesDelayed"]),
            "in_flight": int(jobs["ApproximateNumberOfMessagesNotVisible"]),
            "dead_letters": int(dead["ApproximateNumberOfMessages"]),
        }

    @explained()
    def unreserved_concurrency(self) -> int:
        return self._lambda.get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"]

    def _invoke(self, event: Json) -> "InvocationResponseTypeDef":
        function = self.required(f"{self._function.title()}Function")
        deadline, pause = Deadline.after(_WAKING_SECONDS), 0.0
        while True:
            try:
                return self._lambda.invoke(FunctionName=function, Payload=json.dumps(event))
            except exceptions.ClientError as error:
                if (
                    error.response.get("Error", {}).get("Code") not in NOT_READY
                    or self._only_reads
                    or not deadline.left
                ):
                    raise
            waking = f"The admin function of {self.name} was idle, and Lambda is starting it."
            if event.get("solve") or event.get("run"):
                raise UserError(f"{waking} A call that buys a solve is not repeated: run it again in a minute.")
            if not pause:
                notices.info("%s That can take a few minutes.", waking)
            time.sleep(pause := min(pause * 2 + 0.1, 5))

    @cached_property
    def _sqs(self) -> "SQSClient":
        return self.session.client("sqs", config=USUAL)

    @explained()
    def _attributes(self, queue: str) -> dict[Any, str]:
        return self._sqs.get_queue_attributes(QueueUrl=self._outputs[queue], AttributeNames=["All"])["Attributes"]
