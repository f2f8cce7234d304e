"""A real worker process gets SIGKILL at each boundary between steps."""

import pytest

from captcha_pipeline_testing.simulators import Refuse, Reset
from tests.promises.boundaries import watch_commits

# For a kill just before and just after each commit: the job's end, the tasks bought, and the posts that arrived.
AROUND_COMMITS = {
    "claim": [("succeeded", 1, 1), ("succeeded", 1, 1)],
    "begin_submit": [("succeeded", 1, 1), ("succeeded", 1, 1)],
    "record_task": [("succeeded", 2, 1), ("succeeded", 2, 1)],
    "begin_post": [("succeeded", 2, 1), ("unknown", 1, 0)],
    "record_success": [("unknown", 1, 1), ("succeeded", 1, 1)],
}


def kill(worker):
    worker.kill()
    assert worker.wait() == "died"


def test_the_table_names_every_commit_of_an_attempt(stage, monkeypatch):
    steps = []
    watch_commits(lambda step, moment, _: moment == "committed" and steps.append(step), monkeypatch.setattr)
    stage.send("a")
    stage.invoke()
    assert steps == list(AROUND_COMMITS)


@pytest.mark.parametrize(
    ("step", "moment", "expected"),
    [
        (step, moment, expected)
        for step, ends in AROUND_COMMITS.items()
        for moment, expected in zip(("uncommitted", "committed"), ends, strict=True)
    ],
)
def test_a_kill_around_any_commit_repeats_no_post_and_loses_no_job(stage, step, moment, expected):
    stage.send("a")
    kill(stage.start_worker((step, moment)))
    stage.finish()
    assert (stage.state(), *stage.seen()) == expected
    assert len(stage.rig.results()) == (stage.state() == "succeeded")
    assert stage.dead_letters() == []


@pytest.mark.parametrize(
    ("side", "endpoint", "work_is_done", "expected"),
    [
        ("site", "page", True, ("succeeded", 1, 1)),
        ("provider", "submit", False, ("succeeded", 1, 1)),
        ("provider", "submit", True, ("succeeded", 2, 1)),
        ("provider", "poll", True, ("succeeded", 2, 1)),
        ("site", "post", False, ("unknown", 1, 1)),
        ("site", "post", True, ("unknown", 1, 1)),
        ("site", "thanks", True, ("unknown", 1, 1)),
    ],
)
def test_a_kill_during_any_request_repeats_no_post_and_loses_no_job(make_stage, side, endpoint, work_is_done, expected):
    stage = make_stage(site={"redirect": True})
    hold = getattr(stage, side).hold(endpoint, after=work_is_done, then=Reset())
    stage.send("a")
    worker = stage.start_worker()
    hold.wait()
    kill(worker)
    hold.release()
    stage.finish(sweep_first=True)  # here the sweeper finds the lease expired; above, the message does
    assert (stage.state(), *stage.seen()) == expected


@pytest.mark.parametrize(
    ("moment", "expected"), [("uncommitted", ("unknown", 1, 1)), ("committed", ("succeeded", 2, 2))]
)
def test_a_refused_post_is_retried_only_if_the_refusal_was_recorded(stage, moment, expected):
    stage.site.inject("post", Refuse())
    stage.send("a")
    kill(stage.start_worker(("record_failure", moment)))
    stage.finish()
    assert (stage.state(), *stage.seen()) == expected


def test_a_kill_after_an_idempotent_target_accepted_is_followed_by_a_retry(make_stage):
    stage = make_stage(site={"idempotent": True})
    stage.send("a")
    kill(stage.start_worker(("record_success", "before")))
    stage.finish()
    assert [post.outcome for post in stage.site.posts("a")] == ["accepted", "duplicate"]
    assert stage.state() == "succeeded"


def test_a_kill_between_committing_a_wake_and_sending_it_strands_nothing(make_stage):
    stage = make_stage(simulate={"threads": 1})
    hold = stage.provider.hold("poll")
    stage.send("a", "b")
    worker = stage.start_worker(("begin_post", "committed"), wait=False)
    hold.wait()
    stage.invoke()
    hold.release()
    assert worker.wait() == "halted"
    assert (stage.rig.job("b").awaits, len(stage.queue.messages)) == ("wake", 1)
    kill(worker)
    stage.finish()
    assert ([post.job_id for post in stage.site.posts()], stage.rig.job("a").state) == (["b"], "unknown")


@pytest.mark.parametrize("sweep_first", [False, True])
def test_a_job_that_kills_every_worker_fails_into_the_dlq(stage, sweep_first):
    stage.send("a")
    for _ in range(3):
        kill(stage.start_worker(("claim", "committed")))
        stage.outlast_leases()
    stage.finish(sweep_first=sweep_first)
    assert (stage.history()[-1], stage.dead_letters(), stage.seen()) == (("failed", "worker_lost"), ["a"], (0, 0))
