"""However often a job arrives, it is solved once, posted once and has one row."""

import threading

import pytest

from captcha_pipeline_testing.simulators import Refuse


def assert_ran_once(stage):
    stage.finish()
    assert (stage.seen(), len(stage.rig.results()), stage.dead_letters()) == ((1, 1), 1, [])


def test_a_job_twice_in_one_batch_runs_once(stage):
    stage.send("a", "a")
    stage.invoke(stage.queue.receive(2))
    assert not stage.queue.messages
    assert_ran_once(stage)


@pytest.mark.parametrize("same_message", [True, False])
def test_a_job_at_several_workers_at_once_runs_once(stage, in_background, same_message):
    stage.send(*["a"] * (1 if same_message else 4))
    records = stage.queue.receive(4) * (4 if same_message else 1)
    hold, together = stage.site.hold("page", times=None), threading.Barrier(4)

    def invoke(record, pipeline):
        together.wait()
        stage.invoke([record], pipeline)

    calls = [in_background(invoke, record, stage.rig.new_pipeline()) for record in records]
    stage.site.wait_for(lambda: sum(call.done() for call in calls) == 3)
    hold.release()
    for call in calls:
        call.result()
    assert_ran_once(stage)


@pytest.mark.parametrize(("side", "endpoint"), [("provider", "poll"), ("site", "post")])
def test_a_duplicate_waits_for_the_lease_and_changes_nothing(stage, in_background, side, endpoint):
    hold = getattr(stage, side).hold(endpoint)
    stage.send("a", "a")
    first = in_background(stage.invoke)
    hold.wait()
    history = stage.history()
    stage.invoke()
    assert (stage.history(), len(stage.queue.messages), stage.queue.receive()) == (history, 2, [])
    hold.release()
    first.result()
    assert_ran_once(stage)


def test_a_job_that_arrives_again_after_it_succeeded_does_not_run_even_years_later(stage):
    stage.run("a")
    stage.queue.duplicate(stage.queue.deleted[0])
    stage.run("a")
    stage.pass_time(3 * 365 * 86_400)
    stage.pipeline.sweep()
    stage.send("a")
    assert_ran_once(stage)


def test_a_wake_that_arrives_twice_runs_once(stage):
    stage.rig.operate("pause")
    stage.send("a")
    stage.drain()
    stage.rig.operate("resume")
    stage.pipeline.sweep()
    assert len(stage.rig.wakes) == 1
    stage.queue.send(stage.rig.wakes)
    assert_ran_once(stage)


def test_duplicates_of_a_live_job_give_it_no_extra_attempts(stage):
    stage.site.inject("post", Refuse(), times=None)
    stage.run("a", "a", "a")
    assert (stage.seen(), stage.dead_letters()) == ((3, 3), ["a"])
