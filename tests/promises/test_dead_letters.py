"""A failed job's message reaches the DLQ by the redrive policy, and the DLQ is always safe to redrive."""

import pytest

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline_testing.simulators import Code, Refuse, Reset, Status

BAD_SITEKEY = Code("ERROR_WRONG_GOOGLEKEY")


def park_and_wake(stage, job_id="a"):
    stage.rig.operate("pause")
    stage.send(job_id)
    stage.drain()
    stage.rig.operate("resume")


def use_up_receives(stage, count):
    """As when Lambda is throttled, or a worker dies before it reaches Postgres."""
    for _ in range(count):
        assert stage.queue.receive()
        stage.outlast_leases()


def test_a_permanent_failure_reaches_the_dlq_at_once_with_no_further_solve(stage):
    stage.provider.inject("submit", BAD_SITEKEY)
    stage.send("a")
    stage.drain()
    assert [(message.id, message.receives) for message in stage.queue.dead_letters] == [("message-1", MAX_RECEIVES)]
    stage.finish()
    assert (stage.state(), stage.dead_letters(), stage.rig.wakes) == ("failed", ["a"], [])
    assert len(stage.provider.submits()) == len(stage.site.requests()) == 1


@pytest.mark.parametrize("by_wake", [False, True], ids=["the producer's message", "a wake"])
def test_a_redriven_job_runs_again_with_fresh_attempts(stage, by_wake):
    stage.site.inject("post", Refuse(), times=8)
    park_and_wake(stage) if by_wake else stage.send("a")
    for attempts in (3, 6):
        stage.finish()
        assert (stage.state(), stage.seen(), stage.dead_letters()) == ("failed", (attempts, attempts), ["a"])
        stage.queue.redrive()
    stage.finish()
    assert (stage.state(), len(stage.site.accepted()), stage.dead_letters()) == ("succeeded", 1, [])


@pytest.mark.parametrize(("fault", "state"), [(None, "succeeded"), (Reset(after=True), "unknown")])
def test_redriving_a_job_that_has_since_been_posted_posts_nothing(stage, fault, state):
    stage.provider.inject("submit", BAD_SITEKEY)
    stage.run("a")
    stage.site.inject("post", lambda _: fault)
    stage.run("a")
    assert stage.queue.redrive() == 1
    stage.finish()
    assert (stage.state(), stage.seen(), stage.dead_letters()) == (state, (1, 1), [])


def test_redriving_a_cancelled_job_posts_nothing(stage):
    stage.provider.inject("submit", BAD_SITEKEY)
    stage.run("a")
    stage.rig.operate("cancel", job_id="a")
    assert stage.queue.redrive() == 1
    stage.finish()
    assert (stage.state(), stage.seen()) == ("cancelled", (0, 0))


@pytest.mark.parametrize("by_wake", [False, True], ids=["the producer's message", "a wake"])
def test_replaced_content_never_runs_again_even_if_its_correction_failed_too(stage, by_wake):
    stage.provider.inject("submit", BAD_SITEKEY, times=2)
    park_and_wake(stage) if by_wake else stage.send("a")
    stage.finish()
    stage.run(stage.site.job("a", fields={"name": "Corrected"}))
    assert stage.queue.redrive() == 2
    stage.finish()
    assert [post.value("name") for post in stage.site.posts()] == ["Corrected"]
    assert stage.dead_letters() == []


def test_other_content_under_a_posted_id_is_a_conflict_however_often_it_is_redriven(stage):
    stage.run("a", stage.site.job("a", fields={"name": "Someone else"}))
    assert stage.queue.redrive() == 1
    stage.finish()
    assert [post.value("name") for post in stage.site.posts()] == ["Ada Lovelace"]
    assert [row["reason"] for row in stage.rig.operate("show", job_id="a")["rejections"]] == ["conflict"] * 2
    assert stage.dead_letters() == ["a"]


def test_a_retry_on_the_last_receive_waits_in_postgres_instead_of_the_dlq(stage):
    stage.site.inject("page", Status(500))
    stage.send("a")
    use_up_receives(stage, MAX_RECEIVES - 1)
    stage.invoke()
    stage.pipeline.sweep()
    assert (stage.state(), stage.queue.messages) == ("waiting", {})
    stage.finish()
    assert (stage.state(), stage.seen(), stage.dead_letters()) == ("succeeded", (1, 1), [])


def test_a_job_that_fails_with_no_message_left_is_sent_one_for_the_dlq(make_stage):
    stage = make_stage(provider={"max_attempts": 1})
    stage.send("a")
    worker = stage.start_worker(("claim", "committed"))
    worker.kill()
    stage.queue.delete("message-1")
    stage.finish()
    assert (stage.history()[-1], stage.dead_letters(), stage.seen()) == (("failed", "worker_lost"), ["a"], (0, 0))
    stage.queue.redrive()
    stage.finish()
    assert (stage.state(), stage.seen()) == ("succeeded", (1, 1))


def test_a_late_copy_of_a_deleted_message_does_not_pass_for_the_dead_letter(make_stage):
    stage = make_stage(provider={"max_attempts": 1})
    stage.rig.operate("pause")
    stage.send("a")
    late_copy = stage.queue.receive()
    stage.invoke(late_copy)  # parks the job, and deletes the message
    stage.rig.operate("resume")
    stage.start_worker(("claim", "committed")).kill()
    stage.outlast_leases()
    stage.invoke(late_copy)
    stage.finish()
    assert (stage.state(), stage.dead_letters()) == ("failed", ["a"])


def test_a_lost_wake_strands_nothing(stage):
    park_and_wake(stage)
    stage.queue.messages.clear()
    stage.finish()
    assert (stage.state(), stage.rig.job("a").attempts, stage.seen()) == ("succeeded", 1, (1, 1))
    assert len(set(stage.rig.wakes)) == len(stage.rig.wakes) == 2


def test_a_wake_whose_sending_seemed_to_fail_is_not_sent_again_in_the_same_generation(stage, monkeypatch):
    send_wakes = stage.rig.send_wakes

    def send_and_lose_the_reply(bodies):
        send_wakes(bodies)
        raise TimeoutError

    stage.provider.inject("submit", BAD_SITEKEY)
    with monkeypatch.context() as patch:
        patch.setattr(stage.rig, "send_wakes", send_and_lose_the_reply)
        park_and_wake(stage)
    stage.finish()
    assert len(set(stage.rig.wakes)) == len(stage.rig.wakes) > 1
    assert (len(stage.provider.submits()), stage.dead_letters()) == (1, ["a"])
