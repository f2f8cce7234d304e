"""A deployed stack, reached through its outputs. Whatever AWS refuses becomes a UserError."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import boto3
from botocore import exceptions
from botocore.config import Config
from pydantic import ValidationError

from captcha_pipeline.admin.operations import Json
from captcha_pipeline.config import Settings
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_cli.errors import UserError

if TYPE_CHECKING:
    from mypy_boto3_lambda import LambdaClient
    from mypy_boto3_sqs import SQSClient

_USUAL = Config(connect_timeout=5, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 3})
# A repeated invocation could buy a second solve, so there is one try, which outwaits the longest function.
_ONCE = Config(connect_timeout=5, read_timeout=910, tcp_keepalive=True, retries={"total_max_attempts": 1})
_OUTPUTS = {"QueueUrl", "DeadLetterQueueUrl", "AdminFunction", "ApiKeySecret"}
_BAD_CREDENTIALS = ("ExpiredToken", "InvalidClientTokenId", "UnrecognizedClient", "SignatureDoesNotMatch")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except exceptions.NoCredentialsError:
        raise UserError("No AWS credentials were found. Sign in with the AWS CLI, or give --profile.") from None
    except exceptions.NoRegionError:
        raise UserError("No AWS region is set. Give --region, or set one in your AWS profile.") from None
    except exceptions.ProfileNotFound as error:
        raise UserError(f"{error}. Check --profile and AWS_PROFILE.") from None
    except exceptions.ClientError as error:
        code, message = (error.response.get("Error", {}).get(key, "") for key in ("Code", "Message"))
        fix = "Sign in again." if str(code).startswith(_BAD_CREDENTIALS) else ""
        if "AccessDenied" in str(code):
            fix = "Ask for that permission, or give another --profile."
        raise UserError(f"AWS refused {error.operation_name} ({code}): {message}\n{fix}".strip()) from None
    except exceptions.BotoCoreError as error:
        raise UserError(f"Cannot use AWS: {error}") from None


class Stack:
    @_explained()
    def __init__(self, name: str, profile: str | None, region: str | None) -> None:
        self.name = name
        # The AWS CLI reads AWS_REGION, and boto3 does not.
        self._session = boto3.Session(profile_name=profile, region_name=region or os.environ.get("AWS_REGION") or None)
        self._outputs = self._read_outputs()

    @_explained()
    def ask(self, action: str, **arguments: Any) -> Json:
        event = json.dumps({"action": action, **arguments})
        reply = self._lambda.invoke(FunctionName=self._outputs["AdminFunction"], Payload=event)
        answer: Json = json.load(reply["Payload"])
        if "FunctionError" not in reply:
            return answer
        kind, message = answer.get("errorType"), answer.get("errorMessage", "")
        if kind == Refused.__name__:
            raise Refused(message)
        if kind == DatabaseUnavailable.__name__:
            raise DatabaseUnavailable(message)
        raise UserError(f"The admin function of {self.name} failed with {kind}: {message}\nIts log says more.")

    def settings(self) -> Settings:
        try:
            return Settings.model_validate(self.ask("settings"))
        except ValidationError:
            raise UserError(f"{self.name} has settings unknown to this version. Upgrade captcha-pipeline.") from None

    @_explained()
    def send_batch(self, bodies: list[str]) -> tuple[dict[int, str], dict[int, str]]:
        """By position: the message ids of the entries that SQS took, and the error codes of the others."""
        reply = self._sqs.send_message_batch(
            QueueUrl=self._outputs["QueueUrl"],
            Entries=[{"Id": str(index), "MessageBody": body} for index, body in enumerate(bodies)],
        )
        taken = {int(entry["Id"]): entry["MessageId"] for entry in reply.get("Successful", [])}
        return taken, {int(entry["Id"]): entry["Code"] for entry in reply.get("Failed", [])}

    def queue_depths(self) -> dict[str, int]:
        """SQS's estimates, which can lag by a minute."""
        jobs, dead = self._attributes("QueueUrl"), self._attributes("DeadLetterQueueUrl")
        return {
            "waiting": int(jobs["ApproximateNumberOfMessages"]) + int(jobs["ApproximateNumberOfMessagesDelayed"]),
            "in_flight": int(jobs["ApproximateNumberOfMessagesNotVisible"]),
            "dead_letters": int(dead["ApproximateNumberOfMessages"]),
        }

    @_explained()
    def start_redrive(self) -> bool:
        """False if one is running already: SQS allows one at a time."""
        source = self._attributes("DeadLetterQueueUrl")["QueueArn"]
        latest = self._sqs.list_message_move_tasks(SourceArn=source).get("Results", [])
        if any(task.get("Status") == "RUNNING" for task in latest):
            return False
        self._sqs.start_message_move_task(SourceArn=source)
        return True

    @_explained()
    def store_key(self, key: str) -> None:
        secrets = self._session.client("secretsmanager", config=_USUAL)
        secrets.put_secret_value(SecretId=self._outputs["ApiKeySecret"], SecretString=key)

    @_explained()
    def unreserved_concurrency(self) -> int:
        return self._lambda.get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"]

    @cached_property
    def _lambda(self) -> "LambdaClient":
        return self._session.client("lambda", config=_ONCE)

    @cached_property
    def _sqs(self) -> "SQSClient":
        return self._session.client("sqs", config=_USUAL)

    @_explained()
    def _attributes(self, queue: str) -> dict[Any, str]:
        return self._sqs.get_queue_attributes(QueueUrl=self._outputs[queue], AttributeNames=["All"])["Attributes"]

    def _read_outputs(self) -> dict[str, str]:
        cloudformation = self._session.client("cloudformation", config=_USUAL)
        try:
            [stack] = cloudformation.describe_stacks(StackName=self.name)["Stacks"]
        except exceptions.ClientError as error:
            if error.response.get("Error", {}).get("Code") != "ValidationError":
                raise
            where = self._session.region_name
            raise UserError(
                f"No stack is named {self.name} in {where}. Check --stack, --region and --profile."
            ) from None
        outputs = {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", [])}
        if missing := sorted(_OUTPUTS - outputs.keys()):
            raise UserError(
                f"{self.name} ({stack['StackStatus']}) has no output {missing[0]}. "
                "Check that it is a captcha-pipeline stack, and that its deploy has finished."
            )
        return outputs
