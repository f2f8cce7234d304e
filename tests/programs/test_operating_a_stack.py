"""An operator's commands, through a stack's admin function."""

import boto3

from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline_client import Client
from captcha_pipeline_functions import sweeper
from captcha_pipeline_testing.simulators import Code
from tests.cli.terminal import command


def test_doctor_fails_until_the_alarms_have_a_subscriber(stack):
    unheard = command("doctor", *stack.flags)
    assert (unheard.exit_code, "nobody would hear of an alarm" in unheard.stdout) == (1, True)
    pager = "arn:aws:sqs:us-east-1:123456789012:pager"
    boto3.client("sns").subscribe(TopicArn=stack.topic, Protocol="sqs", Endpoint=pager)
    heard = command("doctor", *stack.flags)
    assert (heard.exit_code, "1 confirmed subscriber" in heard.stdout) == (0, True)


def test_a_failed_job_is_retried_after_its_message_has_expired(stack):
    client, site = Client.for_stack(stack.name), stack.rig.site
    stack.rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"))
    client.send(site.job("a", fields={"name": "Ada"}))
    stack.drain()
    assert client.wait("a").state == "failed"
    stack.sqs.purge_queue(QueueUrl=stack.dead_letter_url)
    stack.rig.pass_time(80 * 86400)
    sweeper.handler({}, stack.context())

    assert command("retry", "a", *stack.flags).exit_code == 0
    stack.drain()
    assert client.wait("a", timeout=0).succeeded
    assert [post.fields["name"] for post in site.posts()] == [["Ada"]]


def test_cancel_takes_more_ids_than_one_call_does_and_names_those_that_it_left(stack):
    site = stack.rig.site
    stack.send(site.job("filed"))
    stack.drain()
    command("pause", *stack.flags)
    stack.send(site.job("first"), site.job("last"), site.job("kept"))
    stack.drain()

    absent = [f"absent-{number}" for number in range(MAX_PAGE)]
    result = command("cancel", "first", "filed", *absent, "last", *stack.flags)
    assert (result.exit_code, "filed" in result.stderr) == (1, True)
    command("resume", *stack.flags)
    stack.drain()
    assert [post.job_id for post in site.posts()] == ["filed", "kept"]


def test_a_mistyped_reason_is_not_taken_for_an_empty_dlq(stack):
    result = command("dlq", "redrive", "--reason", "unrecoded", *stack.flags)
    assert (result.exit_code, "Did you mean unrecorded?" in result.stderr) == (2, True)
