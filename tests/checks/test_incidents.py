import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline_functions.check_metrics import publish_checks
from captcha_pipeline_testing.simulators import Code, Refuse, Status
from tests.checks.watch import INTERVAL

ONE_FAILURE = {"failures_before_alarm": 1}


def staggered(make_watch):
    """`second` runs half an interval after `first`."""
    watch = make_watch({"first": {}})
    watch.work()
    watch.rig.pass_time(INTERVAL / 2)
    watch.declare({"first": {}, "second": {}})
    watch.work()
    return watch


def half_intervals(watch, count):
    for _ in range(count):
        watch.rig.pass_time(INTERVAL / 2)
        watch.work()


def test_a_notice_waits_for_a_check_that_is_failing_too(make_watch):
    watch = staggered(make_watch)
    watch.site.inject("page", Status(502), times=None)
    half_intervals(watch, 3)
    assert (watch.changes(), watch.webhook.received) == ([("first", "down")], [])
    half_intervals(watch, 1)
    assert watch.webhook.incidents() == ["opened site: first second"]


def test_a_notice_does_not_wait_for_a_check_that_passes(make_watch):
    watch = staggered(make_watch)
    watch.site.inject("page", Status(502), times=None, path=watch.path("first"))
    half_intervals(watch, 3)
    assert watch.webhook.incidents() == ["opened site: first"]


def test_a_notice_waits_less_than_an_interval_and_a_latecomer_adds_none(make_watch):
    watch = make_watch({"quick": ONE_FAILURE, "slow": {"every": "60s", "failures_before_alarm": 4}})
    watch.site.inject("page", Status(502), times=None)
    watch.work()
    assert watch.webhook.received == []
    watch.rig.pass_time(INTERVAL * 0.95)
    watch.pipeline.sweep()
    assert "opened site: quick" in watch.webhook.incidents()
    watch.intervals(4)
    watch.site.clear()
    watch.intervals()
    at_the_site = [notice for notice in watch.webhook.incidents() if "site" in notice]
    assert at_the_site == ["opened site: quick", "closed site: quick slow"]


def test_words_that_differ_in_a_number_are_one_cause_and_one_odd_run_is_none(make_watch):
    watch = make_watch({"contact": ONE_FAILURE})
    for words in ("Error 8f3a-1 at 12:01", "Error 77c0-2 at 12:11", "Something else", "Error 1b-3 at 12:31"):
        watch.site.inject("post", Status(200, f'<ul class="errorlist"><li>{words}</li></ul>'))
        watch.intervals()
    assert watch.webhook.incidents() == ["opened site: contact"]


def test_a_form_that_keeps_relapsing_stays_in_its_third_incident_until_it_is_steady(make_watch):
    opened, closed = "opened site: contact", "closed site: contact"
    watch = make_watch({"contact": ONE_FAILURE})
    for _ in range(5):
        watch.site.inject("page", Status(502))
        watch.intervals(2)
    watch.intervals(2)
    assert watch.webhook.incidents() == [opened, closed, opened, closed, opened]
    assert ["stays open" in notice["text"] for notice in watch.webhook.accepted[::2]] == [False, False, True]
    watch.intervals()
    watch.site.inject("page", Status(502))
    watch.intervals(2)
    assert watch.webhook.incidents()[5:] == [closed, opened, closed]


def test_a_check_whose_worker_died_during_a_run_names_the_worker(make_watch):
    watch = make_watch({"contact": {}})
    held = watch.site.hold("post")
    watch.pipeline.sweep()
    with ThreadPoolExecutor(1) as worker:
        worker.submit(watch.pipeline.run_next)
        watch.rig.wait_for(watch.site.posts)
        watch.rig.pass_time(INTERVAL * 4)
        check = watch.check("contact")
        held.release()
    assert (check["status"], check["reason"], "Is its worker still running?" in check["detail"]) == (
        "stale",
        None,
        True,
    )


@pytest.mark.parametrize("others", [{"about": {}}, {}])
def test_a_check_that_is_removed_while_down_closes_its_incident(make_watch, others):
    watch = make_watch(others | {"contact": ONE_FAILURE})
    watch.site.inject("post", Refuse(), path=watch.path("contact"))
    watch.work()
    watch.declare(others)
    watch.intervals(4)
    assert watch.webhook.incidents() == ["opened site: contact", "closed site: contact"]
    assert "No longer in the settings: `contact`" in watch.webhook.accepted[1]["text"]
    assert "though no run has passed" in watch.webhook.accepted[1]["text"]


def test_on_aws_one_cause_rings_one_alarm_and_a_quiet_check_gives_its_alarm_no_value(make_watch, capsys):
    def published(*metrics):
        capsys.readouterr()
        publish_checks(watch.pipeline, Deadline.after(10))
        lines = map(json.loads, capsys.readouterr().out.splitlines())
        return {(name, line.get("check")): line[name][0] for line in lines for name in metrics if name in line}

    def alarms():
        return published("CheckIncidents", "StaleIncidents")

    watch = make_watch({"contact": ONE_FAILURE, "signup": ONE_FAILURE})
    watch.work()
    assert len(published("CheckPageTime", "CheckSolveTime", "CheckPostTime")) == 6
    assert published("CheckPageTime") == alarms() == {}

    watch.rig.operate("pause", target="site", seconds=5.5 * INTERVAL)
    watch.intervals(5)
    assert published("CheckDown") == alarms() == {}
    assert watch.rig.operate("status")["paused"] is False

    watch.site.inject("page", Status(502), times=2)
    watch.intervals()
    assert published("CheckDown") == {("CheckDown", "contact"): 1, ("CheckDown", "signup"): 1}
    assert alarms() == {("CheckIncidents", "contact"): 1}
    watch.intervals()
    assert alarms() == {("CheckIncidents", "contact"): 0}

    watch.provider.inject("submit", Code("ERROR_SERVER_ERROR"), times=None)
    watch.intervals(4)
    assert alarms() == {("CheckIncidents", "contact"): 0, ("StaleIncidents", None): 1}
    assert watch.rig.attempts == []  # which feed the alarms TransientFailures and SlowAttempts
