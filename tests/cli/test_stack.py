"""Commands with --stack. They share one file, and so one moto."""

import json
import os
import signal

import boto3
import pytest
from botocore.stub import ANY, Stubber

from captcha_pipeline_client.backends import sqs_queue
from captcha_pipeline_client.backends.stack import Stack
from captcha_pipeline_client.batches.stack_destination import StackDestination
from captcha_pipeline_testing.simulators import Refuse, Reset
from tests.cli.aws import EmulatedStack, create_stack, moto  # noqa: F401
from tests.cli.how_to import follow_how_to, results_in
from tests.cli.terminal import command, json_lines, words, write_jobs

pytestmark = pytest.mark.usefixtures("moto")
DENIED = (403, {"Message": "not authorized"}, {"X-Amzn-ErrorType": "AccessDeniedException"})


@pytest.fixture
def stack(make_rig, monkeypatch):
    return EmulatedStack(make_rig(provider={"max_attempts": 1}), monkeypatch)


@pytest.fixture
def stubbed_sqs(monkeypatch):
    client = boto3.client("sqs")
    monkeypatch.setattr(Stack, "_sqs", client)
    monkeypatch.setattr(sqs_queue, "PAUSES", (0, 0, 0))
    with Stubber(client) as stubber:
        yield stubber
        stubber.assert_no_pending_responses()


def send_and_wait(stack, folder, *jobs):
    stack.work_after_the_first_look()
    result = command("send", write_jobs(folder, *jobs), *stack.flags, "--wait", "--json")
    return result.exit_code, [(line["job_id"], line["state"], line["reason"]) for line in json_lines(result)]


def test_send_queues_each_job_once_in_batches_that_sqs_takes(stack, tmp_path):
    large = [stack.rig.site.job(fields={"message": "é" * 120_000}) for _ in range(5)]
    jobs = [*(stack.rig.site.job() for _ in range(12)), *large]
    result = command("send", write_jobs(tmp_path, *jobs), *stack.flags, "--json")
    queued = {json.loads(message["Body"])["job_id"]: message["MessageId"] for message in stack.take_messages()}
    assert result.exit_code == 0
    assert json_lines(result) == [{"job_id": job["job_id"], "message_id": queued[job["job_id"]]} for job in jobs]


@pytest.mark.parametrize(
    ("mistake", "cause"), [({"type": "riddle"}, "line 12"), ({"pageurl": "http://127.0.0.1:9/"}, "no target covers")]
)
def test_one_bad_job_keeps_the_whole_file_back(stack, tmp_path, mistake, cause):
    jobs = [stack.rig.site.job() for _ in range(11)] + [stack.rig.site.job() | mistake]
    result = command("send", write_jobs(tmp_path, *jobs), *stack.flags)
    assert (result.exit_code, stack.take_messages()) == (2, [])
    assert cause in result.stderr


def batch_reply(taken, refused):
    return {
        "Successful": [{"Id": index, "MessageId": name, "MD5OfMessageBody": ""} for index, name in taken.items()],
        "Failed": [{"Id": index, "SenderFault": False, "Code": "InternalError"} for index in refused],
    }


def test_only_the_entries_that_failed_inside_a_200_are_sent_again(stack, stubbed_sqs, tmp_path):
    page = f"{stack.rig.site.url}/turnstile"
    only_a = [{"Id": "0", "MessageBody": f'{{"job_id":"a","pageurl":"{page}"}}', "MessageGroupId": ANY}]
    stubbed_sqs.add_response("send_message_batch", batch_reply({"1": "m-b"}, ["0"]))
    stubbed_sqs.add_response(
        "send_message_batch", batch_reply({"0": "m-a"}, []), {"QueueUrl": stack.queue, "Entries": only_a}
    )
    path = write_jobs(tmp_path, {"job_id": "a", "pageurl": page}, {"job_id": "b", "pageurl": page})
    result = command("send", path, *stack.flags, "--json")
    assert (result.exit_code, [line["message_id"] for line in json_lines(result)]) == (0, ["m-a", "m-b"])


def test_a_send_that_breaks_off_says_how_far_it_came(stack, stubbed_sqs, tmp_path):
    for taken in ({"1": "m-b"}, {}, {}):
        stubbed_sqs.add_response("send_message_batch", batch_reply(taken, ["0"]))
    result = command("send", write_jobs(tmp_path, stack.rig.site.job("a"), stack.rig.site.job("b")), *stack.flags)
    assert result.exit_code == 1
    assert "Only 1 of 2 jobs were sent." in result.stderr
    assert "SQS refused job a 3 times: InternalError." in result.stderr


def test_wait_does_not_take_an_old_failure_for_the_end(stack, tmp_path):
    site = stack.rig.site
    site.inject("post", Refuse(), job_id="a")
    assert send_and_wait(stack, tmp_path, site.job("a"), site.job("b")) == (
        1,
        [("a", "failed", "post_refused"), ("b", "succeeded", "accepted")],
    )
    assert send_and_wait(stack, tmp_path, site.job("a"), site.job("b")) == (
        0,
        [("a", "succeeded", "accepted"), ("b", "succeeded", "accepted")],
    )
    assert len(site.accepted()) == 2


def test_wait_does_not_credit_a_message_with_other_contents_success(stack, tmp_path):
    site, other = stack.rig.site, {"name": "Grace"}
    site.inject("post", Refuse(), job_id="replaced")
    site.inject("post", Refuse(), job_id="corrected")
    for job in (site.job("conflict"), site.job("replaced"), site.job("replaced", fields=other), site.job("corrected")):
        stack.rig.deliver(job)
    jobs = (site.job("conflict", fields=other), site.job("replaced"), site.job("corrected", fields=other))
    assert send_and_wait(stack, tmp_path, *jobs) == (
        1,
        [
            ("conflict", "failed", "conflict"),
            ("replaced", "failed", "replaced"),
            ("corrected", "succeeded", "accepted"),
        ],
    )


def test_wait_ends_when_the_pipeline_is_paused(stack, tmp_path):
    assert command("pause", *stack.flags).exit_code == 0
    result = command("send", write_jobs(tmp_path, stack.rig.site.job("a")), *stack.flags, "--wait")
    assert (result.exit_code, words(result.stdout)[1]) == (3, "1 waiting deferred a")
    assert "paused by an operator" in result.stderr


def test_wait_ends_when_a_message_left_the_queue_unrecorded(stack, tmp_path, monkeypatch):
    monkeypatch.setattr(StackDestination, "patience", 0)
    stack.before_invoke = lambda event: stack.take_messages()
    result = command("send", write_jobs(tmp_path, stack.rig.site.job()), *stack.flags, "--wait")
    assert result.exit_code == 1
    assert "no worker recorded 1 job" in result.stderr


@pytest.mark.parametrize(("patience", "status"), [(60, 0), (0, 1)])
def test_wait_rides_out_a_short_failure_and_reports_a_long_one(stack, tmp_path, monkeypatch, patience, status):
    def fail_the_first_look(event):
        stack.work()
        stack.reply_instead = (500, {}, {}) if sum(bool(one.get("message_ids")) for one in stack.events) == 1 else None

    monkeypatch.setattr(StackDestination, "patience", patience)
    stack.before_invoke = fail_the_first_look
    result = command("send", write_jobs(tmp_path, stack.rig.site.job()), *stack.flags, "--wait")
    assert (result.exit_code, "the jobs go on" in result.stderr) == (status, bool(status))


def test_a_dry_run_uses_the_deployed_targets_and_sends_nothing(stack, tmp_path):
    result = command("send", write_jobs(tmp_path, stack.rig.site.job(fields={"nme": "A"})), *stack.flags, "--dry-run")
    assert (result.exit_code, stack.take_messages(), stack.rig.provider.requests()) == (1, [], [])
    assert 'the form has no field "nme"' in result.stdout


def test_jobs_are_read_and_steered_through_the_admin_function(stack):
    rig = stack.rig
    rig.site.inject("post", Reset(after=True))
    rig.deliver(rig.site.job("doubtful"))
    command("pause", *stack.flags)
    rig.deliver(rig.site.job("held"))
    stack.sqs.send_message(QueueUrl=stack.dead_letters, MessageBody="dead")
    status = words(command("status", *stack.flags).stdout)
    assert {"all 1 0 0 0 0 1 0 0 of 5", "Dead letters about 1"} <= set(status)
    assert "state unknown" in words(command("show", "doubtful", *stack.flags).stdout)
    too_late = command("cancel", "doubtful", *stack.flags)
    assert (too_late.exit_code, too_late.stderr.endswith("Resolve it instead.\n")) == (2, True)
    command("resolve", "doubtful", "--posted", *stack.flags)
    command("cancel", "--target", "site", *stack.flags)
    assert command("resume", *stack.flags).stdout == "Resumed. Lifted: pause.\n"
    assert [job["state"] for job in json_lines(command("results", "--json", *stack.flags))] == [
        "succeeded",
        "cancelled",
    ]


def test_set_key_stores_the_key_and_starts_the_waiting_jobs(rig, monkeypatch):
    stack = EmulatedStack(rig, monkeypatch, has_key=False)
    rig.deliver(rig.site.job("a"))
    assert command("set-key", *stack.flags, input=f"KEY={rig.key}\n").exit_code == 2
    assert command("doctor", *stack.flags).exit_code == 1
    result = command("set-key", *stack.flags, input=f"\ufeff{rig.key}\r\n")
    rig.deliver(rig.wakes.pop())
    assert (result.exit_code, rig.key in result.output, rig.job("a").state) == (0, False, "succeeded")


@pytest.mark.parametrize(
    ("account", "level"),
    [((200, {"AccountLimit": {"UnreservedConcurrentExecutions": 10}}, {}), "problem"), (DENIED, "warning")],
)
def test_doctor_weighs_the_lambda_quota_against_the_plan(make_rig, monkeypatch, account, level):
    stack = EmulatedStack(make_rig(simulate={"threads": 15}, aws={"reserve_concurrency": False}), monkeypatch)
    stack.account_settings = account
    [answer] = json_lines(command("doctor", *stack.flags, "--json"))
    assert [one["level"] for one in answer["findings"] if one["subject"] == "Lambda quota"] == [level]


def test_a_lost_answer_to_check_buys_no_second_solve(stack):
    stack.reply_instead = (500, {}, {})
    result = command("check", f"{stack.rig.site.url}/turnstile", "--solve", *stack.flags)
    assert (result.exit_code, len(stack.rig.provider.tasks())) == (2, 1)


def test_each_mistake_about_aws_is_named(stack, monkeypatch):
    def refusal(*flags):
        result = command("status", *flags)
        assert result.exit_code == 2
        return result.stderr

    create_stack("Another", {"Bucket": "x"})
    assert "No stack is named Absent in us-east-1" in refusal("--stack", "Absent")
    assert "in eu-west-1" in refusal(*stack.flags, "--region", "eu-west-1")
    assert "has no output AdminFunction" in refusal("--stack", "Another")
    assert "(nobody) could not be found" in refusal(*stack.flags, "--profile", "nobody")
    stack.reply_instead = DENIED
    assert "Ask for that permission" in refusal(*stack.flags)
    stack.reply_instead = (200, {"errorType": "Sandbox.Timedout"}, {"X-Amz-Function-Error": "Unhandled"})
    assert "failed with Sandbox.Timedout" in refusal(*stack.flags)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "No AWS credentials" in refusal(*stack.flags)
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert "No AWS region" in refusal(*stack.flags)


def test_the_how_tos_commands_for_aws_work_as_written(rig, monkeypatch, tmp_path):
    stack = EmulatedStack(rig, monkeypatch, has_key=False)
    stack.work_after_the_first_look()
    monkeypatch.chdir(tmp_path)
    follow_how_to(rig, rows=3, on_stack=stack.name)
    receipts = {post.job_id: rig.site.reference(post.job_id) for post in rig.site.accepted()}
    assert {job_id: cells[2] for job_id, cells in results_in("results.xlsx").items()} == receipts
    assert len(rig.site.accepted()) == 3


def test_limit_sends_only_what_has_not_ended(stack, tmp_path):
    jobs = [stack.rig.site.job(name) for name in "abc"]
    stack.rig.deliver(jobs[0])
    result = command("send", write_jobs(tmp_path, *jobs), "--limit", "1", *stack.flags)
    assert [json.loads(message["Body"])["job_id"] for message in stack.take_messages()] == ["b"]
    assert (result.exit_code, "Past --limit: 1 job." in result.stderr) == (0, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_waiting_still_writes_the_results(stack, tmp_path, number):
    stack.before_invoke = lambda event: event["action"] == "find_stoppages" and os.kill(os.getpid(), number)
    (tmp_path / "jobs.csv").write_text(f"job_id,pageurl\na,{stack.rig.site.url}/turnstile\n")
    assert command("send", tmp_path / "jobs.csv", "--out", tmp_path / "out.csv", *stack.flags).exit_code == 130
    assert (tmp_path / "out.csv").read_text("utf-8-sig").endswith(",waiting,deferred,,,\n")


def test_wait_ends_when_the_jobs_that_are_left_are_held(stack, tmp_path):
    stack.rig.site.robots = "User-agent: captcha-pipeline\nDisallow: /\n"
    stack.before_invoke = lambda event: stack.work()
    result = command("send", write_jobs(tmp_path, stack.rig.site.job("a")), *stack.flags, "--wait")
    assert (result.exit_code, words(result.stdout)[1]) == (3, "1 waiting target_held a")
    assert "site is held: " in result.stderr
    assert f"captcha-pipeline resume --target site --stack {stack.name}" in result.stderr
