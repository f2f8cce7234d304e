"""The deployed handlers in this process, wired through their environment to moto and a real Postgres."""

import json
from types import SimpleNamespace
from uuid import uuid4

import boto3
import pytest

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline_functions import migrate, wiring, worker
from tests.support.rig import to_toml


class Deployment:
    def __init__(self, rig, queue_url, dead_letter_url, key_secret):
        self.rig, self.queue_url, self.dead_letter_url, self.key_secret = rig, queue_url, dead_letter_url, key_secret
        self.sqs = boto3.client("sqs")

    @staticmethod
    def context(seconds=170):
        return SimpleNamespace(
            function_name="test",
            memory_limit_in_mb=256,
            invoked_function_arn="arn:aws:lambda:us-east-1:123456789012:function:test",
            aws_request_id=str(uuid4()),
            get_remaining_time_in_millis=lambda: seconds * 1000,
        )

    def send(self, *jobs):
        for job in jobs:
            self.sqs.send_message(QueueUrl=self.queue_url, MessageBody=job if isinstance(job, str) else json.dumps(job))

    def invoke_once(self, batch_size=10, seconds=170):
        """As the event source mapping does: receive, invoke, delete what did not fail. Returns the batch's size."""
        messages = self.sqs.receive_message(
            QueueUrl=self.queue_url, MaxNumberOfMessages=batch_size, MessageSystemAttributeNames=["All"]
        ).get("Messages", [])
        records = [{key[0].lower() + key[1:]: value for key, value in message.items()} for message in messages]
        response = worker.handler({"Records": records}, self.context(seconds))
        failed = {failure["itemIdentifier"] for failure in response["batchItemFailures"]}
        assert failed <= {record["messageId"] for record in records}
        for record in records:
            if record["messageId"] not in failed:
                self.sqs.delete_message(QueueUrl=self.queue_url, ReceiptHandle=record["receiptHandle"])
        return len(records)

    def drain(self, **how):
        assert any(self.invoke_once(**how) == 0 for _ in range(100))

    def dead_letters(self):
        reply = self.sqs.receive_message(QueueUrl=self.dead_letter_url, MaxNumberOfMessages=10)
        return [message["Body"] for message in reply.get("Messages", [])]


@pytest.fixture
def deployment(make_rig, moto_url, postgres_server, monkeypatch, tmp_path):
    rig = make_rig(timing={"retry_delay": 30})
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    sqs, name = boto3.client("sqs"), uuid4().hex
    dead_letter_url = sqs.create_queue(QueueName=f"{name}-dlq")["QueueUrl"]
    policy = {"deadLetterTargetArn": f"arn:aws:sqs:us-east-1:123456789012:{name}-dlq", "maxReceiveCount": MAX_RECEIVES}
    queue_url = sqs.create_queue(QueueName=name, Attributes={"RedrivePolicy": json.dumps(policy)})["QueueUrl"]
    key_secret = boto3.client("secretsmanager").create_secret(Name=name, SecretString=rig.provider.key)["ARN"]
    (tmp_path / "pipeline.toml").write_text(to_toml(rig.table))
    monkeypatch.setenv("CAPTCHA_PIPELINE_CONFIG", str(tmp_path / "pipeline.toml"))
    monkeypatch.setenv("QUEUE_URL", queue_url)
    monkeypatch.setenv("API_KEY_SECRET", key_secret)
    monkeypatch.setenv("POWERTOOLS_SERVICE_NAME", "CaptchaPipeline")
    monkeypatch.setattr(wiring, "fetch_conninfo", lambda: rig.conninfo)  # a Unix socket, which no secret can name
    migrate.handler({}, Deployment.context())
    yield Deployment(rig, queue_url, dead_letter_url, key_secret)
    wiring.database().close()
    for built in (wiring.database, wiring.queue, wiring.pipeline, wiring.reading_pipeline, wiring.restore_guard):
        built.cache_clear()
