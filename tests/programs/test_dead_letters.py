"""`dlq` says why each message is there, and moves only those that it should."""

import json

import pytest

from captcha_pipeline_client.backends.stack import Stack
from captcha_pipeline_client.dead_letters import on_sqs, open_dead_letters
from captcha_pipeline_client.this_user import this_user
from captcha_pipeline_testing.simulators import Code
from tests.cli.terminal import command, json_lines


def dead_letter(stack, body):
    """As after an outage of the database, in which no worker could record it."""
    stack.sqs.send_message(QueueUrl=stack.dead_letter_url, MessageBody=json.dumps(body))


def causes(*flags):
    return sorted(
        (one["job_id"] or "", one["reason"], one["redrive_helps"])
        for one in json_lines(command("dlq", "--json", *flags))
    )


def test_a_mixed_queue_is_listed_partly_redriven_and_partly_discarded(stack):
    site, flags = stack.rig.site, stack.flags
    for job_id in ("bad-key", "corrected"):
        stack.rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id=job_id)
    stack.send(site.job("filed"), site.job("bad-key"), site.job("corrected"))
    stack.drain()
    notification = {"Type": "Notification", "TopicArn": "t", "Message": json.dumps(site.job("wrapped"))}
    stack.send(*(site.job(job_id, fields={"name": "Grace"}) for job_id in ("filed", "corrected")), notification, "{")
    stack.drain()
    dead_letter(stack, site.job("unseen"))

    listed = [
        ("", "malformed", "no"),
        ("bad-key", "bad_sitekey", "after_fix"),
        ("corrected", "superseded", "no"),
        ("filed", "conflict", "no"),
        ("unseen", "unrecorded", "yes"),
        ("wrapped", "malformed", "no"),
    ]
    assert causes(*flags) == listed
    assert causes("--queue-url", stack.queue_url, "--database-url", stack.rig.conninfo) == listed
    [conflict] = json_lines(command("dlq", *flags, "--reason", "conflict", "--json"))
    assert "conflict" in command("show", conflict["message_id"], *flags).stdout
    table = command("dlq", *flags).stdout
    assert ("raw message delivery" in table, conflict["message_id"] in table, "Grace" in table) == (True, True, False)

    hopeless = command("dlq", "redrive", conflict["message_id"], "no-such-job", *flags)
    assert (hopeless.exit_code, "Redrove 0" in hopeless.stdout, "no-such-job" in hopeless.stderr) == (1, True, True)
    assert command("dlq", *flags, "redrive", "--reason", "unrecorded").exit_code == 0
    assert command("redrive", *flags).stdout.startswith("Redrove 1 dead letter.\nLeft 4 dead letters")
    stack.drain()
    assert sorted(post.job_id for post in site.accepted()) == ["bad-key", "corrected", "filed", "unseen"]

    assert command("dlq", "discard", "--reason", "malformed", *flags, input="n\n").exit_code == 1
    assert len(causes(*flags)) == 4
    assert command("dlq", "discard", "--reason", "malformed", *flags, input="y\n").exit_code == 0
    assert command("dlq", "discard", "corrected", "--yes", *flags).exit_code == 0
    assert causes(*flags) == [("filed", "conflict", "no")]
    record = json_lines(command("dlq", "--discarded", "--json", *flags))
    assert {(one["job_id"], one["by"]) for one in record} == {
        (job_id, this_user()) for job_id in (None, "wrapped", "corrected")
    }


def test_a_redrive_that_crashes_before_its_delete_loses_nothing_and_posts_once(stack, monkeypatch):
    def crash(*_):
        raise SystemError

    dead_letters = open_dead_letters(Stack(stack.name, None, None))
    dead_letter(stack, stack.rig.site.job("a"))
    with monkeypatch.context() as patch:
        patch.setattr(on_sqs._Scan, "delete", crash)
        with pytest.raises(SystemError):
            dead_letters.redrive(["a"])
    assert len(dead_letters.redrive(["a"]).done) == 1
    stack.drain()
    assert (len(stack.rig.site.posts("a")), dead_letters.count()) == (1, 0)


def test_a_list_says_when_it_may_be_incomplete(stack):
    for number in range(3):
        dead_letter(stack, number)
    assert "incomplete" not in command("dlq", *stack.flags).stderr
    assert "it shows 2 of about 3" in command("dlq", "--limit", 2, *stack.flags).stderr
    stack.sqs.receive_message(QueueUrl=stack.dead_letter_url)  # someone looks at one in the AWS console
    assert "it shows 2 of about 3" in command("dlq", *stack.flags).stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["dlq"], "Give --stack NAME"),
        (["dlq", "redrive", "--stack", "S"], "Give ids or --reason"),
        (["dlq", "discard", "--stack", "S"], "Give ids or --reason"),
        (["dlq", "discard", "a", "--json", "--stack", "S"], "add --yes"),
    ],
)
def test_nothing_is_moved_without_being_named(arguments, advice):
    result = command(*arguments)
    assert (result.exit_code, advice in result.stderr) == (2, True)
