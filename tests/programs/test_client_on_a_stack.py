"""The client against SQS, a bucket and the reader function."""

import json
import pickle

import boto3
import pytest
from botocore.stub import Stubber

from captcha_pipeline.base.validation import Problem
from captcha_pipeline_client import Client, File, InvalidJob, NotEnded, NotSent, Refused, Rejected, UserError
from captcha_pipeline_client.application import results
from captcha_pipeline_functions import admin, reader
from captcha_pipeline_testing.simulators import Code
from tests.cli.terminal import command, json_lines
from tests.functions.conftest import Deployment


def queued(stack):
    reply = stack.sqs.receive_message(
        QueueUrl=stack.queue_url, MaxNumberOfMessages=10, MessageSystemAttributeNames=["All"], VisibilityTimeout=0
    )
    messages = reply.get("Messages", [])
    return {json.loads(one["Body"])["job_id"]: one["Attributes"].get("MessageGroupId") for one in messages}


def test_jobs_go_in_their_targets_group_with_their_files_and_only_the_reader_is_asked(stack):
    site, client = stack.rig.site, Client.for_stack(stack.name)
    site.more_controls = '<input type="file" name="scan">'
    with pytest.raises(InvalidJob, match="job c: pageurl: no target covers"):
        client.send([site.job("a"), site.job("c", pageurl="http://127.0.0.1:9/")])
    assert queued(stack) == {}

    client.send(site.job("a", files={"scan": File("scan.pdf", b"%PDF")}))
    Client.for_queue(stack.queue_url).send(site.job("b"))
    assert queued(stack) == {"a": "site", "b": "127.0.0.1"}
    stack.drain()
    assert [client.wait(job_id).receipt for job_id in "ab"] == [site.reference("a"), site.reference("b")]
    assert site.accepted("a")[0].fields["scan"] == ["%PDF"]
    assert [event.job_id for event in client.events()] == ["a", "b"]
    assert {function for function, _ in stack.calls} == {"reader"}


def test_wait_does_not_return_the_failure_that_a_message_on_its_way_will_end(stack, monkeypatch):
    site, client = stack.rig.site, Client.for_stack(stack.name)
    stack.rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"), times=2)
    for fields in ({"name": "Ada"}, {"name": "Ada"}, {"name": "Grace"}):  # sent, sent again, and corrected
        sent = client.send(site.job("a", fields=fields))
        assert Client.for_stack(stack.name).get("a").state == "waiting"
        with pytest.raises(NotEnded, match="has not reached a worker"):
            client.wait("a", timeout=0)
        stack.drain()
        assert client.wait("a").state == ("succeeded" if fields == {"name": "Grace"} else "failed")

    conflicting = client.send(site.job("a", fields={"name": "Edsger"}))
    stack.drain()
    assert client.get("a").succeeded
    monkeypatch.setattr(results.latest_sent, "_sent", {})  # as in another process
    with pytest.raises(Rejected, match="conflict") as caught:
        client.wait(conflicting)
    assert caught.value.outcome == client.wait(sent) == client.wait("a")


def test_wait_ends_for_a_message_that_is_never_recorded_under_its_own_id(stack):
    def dead_lettered(job_id, **keys):
        """As after a long outage of the database, two hours ago."""
        sent = client.send(site.job(job_id, **keys))
        [message] = stack.sqs.receive_message(QueueUrl=stack.queue_url)["Messages"]
        stack.sqs.delete_message(QueueUrl=stack.queue_url, ReceiptHandle=message["ReceiptHandle"])
        return sent._replace(at=sent.at - 7200)

    def redrive(job_id, **keys):
        stack.send(site.job(job_id, **keys))
        stack.drain()

    site, client = stack.rig.site, Client.for_stack(stack.name)
    stack.rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id="fails")
    sent = dead_lettered("fails")
    assert client.get(sent).state == "waiting"
    redrive("fails")
    assert client.wait(json.loads(json.dumps(sent)), timeout=0).state == "failed"
    assert client.get("fails").state == "waiting"  # for a young message, that failure may be an earlier copy's

    redrive("filed")
    sent = dead_lettered("filed", fields={"name": "Another"})
    redrive("filed", fields={"name": "Another"})
    with pytest.raises(Rejected, match="conflict"):
        client.wait(sent, timeout=0)

    sent = dead_lettered("lost")
    with pytest.raises(Rejected, match="expired"):
        client.wait(sent._replace(at=sent.at - 14 * 86400), timeout=0)
    letter = {"message_id": sent.message_id, "job_id": "lost", "reason": "unrecorded"}
    admin.handler({"action": "record_discards", "letters": [letter], "by": "ops"}, stack.context())
    with pytest.raises(Rejected, match="ops deleted it"):
        client.wait("lost", timeout=0)
    assert client.get("lost") is None


def test_entries_that_sqs_refuses_under_a_200_are_sent_again_and_then_reported(stack):
    def reply(taken, refused):
        return {
            "Successful": [{"Id": place, "MessageId": f"m{place}", "MD5OfMessageBody": ""} for place in taken],
            "Failed": [{"Id": place, "SenderFault": False, "Code": "InternalError"} for place in refused],
        }

    client = Client.for_queue(stack.queue_url)
    with Stubber(client._parts()[0].queue._client) as sqs:
        for answer in (reply("23456789", "01"), reply("0", "1"), reply("", "1")):
            sqs.add_response("send_message_batch", answer)
        with pytest.raises(NotSent, match="9 of 11 jobs were sent") as caught:
            client.send(stack.rig.site.job(f"j{number}") for number in range(11))
    assert (caught.value.refused, caught.value.unsent) == ({"j1": "InternalError"}, ["j1", "j10"])
    with pytest.raises(UserError, match="only sends"):
        client.get("j0")


@pytest.mark.parametrize("event", [{"action": "pause"}, {"action": "cancel", "job_id": "a"}, {"action": []}, "events"])
def test_the_reader_refuses_everything_else(event):
    with pytest.raises(Refused, match="only reads"):
        reader.handler(event, Deployment.context())


def test_wakes_go_in_their_targets_group(stack):
    admin.handler({"action": "pause"}, stack.context())
    stack.send(stack.rig.site.job("a"))
    stack.drain()
    admin.handler({"action": "resume"}, stack.context())
    assert queued(stack) == {"a": "site"}


def test_set_key_keeps_a_working_key_and_an_operators_pause(stack):
    def stored():
        return boto3.client("secretsmanager").get_secret_value(SecretId=stack.key_secret)["SecretString"]

    provider, working = stack.rig.provider, stored()
    command("pause", *stack.flags)
    wrong = command("set-key", *stack.flags, input="f" * 32)
    assert (wrong.exit_code, "ERROR_KEY_DOES_NOT_EXIST" in wrong.stderr, stored()) == (2, True, working)
    provider.key = "e" * 32
    provider.stop_listening()
    assert (command("set-key", *stack.flags, input=provider.key).exit_code, stored()) == (2, working)
    provider.listen()
    assert (command("set-key", *stack.flags, input=provider.key).exit_code, stored()) == (0, provider.key)
    assert (provider.tasks(), json_lines(command("status", "--json", *stack.flags))[0]["paused"]) == ([], True)


def test_wait_outlasts_a_deploy_that_has_migrated_but_not_yet_replaced_the_reader(stack):
    client = Client.for_stack(stack.name)
    client.send(stack.rig.site.job("a"))
    stack.rig.sql("INSERT INTO captcha_migrations (name) VALUES ('9999_later.sql')")
    with pytest.raises(NotEnded, match="its deploy has not finished"):
        client.wait("a", timeout=0)


def test_the_clients_errors_survive_a_task_queue():
    errors = [
        InvalidJob([Problem(("fields", "a"), "is wrong")], "order-7"),
        NotSent("SQS refused", {"a": "InternalError"}, ["a", "b"]),
        NotEnded("too slow"),
        Rejected("a", "conflict", "other content", None),
    ]
    copies = pickle.loads(pickle.dumps(errors))
    assert [(str(copy), vars(copy)) for copy in copies] == [(str(error), vars(error)) for error in errors]
