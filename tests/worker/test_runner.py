"""When `run`'s runner stops, and what it starts."""

from functools import partial

import pytest

from captcha_pipeline.config import Settings
from captcha_pipeline_client.batches.runner import Runner
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_testing.simulators import Reset, Status
from tests.cli.terminal import write_jobs
from tests.portals.portal import PASSWORD, PASSWORD_ENV, SimulatedPortal


@pytest.fixture
def rig(make_rig):
    rig = make_rig(simulate={"threads": 2}, breakers={"target_misses": 2, "target_failures": 1, "max_doublings": 1})
    rig.table["targets"]["other"] = rig.site.target(paths=["/other/"])
    return rig


@pytest.fixture
def run(rig, tmp_path):
    """Twelve jobs for the target `site`, and then two for `other`."""
    others = [
        rig.site.job(name, pageurl=f"{rig.site.url}/other/recaptcha_v2?job={name}", submit_url=None) for name in "yz"
    ]
    return partial(run_file, rig, write_jobs(tmp_path, *(rig.site.job() for _ in range(12)), *others))


def run_file(rig, path, **options):
    with JobFile(path) as jobs:
        settings, database = Settings.model_validate(rig.table), rig.pipeline.store.database
        runner = Runner(jobs, settings, database, rig.key, retry_failed=False, **options)
        runner.run()
    return runner


def posted(rig):
    return sorted(post.job_id for post in rig.site.posts())


def test_it_finishes_the_other_targets_beside_a_hold_which_the_next_run_lifts(rig, run):
    rule = rig.table["targets"]["site"]["success"]
    rule["text"] = "Thank yuo"
    runner = run()
    assert (list(runner.held), runner.unreachable) == (["site"], {})
    assert [result.job_id for result in rig.results()] == ["y", "z"]
    assert len(before := posted(rig)) <= 2 + 2 + 5  # the other target's, target_misses, and one for each handler

    rule["text"] = "Thank you"
    assert run(limit=1).held == {}
    assert len(posted(rig)) == len(before) + 1
    run()
    assert len(posted(rig)) == len(set(posted(rig))) == 14


def test_it_stops_waiting_for_a_site_that_stays_down_and_the_next_run_tries_again(rig, run):
    outage = rig.site.inject("page", Status(502), times=None, path="/recaptcha_v2")
    runner = run()
    assert (runner.held, list(runner.unreachable), posted(rig)) == ({}, ["site"], ["y", "z"])
    assert "502" in runner.unreachable["site"]

    rig.site.clear(outage)
    assert run().unreachable == {}
    assert len(rig.results()) == len(rig.site.posts()) == 14


def test_it_looks_unknown_jobs_up_even_when_it_has_none_to_run(rig, tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_ENV, PASSWORD)
    portal = rig.exits.enter_context(SimulatedPortal(rig.provider, steps=1))
    portal.inject("post", Reset(after=True))
    path = write_jobs(tmp_path, portal.job("a"))
    for target, state in [(portal.target(), "unknown"), (portal.target(lookup=portal.lookup()), "succeeded")]:
        rig.table["targets"] = {"portal": target}
        run_file(rig, path)
        assert rig.job("a").state == state
    assert len(portal.posts()) == 1
