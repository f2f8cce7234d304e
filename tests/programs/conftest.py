"""A stack on loopback: the real handlers behind moto's queues, bucket and outputs, and a stand-in for Invoke."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import boto3
import pytest

from captcha_pipeline_client.backends import sqs_queue
from captcha_pipeline_client.dead_letters import on_sqs
from captcha_pipeline_functions import admin, reader
from tests.functions.conftest import Deployment, deployment

__all__ = ["deployment"]


class Invoke(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = self.path.split("/")[3]
        self.server.calls.append((name, event["action"]))
        try:
            answer, failed = {"admin": admin, "reader": reader}[name].handler(event, Deployment.context()), False
        except Exception as error:
            answer, failed = {"errorType": type(error).__name__, "errorMessage": str(error)}, True
        self.send_response(200)
        if failed:
            self.send_header("X-Amz-Function-Error", "Unhandled")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def do_GET(self):
        """The account's settings."""
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"AccountLimit": {"UnreservedConcurrentExecutions": 900}}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def service_models():
    """A session parses AWS's service models anew, which would be most of these tests' time."""
    return boto3.Session()._session.get_component("data_loader")


@pytest.fixture
def stack(service_models, monkeypatch, request):
    """The deployment, with its stack's `name`, `flags`, `bucket` and `topic`, and the `calls` of its functions."""
    monkeypatch.setattr("botocore.session.create_loader", lambda *_: service_models)
    monkeypatch.setattr(on_sqs, "POLL_SECONDS", 0)
    monkeypatch.setattr(sqs_queue, "PAUSES", (0, 0, 0))
    stack = request.getfixturevalue("deployment")
    stack.name, stack.bucket = f"S{uuid4().hex}", uuid4().hex
    stack.flags = ("--stack", stack.name)
    boto3.client("s3").create_bucket(Bucket=stack.bucket)
    monkeypatch.setenv("ATTACHMENTS_BUCKET", stack.bucket)
    stack.topic = boto3.client("sns").create_topic(Name=stack.name)["TopicArn"]
    outputs = {
        "QueueUrl": stack.queue_url,
        "DeadLetterQueueUrl": stack.dead_letter_url,
        "ApiKeySecret": stack.key_secret,
        "AdminFunction": "admin",
        "ReaderFunction": "reader",
        "AttachmentsBucket": stack.bucket,
        "AlarmTopic": stack.topic,
    }
    template = {"Resources": {}, "Outputs": {key: {"Value": value} for key, value in outputs.items()}}
    boto3.client("cloudformation").create_stack(StackName=stack.name, TemplateBody=json.dumps(template))
    with ThreadingHTTPServer(("127.0.0.1", 0), Invoke) as server:
        server.calls = stack.calls = []
        monkeypatch.setenv("AWS_ENDPOINT_URL_LAMBDA", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield stack
        server.shutdown()
