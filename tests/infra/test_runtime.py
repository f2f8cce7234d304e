"""The built assets, made for this machine, under AWS's own runtime client with nothing else on the path."""

import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from uuid import uuid4

import boto3
import psycopg
import pytest
import trustme

from captcha_pipeline_cdk.assets import DATABASE_CA_FILE, SETTINGS_FILE, build_functions, build_layer, uv
from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite
from tests.infra.host import HOST, PYTHON, database_secret, write_settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="awslambdaric and the layer's binaries need Linux")


class RuntimeApi(BaseHTTPRequestHandler):
    """Lambda's side of one invocation."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Lambda-Runtime-Aws-Request-Id", str(uuid4()))
        self.send_header("Lambda-Runtime-Deadline-Ms", str(int(time.time() + 170) * 1000))
        self.send_header("Lambda-Runtime-Invoked-Function-Arn", "arn:aws:lambda:us-east-1:123456789012:function:test")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.event).encode())

    def do_POST(self):
        self.server.answer = (
            self.path.rpartition("/")[2],
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
        )
        self.send_response(202)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def invoke(name, event, code, environment):
    """Returns the function's answer, and its lines of JSON output."""
    with HTTPServer(("127.0.0.1", 0), RuntimeApi) as api:
        api.event, api.answer, api.timeout = event, None, 30
        environment = environment | {"AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.server_port}"}
        command = [PYTHON, "-S", "-B", "-m", "awslambdaric", f"captcha_pipeline_functions.{name}.handler"]
        with subprocess.Popen(command, cwd=code, env=environment, stdout=subprocess.PIPE, text=True) as process:
            api.handle_request()
            if not api.answer:  # else it failed to start, and has said so
                api.handle_request()
            process.kill()
            output = process.stdout.read()
    assert api.answer[0] == "response", (api.answer, output)
    return api.answer[1], [json.loads(line) for line in output.splitlines() if line.startswith("{")]


@pytest.fixture
def world(moto_url, monkeypatch, private_postgres, tmp_path):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    authority = trustme.CA()
    conninfo, login = database_secret(private_postgres(certificate=authority.issue_cert("127.0.0.1")), "pipeline")
    client = tmp_path / "client"
    uv("pip", "install", "--python", PYTHON, "--target", client, f"awslambdaric=={version('awslambdaric')}")
    with SimulatedProvider() as provider, SimulatedSite(provider) as site:
        settings = write_settings(tmp_path / "pipeline.toml", provider, site)
        code = build_functions(HOST, settings, {DATABASE_CA_FILE: authority.cert_pem.bytes()})
        secrets = boto3.client("secretsmanager")
        environment = {name: value for name, value in os.environ.items() if name.startswith("AWS_")} | {
            "PYTHONPATH": os.pathsep.join(map(str, (code, build_layer(HOST) / "python", client))),
            "PYTHONUNBUFFERED": "1",
            "CAPTCHA_PIPELINE_CONFIG": SETTINGS_FILE,
            "POWERTOOLS_SERVICE_NAME": "CaptchaPipeline",
            "QUEUE_URL": boto3.client("sqs").create_queue(QueueName="jobs")["QueueUrl"],
            "API_KEY_SECRET": secrets.create_secret(Name="key", SecretString=provider.key)["ARN"],
            "DATABASE_SECRET": secrets.create_secret(Name="database", SecretString=login)["ARN"],
            "DATABASE_CA": DATABASE_CA_FILE,
            "EVENT_BUS": "default",
        }
        yield site, conninfo, code, environment


def delivery(queue_url, job):
    sqs = boto3.client("sqs")
    sqs.send_message(QueueUrl=queue_url, MessageBody=json.dumps(job))
    [message] = sqs.receive_message(QueueUrl=queue_url, MessageSystemAttributeNames=["All"])["Messages"]
    record = {key[0].lower() + key[1:]: message[key] for key in ("MessageId", "ReceiptHandle", "Body", "Attributes")}
    return {
        "Records": [record | {"eventSource": "aws:sqs", "eventSourceARN": "arn:aws:sqs:us-east-1:123456789012:jobs"}]
    }


def published(lines):
    """Each metric in those log lines, with its namespace and dimensions."""
    return {
        (group["Namespace"], metric["Name"], frozenset(dimensions))
        for line in lines
        for group in line.get("_aws", {}).get("CloudWatchMetrics", [])
        for metric in group["Metrics"]
        for dimensions in group["Dimensions"]
    }


def test_the_built_functions_complete_a_job_and_publish_what_the_alarms_and_dashboard_read(world, sample):
    site, conninfo, code, environment = world
    invoke("migrate", {}, code, environment)

    answer, worker_lines = invoke("worker", delivery(environment["QUEUE_URL"], site.job("order-1")), code, environment)
    assert answer == {"batchItemFailures": []}
    assert len(site.accepted("order-1")) == 1
    with psycopg.connect(conninfo) as connection:
        assert connection.execute("select job_id, http_status from captcha_results").fetchall() == [("order-1", 200)]

    status, _ = invoke("admin", {"action": "status"}, code, environment)
    assert status["states"]["succeeded"] == 1

    _, sweeper_lines = invoke("sweeper", {}, code, environment)
    only_in_trouble = {"DatabaseUnreachable", "DatabaseSecretUnreadable", "Active", "Waiting", "Rejected"}
    read = {metric for metric in sample.metrics("CaptchaPipeline") if metric[1] not in only_in_trouble}
    assert len(read) == 13
    assert read <= published(worker_lines + sweeper_lines)
    ended = [line for line in worker_lines if line.get("message") == "job changed"][-1]
    assert ended.keys() >= {"job_id", "state", "reason", "detail", "target", "attempts"}
