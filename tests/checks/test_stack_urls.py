"""A stack's addresses for notices and its heartbeat, which are in secrets, on moto."""

import logging
from uuid import uuid4

import boto3
import pytest

from captcha_pipeline.config import URL_KEYS
from captcha_pipeline_testing.simulators import Status
from tests.cli.aws import EmulatedStack, moto  # noqa: F401
from tests.cli.terminal import command

pytestmark = pytest.mark.usefixtures("moto")


@pytest.fixture
def stack(watch, monkeypatch):
    watch.declare({"contact": {"failures_before_alarm": 1}}, notify_url="secret", heartbeat_url="secret")
    outputs = {}
    for output, variable in {
        "NotifyUrlSecret": "NOTIFY_URL_SECRET",
        "HeartbeatUrlSecret": "HEARTBEAT_URL_SECRET",
    }.items():
        outputs[output] = boto3.client("secretsmanager").create_secret(Name=uuid4().hex)["ARN"]
        monkeypatch.setenv(variable, outputs[output])
    stack = EmulatedStack(watch.rig, monkeypatch, more_outputs=outputs)
    watch.pipeline = watch.rig.pipeline
    return stack


def findings(watch):
    return {one["subject"]: one["level"] for one in watch.rig.operate("doctor")["findings"] if "_url" in one["subject"]}


def test_a_notice_waits_for_its_address_and_a_new_address_needs_no_deploy(watch, stack, caplog):
    caplog.set_level(logging.INFO)
    watch.site.inject("page", Status(502), times=None)
    watch.work()
    assert "`captcha-pipeline set-url notify_url`" in watch.rig.operate("checks")["notify_error"]
    assert findings(watch) == {"notify_url": "problem", "heartbeat_url": "problem"}

    said = [command("set-url", key, *stack.flags, input=f"{watch.webhook.url}\n") for key in URL_KEYS]
    watch.intervals(2)
    assert watch.webhook.incidents() == ["opened site: contact"]
    assert findings(watch) == {"notify_url": "ok", "heartbeat_url": "ok"}

    command("set-url", "heartbeat_url", *stack.flags, input=f"{watch.webhook.url}-2")
    watch.intervals()
    assert watch.webhook.fetches[-2:] == ["/hooks/s3cr3t", "/hooks/s3cr3t-2"]
    assert "s3cr3t" not in str([*(one.output for one in said), *map(vars, caplog.records), stack.events])


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("", "must be a full URL"),
        ("secret", "should be the address itself"),
        ("http://chat.example.test/s3cr3t", "should use https"),
        ("pagerduty://s3cr3t@key", "needs Apprise"),
    ],
)
def test_an_address_that_cannot_work_does_not_replace_one_that_does(watch, stack, typed, why):
    command("set-url", "notify_url", *stack.flags, input=watch.webhook.url)
    result = command("set-url", "notify_url", *stack.flags, input=typed)
    assert (result.exit_code, why in result.output, "s3cr3t" in result.output) == (2, True, False)
    watch.rig.operate("doctor", notify=True)
    assert len(watch.webhook.accepted) == 1


def test_a_stack_without_the_key_says_how_to_add_it(rig, monkeypatch):
    result = command("set-url", "notify_url", *EmulatedStack(rig, monkeypatch).flags, input="https://a.example.test")
    assert (result.exit_code, 'Add notify_url = "secret"' in result.output) == (2, True)


def test_a_worker_does_not_start_with_an_address_that_only_a_stack_has(watch, cli):
    result = cli(watch, "worker", heartbeat_url="secret")
    assert (result.exit_code, "export CAPTCHA_PIPELINE_HEARTBEAT_URL" in result.output) == (2, True)
