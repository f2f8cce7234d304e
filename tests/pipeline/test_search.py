"""Jobs are found by what they have in common, and as they are shown."""

from datetime import UTC, datetime, timedelta

import pytest

from captcha_pipeline_testing.simulators import Code, Status


@pytest.fixture
def found(rig):
    rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id="a_1")
    for job_id in ("a_1", "A-2", "b%3"):
        rig.deliver(rig.site.job(job_id))
    return lambda **where: [job["job_id"] for job in rig.operate("search", where=where)["jobs"]]


def test_by_state_reason_time_and_the_start_of_the_id_in_any_case(found):
    soon = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
    assert found() == found(target="site", until=soon) == ["b%3", "A-2", "a_1"]
    assert (found(id_start="a"), found(id_start="a_"), found(id_start="%")) == (["A-2", "a_1"], ["a_1"], [])
    assert found(states=["failed"]) == found(reason="bad_sitekey") == ["a_1"]
    assert found(id_start="A", states=["succeeded"]) == ["A-2"]
    assert found(since=soon) == found(target="other") == []


@pytest.mark.parametrize("stop", ["pause", "hold"])
def test_a_job_that_waits_behind_a_stop_is_found_by_the_reason_that_it_shows(make_rig, stop):
    rig = make_rig(timing={"retry_delay": 30}, breakers={"target_misses": 1})
    rig.site.inject("page", Status(500))
    rig.deliver(rig.site.job("waits"))
    if stop == "pause":
        rig.operate("pause", target="site")
    else:
        rig.site.inject("post", Status(200, "<h1>Busy</h1>"))
        rig.deliver(rig.site.job("in doubt"))
    shown = rig.operate("show", job_id="waits")["job"]["reason"]
    totals = [rig.operate("search", where={"reason": reason})["total"] for reason in (shown, "page_error")]
    assert (shown, totals) == ("paused" if stop == "pause" else "target_held", [1, 0])


def test_the_activity_counts_each_end_in_its_period(rig, found):
    rig.sql("UPDATE captcha_jobs SET changed_at = changed_at - interval '3 hours' WHERE job_id = 'b%3'")
    activity = rig.operate("activity", steps=5)
    periods = [(period["succeeded"], period["failed"]) for period in activity["periods"] if period["succeeded"]]
    assert (periods[0], sum(period["succeeded"] for period in activity["periods"])) == ((1, 0), 2)
    assert list(activity["jobs_per_minute"]) == ["site"]
