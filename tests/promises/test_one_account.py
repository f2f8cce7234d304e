"""A target with `max_concurrent` has no more visitors than that among all workers, from first page to last reply."""

import json

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.failures import Wait
from captcha_pipeline.store.seats import seated
from captcha_pipeline_testing.simulators import Reset, SimulatedProvider
from tests.portals.conftest import make_portal, make_portal_rig, make_portal_stage  # noqa: F401
from tests.support.one_draft_portal import OneDraftPortal
from tests.support.rig import Rig


@pytest.fixture
def one_draft(migrated_conninfo):
    with SimulatedProvider() as provider, OneDraftPortal(provider) as portal:
        rig = Rig(migrated_conninfo, provider, portal, {})
        with rig.exits:
            yield rig


def under_way(stage, in_background, job_id, endpoint):
    """Returns a function that lets the job go on from that request, and waits for its end."""
    hold = stage.site.hold(endpoint, job_id=job_id)
    stage.send(job_id)
    invocation = in_background(stage.invoke, stage.queue.receive())
    hold.wait()
    return lambda: (hold.release(), invocation.result())


def test_a_portal_with_one_draft_files_each_job_once_with_its_own_values(one_draft):
    portal, job_ids = one_draft.site, [f"j{number:02}" for number in range(20)]
    rows = one_draft.run(*map(portal.job, job_ids))
    assert {(row.state, row.attempts) for row in rows} == {("succeeded", 1)}
    assert (sorted(filing.job_id for filing in portal.filings()), portal.wrong_filings()) == (job_ids, set())


@pytest.mark.parametrize("endpoint", ["page", "post"])
def test_the_next_job_waits_for_the_last_reply_and_is_then_woken(make_stage, in_background, endpoint):
    stage = make_stage(target={"max_concurrent": 1})
    go_on = under_way(stage, in_background, "a", endpoint)
    stage.send("b")
    stage.drain()
    assert (stage.history("b"), stage.site.requests(job_id="b")) == ([("waiting", "target_full")], [])
    go_on()
    stage.drain()
    assert [post.job_id for post in stage.site.accepted()] == ["a", "b"]


def test_a_cancelled_job_keeps_its_seat_until_its_worker_has_left_the_site(make_stage, in_background):
    stage = make_stage(target={"max_concurrent": 1})
    go_on = under_way(stage, in_background, "a", "page")
    stage.rig.operate("cancel", job_id="a")
    stage.send("b")
    stage.drain()
    assert stage.site.requests(job_id="b") == []
    go_on()
    stage.drain()
    assert [post.job_id for post in stage.site.posts()] == ["b"]


def test_the_seat_of_a_killed_worker_ends_with_its_lease(make_stage):
    stage = make_stage(target={"max_concurrent": 1})
    stage.send("a", "b")
    worker = stage.start_worker(("record_success", "before"))
    worker.kill()
    worker.wait()
    stage.drain()
    assert stage.state("b") == "waiting"
    stage.finish()
    assert (stage.state("a"), stage.state("b")) == ("unknown", "succeeded")


def test_full_targets_hide_no_other_from_a_worker_that_pulls(make_stage):
    stage = make_stage()
    names = ["a", "b", "c", "free"]
    stage.redeploy(targets={name: stage.site.target(paths=[f"/{name}/"], max_concurrent=1) for name in names})
    pipeline = stage.pipeline
    with (
        seated(pipeline.store, "a", Deadline.after(30)),
        seated(pipeline.store, "b", Deadline.after(30)),
        seated(pipeline.store, "c", Deadline.after(30)),
    ):
        for name in names:
            job = stage.site.job(name, pageurl=f"{stage.site.url}/{name}/recaptcha_v2", submit_url=None)
            pipeline.process(Delivery(name, json.dumps(job)), may_start=False)
        assert (pipeline.run_next(), pipeline.run_next()) == (True, False)
    assert [post.job_id for post in stage.site.accepted()] == ["free"]


def test_two_targets_with_one_account_share_its_seat(make_portal_stage):  # noqa: F811
    stage = make_portal_stage()
    stage.redeploy(targets={"site": stage.site.target(paths=["/file"]), "other": stage.site.target(paths=["/claim"])})
    with seated(stage.pipeline.store, "other", Deadline.after(30)):
        stage.send("a")
        stage.drain()
        assert (stage.history(), stage.site.requests()) == ([("waiting", "target_full")], [])
        with pytest.raises(Wait, match="using the account"), seated(stage.pipeline.store, "site", Deadline.after(0.2)):
            pass
    stage.drain()
    assert stage.state() == "succeeded"


def test_a_lookup_waits_for_the_job_at_the_site_and_goes_before_the_next(make_portal_stage, in_background):  # noqa: F811
    stage = make_portal_stage(portal={"steps": 1}, lookup=True, timing={"sweep_interval": 60})
    stage.site.inject("post", Reset(after=True), job_id="lost")
    stage.send("lost")
    stage.drain()
    go_on = under_way(stage, in_background, "a", "post")
    stage.send("b")
    stage.drain()
    before = stage.site.requests()
    stage.pipeline.sweep()
    assert stage.site.requests() == before
    go_on()
    stage.drain()
    assert stage.state("b") == "waiting"
    stage.pipeline.sweep()
    stage.drain()
    assert (stage.history("lost")[-1], stage.state("b")) == (("succeeded", "looked_up"), "succeeded")
