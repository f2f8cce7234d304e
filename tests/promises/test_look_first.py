"""A target's lookup is asked before the solve, and afterwards only a record that is new settles a job."""

import pytest

from captcha_pipeline_testing.simulators import Reset, Status
from tests.portals.conftest import make_portal, make_portal_rig, make_portal_stage  # noqa: F401

SAME = {"fields": {"reference": "ref-a"}}


@pytest.fixture
def stage(make_portal_stage):  # noqa: F811
    return make_portal_stage(portal={"steps": 1}, lookup=True)


def post_in_doubt(stage, job="a", *, filed):
    stage.site.inject("post", Status(502, after=filed))
    stage.send(job)
    stage.drain()


def resolve(stage, decision, job_id="a"):
    stage.rig.operate("resolve", job_id=job_id, decision=decision)


def test_a_record_that_is_there_already_is_not_bought_or_posted_again(stage):
    stage.run("a")
    stage.run(*(stage.site.job(f"again-{number}", **SAME) for number in range(6)))
    assert (stage.history("again-5")[-1], stage.seen()) == (("unknown", "already_there"), (1, 1))
    stage.run("b")  # nothing was spoilt, so the target is not held
    assert stage.state("b") == "succeeded"


def test_a_retry_of_such_a_job_posts_it_and_no_lookup_settles_that_post(stage):
    stage.run(stage.site.job("first", **SAME))
    stage.rig.sql("UPDATE captcha_jobs SET lookup_key = NULL")  # as if another database had filed it
    stage.run("a")
    stage.site.inject("post", Status(502))
    resolve(stage, "retry")
    stage.finish()
    assert (stage.history()[-1], stage.seen()) == (("unknown", "post_unconfirmed"), (2, 2))


def test_such_a_job_that_is_failed_and_redriven_is_still_not_posted(stage):
    stage.run(stage.site.job("first", **SAME), "a")
    resolve(stage, "not_posted")
    stage.finish()
    assert stage.queue.redrive() == 1
    stage.finish()
    assert (stage.history()[-1], stage.seen()) == (("unknown", "already_there"), (1, 1))


def test_if_the_first_look_fails_the_job_goes_ahead_and_no_lookup_settles_it(stage):
    stage.site.inject("lookup", Reset())
    post_in_doubt(stage, filed=True)
    stage.finish()
    assert (stage.state(), len(stage.site.requests("lookup")), stage.seen()) == ("unknown", 1, (1, 1))
    assert "no lookup can settle it" in stage.rig.operate("show", job_id="a")["lookup"]["finding"]


def test_a_first_look_that_is_asked_for_quiet_makes_the_job_wait(stage):
    stage.site.inject("lookup", Status(429, headers={"Retry-After": "600"}))
    stage.send("a")
    stage.drain()
    assert (stage.history()[-1], stage.rig.job("a").attempts, stage.seen()) == (("waiting", "target_busy"), 0, (0, 0))


def test_a_record_that_another_job_made_meanwhile_settles_nothing(stage):
    post_in_doubt(stage, filed=False)
    stage.send(stage.site.job("b", **SAME))
    stage.drain()
    stage.finish()
    assert (stage.state("a"), stage.state("b")) == ("unknown", "succeeded")
    assert "may not be this job's" in stage.rig.operate("show", job_id="a")["lookup"]["finding"]


@pytest.mark.parametrize("decision", ["retry", "not_posted"])
def test_a_finding_wins_over_a_decision_that_was_made_during_the_look(stage, in_background, decision):
    post_in_doubt(stage, filed=True)
    hold = stage.site.hold("lookup")
    sweep = in_background(stage.pipeline.sweep)
    hold.wait()
    resolve(stage, decision)
    hold.release()
    sweep.result()
    stage.finish()
    assert (stage.history()[-1], stage.seen()) == (("succeeded", "looked_up"), (1, 1))


def test_a_retry_looks_again_before_it_posts(stage):
    post_in_doubt(stage, filed=True)
    resolve(stage, "retry")
    stage.drain()
    assert (stage.history()[-1], stage.seen()) == (("succeeded", "looked_up"), (1, 1))


def test_a_hold_for_unknown_jobs_does_not_stop_their_lookups(stage):
    for number in range(5):
        post_in_doubt(stage, f"j{number}", filed=True)
    stage.send("next")
    stage.drain()
    assert stage.history("next") == [("waiting", "target_held")]
    stage.pipeline.sweep()
    assert [result.reason for result in stage.rig.results()] == ["looked_up"] * 5


def test_a_job_that_a_lookup_settled_can_be_corrected_and_is_not_settled_again(stage):
    post_in_doubt(stage, filed=True)
    stage.finish()
    resolve(stage, "not_posted")
    stage.finish()
    assert (stage.state(), stage.rig.results(), stage.dead_letters()) == ("failed", [], ["a"])
    stage.queue.redrive()
    stage.finish()
    assert (stage.history()[-1], stage.seen()) == (("unknown", "already_there"), (1, 1))
