"""A person's decision applies to the post that they saw, is recorded, and can be corrected."""

import os
import pty
import subprocess
import sys

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store import decision_log
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_testing.simulators import Code, Status
from tests.cli.terminal import command
from tests.promises.boundaries import cut_connection

DAY = 86_400


def make_unknown(stage, job_id="a", fault=None):
    stage.site.inject("post", fault or Status(502))
    stage.run(job_id)


def make_failed(stage, job_id="a"):
    stage.provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"))
    stage.run(job_id)


def decided(stage, job_id="a"):
    return stage.pipeline.store.run(Deadline.after(10), decision_log.of_job, job_id)


def cli(stage, *arguments, **options):
    return command(*arguments, "--database-url", stage.rig.conninfo, **options)


def test_posted_by_mistake_is_taken_back_and_the_job_is_then_filed_once(stage):
    make_unknown(stage)
    assert cli(stage, "resolve", "a", "--posted", "--receipt", "F-1", "--note", "In their list").exit_code == 0
    assert cli(stage, "resolve", "a", "--not-posted", "--note", "That was F-1 of last year").exit_code == 0
    stage.finish()
    assert (stage.state(), stage.rig.results(), stage.dead_letters()) == ("failed", [], ["a"])
    stage.queue.redrive()
    stage.finish()
    assert (stage.state(), len(stage.site.accepted())) == ("succeeded", 1)
    first, second = decided(stage)
    assert (first["decision"], first["note"], first["receipt"]) == ("posted", "In their list", "F-1")
    assert (second["decision"], second["replaced_receipt"], "@" in second["decided_by"]) == ("not_posted", "F-1", True)
    ends = [event["state"] for event in stage.rig.operate("events")["events"]]
    assert ends == ["unknown", "succeeded", "failed", "succeeded"]


def test_it_can_be_taken_back_after_its_values_are_gone(stage):
    make_unknown(stage)
    stage.rig.operate("resolve", job_id="a", decision="posted")
    stage.pass_time(15 * DAY)
    stage.pipeline.sweep()
    assert stage.rig.sql("SELECT * FROM captcha_bodies") == []
    stage.rig.operate("resolve", job_id="a", decision="not_posted")
    assert "no longer kept" in stage.rig.operate("retry", job_ids=["a"])["refused"][0]["detail"]
    stage.run("a")
    assert (stage.state(), len(stage.site.accepted())) == ("succeeded", 1)


@pytest.mark.parametrize("mistake", ["retry", "not_posted"])
def test_posted_takes_back_a_decision_that_has_not_led_to_a_post(stage, mistake):
    make_unknown(stage, fault=Status(502, after=True))
    stage.rig.operate("resolve", job_id="a", decision=mistake)
    stage.rig.operate("resolve", job_id="a", decision="posted")
    stage.finish()
    assert (stage.state(), len(stage.site.posts())) == ("succeeded", 1)


def test_the_sites_own_confirmation_cannot_be_taken_back_but_gets_a_receipt(make_stage):
    stage = make_stage(target={"receipt": None})
    stage.run("a")
    make_unknown(stage, "b")
    with pytest.raises(Refused, match="on the site's own word"):
        stage.rig.operate("resolve", job_id="a", decision="not_posted")
    assert cli(stage, "resolve", "a", "--receipt", "F-9").stdout == "a now has that receipt.\n"
    assert "only a filed job has a receipt" in cli(stage, "resolve", "b", "--receipt", "F-9").stderr
    assert [(row.job_id, row.receipt, row.reason) for row in stage.rig.results()] == [("a", "F-9", "accepted")]


def test_a_decision_about_an_earlier_post_is_refused(stage):
    make_unknown(stage)
    seen = stage.rig.operate("show", job_id="a")["job"]["changed_at"]
    stage.site.inject("post", Status(502, after=True))
    assert cli(stage, "resolve", "a", "--retry", "--seen", seen).exit_code == 0
    stage.pipeline.sweep()
    stage.drain()
    late = cli(stage, "resolve", "a", "--retry", "--seen", seen)
    stage.finish()
    assert (late.exit_code, "has changed since you looked" in late.stderr) == (2, True)
    assert (stage.state(), len(stage.site.accepted())) == ("unknown", 1)


def test_a_decision_whose_commit_was_not_acknowledged_is_made_once(stage, monkeypatch):
    make_failed(stage)
    cut = cut_connection(monkeypatch, "committed", only="retry_failed")
    assert stage.rig.operate("retry", job_ids=["a"]) == {"retried": ["a"], "refused": []}
    assert (cut, len(decided(stage))) == (["retry_failed"], 1)


@pytest.mark.parametrize(("answer", "state"), [("y", "succeeded"), ("", "unknown")])
def test_at_a_terminal_it_shows_the_sites_words_and_asks(stage, answer, state):
    make_unknown(stage, fault=Status(200, "<h1>Saved as a draft</h1>"))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    arguments = ["-m", "captcha_pipeline_cli", "resolve", "a", "--posted", "--database-url", stage.rig.conninfo]
    result = subprocess.run([sys.executable, *arguments], stdin=terminal, capture_output=True, text=True, timeout=60)
    for end in (keyboard, terminal):
        os.close(end)
    assert "The site said: Saved as a draft\nCount this job as filed?" in result.stderr
    assert (stage.state(), result.returncode) == (state, int(not answer))


def test_a_failed_job_is_retried_long_after_its_message_has_expired(stage):
    make_failed(stage)
    make_unknown(stage, "b")
    stage.queue.dead_letters.clear()
    stage.pass_time(80 * DAY)
    stage.pipeline.sweep()
    result = cli(stage, "retry", "a", "b", "c")
    assert (result.exit_code, result.stdout.startswith("1 job will be tried again")) == (1, True)
    assert ["b is unknown" in result.stderr, "no job has the id c" in result.stderr] == [True, True]
    stage.rig.operate("pause")
    stage.pass_time(80 * DAY)  # its values are now kept for as long as it waits
    stage.pipeline.sweep()
    stage.rig.operate("resume")
    stage.finish()
    assert (stage.state(), len(stage.site.accepted("a"))) == ("succeeded", 1)


@pytest.mark.parametrize("when", ["before it runs", "after it has run"])
def test_a_redrive_of_a_retried_job_files_it_once(stage, when):
    make_failed(stage)
    stage.rig.operate("retry", job_ids=["a"])
    if when == "after it has run":
        stage.finish()
    assert stage.queue.redrive() == 1
    stage.finish()
    assert (stage.state(), len(stage.site.posts()), stage.dead_letters()) == ("succeeded", 1, [])


def test_a_retried_job_that_fails_again_has_a_dead_letter_again(stage):
    stage.run(stage.site.job("a", pageurl="https://undeclared.example.test/form", submit_url=None))
    stage.queue.dead_letters.clear()
    stage.rig.operate("retry", job_ids=["a"])
    stage.finish()
    assert (stage.history()[-1], stage.dead_letters()) == (("failed", "undeclared_target"), ["a"])


def test_cancel_takes_many_ids_and_names_those_that_it_cannot(stage):
    stage.run("filed")
    make_failed(stage, "failed")
    stage.rig.operate("pause")
    stage.send("waiting")
    stage.drain()
    result = cli(stage, "cancel", "filed", "failed", "--from", "-", input="waiting\n")
    assert (result.exit_code, result.stdout, "filed is succeeded" in result.stderr) == (1, "Cancelled 2 jobs.\n", True)
    stage.rig.operate("resume")
    stage.queue.redrive()
    stage.finish()
    assert [post.job_id for post in stage.site.posts()] == ["filed"]


def test_status_counts_each_success_once_through_corrections_and_sweeps(stage):
    def succeeded():
        return stage.rig.operate("status")["states"].get("succeeded", 0)

    make_unknown(stage)
    stage.send("b", "c")
    stage.drain()
    stage.rig.operate("resolve", job_id="a", decision="posted")
    counts = [succeeded()]
    stage.pipeline.sweep()
    stage.rig.operate("resolve", job_id="a", decision="not_posted")
    counts.append(succeeded())
    stage.pipeline.sweep()
    assert ([*counts, succeeded()], stage.rig.sql("SELECT jobs FROM captcha_successes")) == ([3, 2, 2], [(2,)])
