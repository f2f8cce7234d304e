"""What the worker refuses before it takes a message."""

import sys
import traceback

import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_hosts.worker import host
from captcha_pipeline_hosts.worker.amqp_link import read_url
from captcha_pipeline_hosts.worker.sqs import Sqs
from tests.cli.terminal import command


@pytest.fixture
def sqs(sqs, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", sqs.url)
    return sqs


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--state s", "either --queue-url or --amqp-url, or declare [checks]"),
        ("--state s --queue-url q --amqp-url a", "either --queue-url or --amqp-url"),
        ("--state s --queue-url q --files-dir absent", "'absent' does not exist"),
        ("--queue-url q", "either --database-url or --state"),
        ("--queue-url q --state s --database-url d", "either --database-url or --state"),
    ],
)
def test_it_needs_one_queue_and_one_database(flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pipeline.toml").touch()
    result = command("worker", *flags.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_queue_that_cannot_keep_the_promises_is_refused(sqs):
    fifo = sqs.client.create_queue(QueueName="jobs.fifo", Attributes={"FifoQueue": "true"})["QueueUrl"]
    plain = sqs.client.create_queue(QueueName="plain")["QueueUrl"]
    for url, message in [
        (fifo, "is a FIFO queue"),
        (plain, "has no dead-letter queue"),
        (plain + "-typo", "does not exist"),
        ("arn:aws:sqs:us-east-1:123456789012:plain", "should be like https://"),
    ]:
        with pytest.raises(UserError, match=message):
            Sqs(url)


def test_the_region_comes_from_the_queues_url(sqs, monkeypatch):
    url, _ = sqs.make_queues(client=sqs.client_in("eu-west-1"))
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    with pytest.raises(UserError, match="Set AWS_DEFAULT_REGION"):
        Sqs(url)

    wake = '{"_wake":1,"job_id":"a","pageurl":"https://app.example.test/"}'
    Sqs(url.replace("127.0.0.1", "sqs.eu-west-1.localhost")).send_wakes([wake])
    [message] = sqs.client_in("eu-west-1").receive_message(QueueUrl=url)["Messages"]
    assert message["Body"] == wake


def test_without_pika_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pika", None)
    with pytest.raises(UserError, match=r"captcha-pipeline\[rabbitmq\]"):
        host._connect(None, "")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "user:hunter2@127.0.0.1",
        "http://user:hunter2@127.0.0.1",
        "amqp://user:hunter2/x@127.0.0.1",
        "amqp://user:x@hunter2/y@127.0.0.1",
        "amqp://user:hunter2#@127.0.0.1",
        "amqp://user:[hunter2]@127.0.0.1:port",
        "amqp://127.0.0.1?heartbeat=hunter2",
    ],
)
def test_a_bad_amqp_url_is_refused_without_its_password(url):
    with pytest.raises(UserError, match="cannot be read") as refusal:
        read_url(url)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
