"""A deployed stack on loopback: moto for its outputs, queues and secret, and the real admin handler for Lambda."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace

import boto3
import pytest

from captcha_pipeline.base.secret import Secret
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_functions import admin, wiring
from captcha_pipeline_functions.notice_urls import fetch_url
from captcha_pipeline_functions.secrets import fetch_api_key

CONTEXT = SimpleNamespace(
    function_name="admin",
    memory_limit_in_mb=512,
    invoked_function_arn="",
    aws_request_id="1",
    get_remaining_time_in_millis=lambda: 170_000,
)
_numbers = count()


@pytest.fixture(scope="module")
def moto(moto_url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", moto_url)
        # A session parses AWS's service models anew, which would be most of these tests' time.
        loader = boto3.Session()._session.get_component("data_loader")
        patch.setattr("botocore.session.create_loader", lambda *_: loader)
        yield


class LambdaApi(BaseHTTPRequestHandler):
    """Invoke and GetAccountSettings. moto would need Docker to run a function."""

    def do_GET(self):
        self.reply(*self.server.stack.account_settings)

    def do_POST(self):
        stack = self.server.stack
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert self.path == "/2015-03-31/functions/admin/invocations"
        if stack.refusals:
            self.reply(*stack.refusals.pop(0))
            return
        stack.events.append(event)
        stack.before_invoke(event)
        try:
            reply = (200, admin.handler(event, CONTEXT), {})
        except Exception as error:
            failure = {"errorType": type(error).__name__, "errorMessage": str(error)}
            reply = (200, failure, {"X-Amz-Function-Error": "Unhandled"})
        self.reply(*(stack.reply_instead or reply))

    def reply(self, status, data, headers):
        body = json.dumps(data).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def create_stack(name, outputs):
    template = {"Resources": {}, "Outputs": {key: {"Value": value} for key, value in outputs.items()}}
    boto3.client("cloudformation").create_stack(StackName=name, TemplateBody=json.dumps(template))


class EmulatedStack:
    def __init__(self, rig, monkeypatch, *, has_key=True, more_outputs=()):
        self.rig, self.name = rig, f"Stack{next(_numbers)}"
        self.flags = ("--stack", self.name)
        self.events = []
        self.before_invoke = lambda event: None
        self.refusals = []  # Lambda's own answers to the next calls, which then do not run
        self.reply_instead = None
        self.account_settings = (200, {"AccountLimit": {"UnreservedConcurrentExecutions": 995}}, {})
        self.sqs = boto3.client("sqs")
        self.queue = self.sqs.create_queue(QueueName=self.name)["QueueUrl"]
        self.dead_letters = self.sqs.create_queue(QueueName=f"{self.name}-dlq")["QueueUrl"]
        value = {"SecretString": rig.key} if has_key else {}
        secret = boto3.client("secretsmanager").create_secret(Name=self.name, **value)["ARN"]
        outputs = {"QueueUrl": self.queue, "DeadLetterQueueUrl": self.dead_letters, "ApiKeySecret": secret}
        create_stack(self.name, outputs | {"AdminFunction": "admin", **dict(more_outputs)})

        database, key = rig.pipeline.store.database, Secret(fetch_api_key)
        rig.pipeline = Pipeline(rig.settings, database, key, rig.send_wakes, rig, secret_urls=fetch_url)
        monkeypatch.setenv("API_KEY_SECRET", secret)
        monkeypatch.setattr(wiring, "pipeline", lambda: rig.pipeline)
        server = ThreadingHTTPServer(("127.0.0.1", 0), LambdaApi)
        server.stack = self
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        rig.exits.callback(server.server_close)
        rig.exits.callback(server.shutdown)
        monkeypatch.setenv("AWS_ENDPOINT_URL_LAMBDA", f"http://127.0.0.1:{server.server_port}")

    def take_messages(self):
        taken = []
        while messages := self.sqs.receive_message(QueueUrl=self.queue, MaxNumberOfMessages=10).get("Messages"):
            entries = [{"Id": one["MessageId"], "ReceiptHandle": one["ReceiptHandle"]} for one in messages]
            self.sqs.delete_message_batch(QueueUrl=self.queue, Entries=entries)
            taken += messages
        return taken

    def work(self):
        for message in self.take_messages():
            self.rig.deliver(message["Body"], message["MessageId"])

    def work_after_the_first_look(self):
        """So that `send --wait` first sees each job as it was before its message arrived."""

        def work(event):
            if event.get("message_ids") and sum(bool(seen.get("message_ids")) for seen in self.events) > 1:
                self.work()

        self.events.clear()
        self.before_invoke = work
