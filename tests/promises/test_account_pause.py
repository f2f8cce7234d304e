"""An account error pauses the pipeline, and a full plan does not."""

import pytest

from captcha_pipeline_testing.simulators import Code


def test_a_wrong_key_pauses_after_at_most_one_call_a_thread_and_loses_nothing(make_stage, in_background):
    stage = make_stage(simulate={"threads": 3})
    job_ids = list("abcdefgh")
    stage.provider.key = "0" * 32
    hold = stage.provider.hold("submit", times=None)  # the worst case: each thread calls before any is answered
    stage.send(*job_ids)
    calls = [in_background(stage.invoke, stage.queue.receive()) for _ in range(6)]
    hold.wait(3)
    hold.release()
    for call in calls:
        call.result()
    for _ in range(3):
        stage.drain()
        stage.pass_time(3600)
        stage.pipeline.sweep()
    assert stage.rig.operate("status")["paused"]
    assert (len(stage.provider.requests()), stage.queue.messages, stage.dead_letters()) == (3, {}, [])

    stage.provider.key = stage.rig.key
    stage.rig.operate("resume")
    stage.finish()
    assert sorted(post.job_id for post in stage.site.accepted()) == job_ids
    assert [(result.job_id, result.attempts) for result in stage.rig.results()] == [(job_id, 1) for job_id in job_ids]


@pytest.mark.parametrize("held", [(2, 1), (1, 2)], ids=["frees up between the reads", "free for the first read only"])
def test_zero_balance_with_a_thread_that_is_free_at_one_of_the_two_reads_does_not_pause(make_stage, held):
    stage = make_stage(simulate={"threads": 2, "when_full": "ERROR_ZERO_BALANCE"})
    stage.provider.occupy(2)
    threads_held = iter(held)
    stage.provider.inject("threadsinfo", lambda _: stage.provider.occupy(next(threads_held)))
    stage.send("a")
    stage.invoke()
    assert (stage.history()[-1], stage.rig.operate("status")["paused"]) == (("waiting", "provider_busy"), False)
    stage.provider.occupy(0)
    stage.finish()
    assert (stage.state(), stage.rig.job("a").attempts, stage.seen()) == ("succeeded", 1, (1, 1))


def test_zero_balance_with_threads_free_at_both_reads_pauses(stage):
    stage.provider.inject("submit", Code("ERROR_ZERO_BALANCE"), times=None)
    stage.send("a", "b")
    stage.drain()
    assert stage.rig.operate("status")["paused"]
    assert [request.endpoint for request in stage.provider.requests()] == ["submit", "threadsinfo", "threadsinfo"]
    assert stage.dead_letters() == []
