"""A real worker process gets SIGSTOP, outlasts its lease, and is continued."""

import pytest

from captcha_pipeline_testing.simulators import Refuse

# A frozen process's clock runs on. Where it does not, as in a suspended machine, the fence alone must hold.
either_clock = pytest.mark.parametrize("clock_skips", [51, 0], ids=["clock ran", "clock stood"])


def freeze_at(stage, boundary, clock_skips=0):
    stage.send("a")
    worker = stage.start_worker(boundary, clock_skips)
    worker.freeze()
    worker.tell("go on")  # read only after the thaw
    return worker


def thaw(worker):
    worker.thaw()
    assert worker.wait() == "returned"


@either_clock
@pytest.mark.parametrize("step", ["begin_submit", "record_task", "begin_post"])
def test_a_thawed_worker_neither_posts_nor_overwrites_its_successors_result(stage, step, clock_skips):
    worker = freeze_at(stage, (step, "before"), clock_skips)
    stage.finish()
    before = stage.rig.job("a"), stage.history(), stage.rig.results(), stage.seen()
    thaw(worker)
    assert (stage.rig.job("a"), stage.history(), stage.rig.results(), stage.seen()) == before
    assert (stage.state(), len(stage.site.posts())) == ("succeeded", 1)


def test_a_thawed_worker_does_not_post_under_its_successors_lease(stage):
    worker = freeze_at(stage, ("begin_post", "before"))
    stage.outlast_leases()
    successor = stage.start_worker(("begin_post", "committed"))
    thaw(worker)
    assert (stage.state(), stage.site.posts()) == ("posting", [])
    successor.tell("go on")
    assert successor.wait() == "returned"
    assert (stage.state(), stage.seen()) == ("succeeded", (2, 1))


def test_a_thawed_worker_does_not_post_even_if_nobody_noticed_its_lease_end(stage):
    worker = freeze_at(stage, ("begin_post", "before"))
    stage.outlast_leases()
    thaw(worker)
    assert stage.site.posts() == []
    stage.finish()
    assert (stage.state(), stage.seen()) == ("succeeded", (2, 1))


def test_a_worker_frozen_between_the_posting_commit_and_the_post_does_not_post_late(stage):
    worker = freeze_at(stage, ("begin_post", "committed"), clock_skips=51)
    stage.finish()
    thaw(worker)
    assert (stage.state(), stage.site.posts()) == ("unknown", [])


def test_the_worker_that_posted_may_turn_unknown_into_succeeded(stage):
    worker = freeze_at(stage, ("record_success", "before"), clock_skips=51)
    stage.finish()
    assert stage.state() == "unknown"
    thaw(worker)
    assert [result.receipt for result in stage.rig.results()] == [stage.site.reference("a")]
    assert (stage.state(), stage.seen()) == ("succeeded", (1, 1))


def test_a_late_refusal_does_not_overwrite_a_persons_decision(stage):
    stage.site.inject("post", Refuse())
    worker = freeze_at(stage, ("record_failure", "before"))
    stage.finish()
    stage.rig.operate("resolve", job_id="a", decision="retry")
    successor = stage.start_worker(("begin_post", "before"))
    before = stage.rig.job("a")
    thaw(worker)
    assert stage.rig.job("a") == before
    successor.tell("go on")
    assert successor.wait() == "returned"
    assert (stage.state(), len(stage.site.accepted())) == ("succeeded", 1)


def test_a_job_cancelled_during_its_solve_is_not_posted(stage):
    worker = freeze_at(stage, ("begin_post", "before"))
    stage.rig.operate("cancel", job_id="a")
    thaw(worker)
    stage.finish()
    assert (stage.state(), stage.site.posts()) == ("cancelled", [])


def test_a_worker_frozen_with_the_admission_lock_does_not_stop_the_others(stage):
    worker = freeze_at(stage, ("claim", "uncommitted"))
    assert stage.rig.sql(
        """SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
           WHERE locktype = 'advisory' AND granted AND datname = current_database()"""
    )
    stage.run("b")  # waits until Postgres ends the frozen session
    assert stage.state("b") == "succeeded"
    thaw(worker)
    assert sorted(post.job_id for post in stage.site.posts()) == ["a", "b"]
    assert len(stage.provider.tasks()) == 2
