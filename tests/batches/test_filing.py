"""The application layer, as the console uses it: plan, try one, file the rest, stop and go on."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings
from captcha_pipeline.operations.job_decisions import Resolve
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches import Choices, open_destination, plan, preview, start
from captcha_pipeline_client.sheets import JobFile, SheetMapping
from captcha_pipeline_hosts.local.shortlist import Shortlist
from captcha_pipeline_testing.simulators import KeepPending, Reset, Status
from tests.cli.terminal import write_jobs
from tests.portals.portal import PASSWORD, PASSWORD_ENV, SimulatedPortal


def sheet(office, rows):
    Path("jobs.csv").write_text("job_id,name\n" + "".join(f"r{number},n{number:02}\n" for number in range(rows)))
    return JobFile(Path("jobs.csv"), SheetMapping(pageurl=office.page))


@contextmanager
def destination_of(rig, **options):
    place = Place(database_url=rig.conninfo)
    with open_destination(place, Settings.model_validate(rig.table), key=rig.key, **options) as destination:
        yield destination


def run(rig, path, **choices):
    with JobFile(path) as jobs, destination_of(rig) as destination:
        filing = start(plan(jobs, destination, Choices(**choices)))
        assert filing.wait(60)
    return {(obstacle.cause, obstacle.target) for obstacle in filing.progress().obstacles}


def posted(rig):
    return sorted(post.job_id for post in rig.site.posts())


@pytest.mark.parametrize("how", ["run", "send"])
def test_one_row_is_tried_and_the_rest_are_stopped_and_go_on(make_office, how):
    office = make_office(how, simulate={"threads": 1})
    rig, jobs = office.rig, sheet(office, 14)
    place = Place(stack=office.stack.name) if how == "send" else Place(database_url=rig.conninfo)
    with open_destination(place, None if how == "send" else rig.settings, standing=True) as destination:
        trial = plan(jobs, destination, Choices(limit=1))
        assert {"label": "Name", "name": "name", "value": "n00"} in preview(trial).sent
        assert start(trial, paced=True).wait(60)
        assert office.filed() == ["n00"]

        rig.provider.inject("submit", KeepPending())
        second_tab = plan(jobs, destination)
        filing = start(plan(jobs, destination), paced=True)
        rig.wait_for(lambda: len(rig.provider.tasks()) == 2)
        with pytest.raises(UserError, match="being filed already"):
            start(second_tab)
        filing.stop()
        rig.provider.finish()
        assert filing.wait(60)
        assert 1 <= filing.progress().ended == len(office.filed()) - 1 <= 8

        rest = plan(jobs, destination)
        assert rest.counts["filed"] == len(office.filed())
        filing = start(rest, paced=True)
        assert filing.wait(60)
    assert (filing.has_filed_all(), office.filed()) == (True, [f"n{number:02}" for number in range(14)])


def test_a_plan_that_another_batch_has_overtaken_repeats_nothing(make_office):
    office = make_office("run")
    Path("other.csv").write_text("job_id,name\nother,n00\n")
    with destination_of(office.rig) as destination:
        stale = plan(JobFile(Path("other.csv"), SheetMapping(pageurl=office.page)), destination)
        assert start(plan(sheet(office, 1), destination)).wait(60)
        with pytest.raises(UserError, match="job other has the same content as job r0"):
            start(stale)
    assert office.filed() == ["n00"]


def test_a_standing_host_runs_retried_jobs_but_no_stopped_batch_and_shares_its_folder(make_office):
    office = make_office("default")
    office.rig.site.inject("post", Reset(), job_id="lost")
    with open_destination(Place(), office.rig.settings, standing=True) as destination:
        assert office.file("job_id,name\nlost,Al\n", out=None).exit_code == 1
        office.leave_waiting("job_id,name\nleft,Bo\n")
        destination.backend.perform(Resolve(job_id="lost", decision="retry"))
        office.rig.wait_for(office.filed)
    assert office.filed() == ["Al"]


@pytest.fixture
def two_targets(make_rig, tmp_path):
    """Twelve jobs for the target `site`, and then two for `other`."""
    rig = make_rig(simulate={"threads": 2}, breakers={"target_misses": 2, "target_failures": 1, "max_doublings": 1})
    rig.table["targets"]["other"] = rig.site.target(paths=["/other/"])
    others = [
        rig.site.job(name, pageurl=f"{rig.site.url}/other/recaptcha_v2?job={name}", submit_url=None) for name in "yz"
    ]
    return rig, write_jobs(tmp_path, *(rig.site.job() for _ in range(12)), *others)


def test_the_other_targets_finish_beside_a_hold_which_the_next_run_lifts(two_targets):
    rig, path = two_targets
    rule = rig.table["targets"]["site"]["success"]
    rule["text"] = "Thank yuo"
    assert run(rig, path) == {("held", "site")}
    assert [result.job_id for result in rig.results()] == ["y", "z"]
    assert len(before := posted(rig)) <= 2 + 2 + 5  # the other target's, target_misses, and one for each handler

    rule["text"] = "Thank you"
    assert run(rig, path, limit=1) == set()
    assert len(posted(rig)) == len(before) + 1
    run(rig, path)
    assert len(posted(rig)) == len(set(posted(rig))) == 14


def test_a_site_that_stays_down_is_given_up_and_the_next_run_tries_again(two_targets):
    rig, path = two_targets
    outage = rig.site.inject("page", Status(502), times=None, path="/recaptcha_v2")
    assert (run(rig, path), posted(rig)) == ({("unreachable", "site")}, ["y", "z"])
    rig.site.clear(outage)
    assert run(rig, path) == set()
    assert len(rig.results()) == len(rig.site.posts()) == 14


def test_an_unknown_job_is_looked_up_before_the_filing_ends(rig, tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_ENV, PASSWORD)
    portal = rig.exits.enter_context(SimulatedPortal(rig.provider, steps=1))
    portal.inject("post", Reset(after=True))
    rig.table["targets"] = {"portal": portal.target(lookup=portal.lookup())}
    with destination_of(rig) as destination:
        filing = start(plan(JobFile(write_jobs(tmp_path, portal.job("a"))), destination))
        assert filing.wait(60)
    assert ([outcome.reason for outcome in filing.outcomes()], len(portal.posts())) == (["looked_up"], 1)


def test_a_shortlist_holds_each_lanes_next_jobs_and_those_that_may_come_back():
    shortlist = Shortlist(per_lane=2)
    for job_id in ("a1", "a2", "a3", "a4", "a5", "b1"):
        shortlist.add(job_id, lane=job_id[0])
    assert sorted(shortlist) == ["a1", "a2", "b1"]
    shortlist.started("a1")
    shortlist.ended("a4")  # cancelled, or run by another worker
    shortlist.ended("a2")
    assert sorted(shortlist) == ["a1", "a3", "a5", "b1"]


@pytest.mark.parametrize("how", ["run", "send"])
def test_of_two_processes_that_planned_renumbered_copies_only_one_files(make_office, how):
    office = make_office(how)
    rig, jobs = office.rig, sheet(office, 2)
    Path("copy.csv").write_text(Path("jobs.csv").read_text().replace("\nr", "\nx"))
    place = Place(stack=office.stack.name) if how == "send" else Place(database_url=rig.conninfo)
    settings = None if how == "send" else rig.settings
    with open_destination(place, settings) as one, open_destination(place, settings) as other:
        first, second = plan(jobs, one), plan(JobFile(Path("copy.csv"), jobs.mapping), other)
        assert start(first).wait(60)
        late = start(second)
        assert late.wait(60)
        assert "job x0 has the same content as job r0" in late.progress().error
        assert plan(jobs, one).stops == []
    assert office.filed() == ["n00", "n01"]
