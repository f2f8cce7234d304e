"""The connection breaks at a commit, so the worker cannot know whether it took effect."""

import pytest

from captcha_pipeline_testing.simulators import Code, Refuse, Reset, Status
from tests.promises.boundaries import cut_connection
from tests.promises.test_killed_workers import AROUND_COMMITS

either_side = pytest.mark.parametrize("moment", ["uncommitted", "committed"])
SOLVED = [("solving", "admitted"), ("posting", "solved")]
SUCCEEDED = [*SOLVED, ("succeeded", "accepted")]
THROTTLED = Status(429, headers={"Retry-After": "0"})


@either_side
def test_an_attempt_rides_out_a_break_at_each_of_its_commits(stage, monkeypatch, moment):
    cut = cut_connection(monkeypatch, moment)
    stage.send("a")
    stage.invoke()
    assert cut == list(AROUND_COMMITS)
    assert (stage.history(), stage.seen(), stage.queue.messages) == (SUCCEEDED, (1, 1), {})
    assert (len(stage.rig.results()), stage.rig.operate("status")["slots_in_use"]) == (1, 0)


@either_side
@pytest.mark.parametrize(
    ("side", "endpoint", "fault", "history", "seen"),
    [
        ("site", "post", Refuse(), [*SOLVED, ("waiting", "post_refused"), *SUCCEEDED], (2, 2)),
        ("site", "post", THROTTLED, [*SOLVED, ("waiting", "target_busy"), *SUCCEEDED], (2, 2)),
        ("site", "post", Reset(after=True), [*SOLVED, ("unknown", "post_unconfirmed")], (1, 1)),
        ("provider", "submit", Code("ERROR_GOOGLEKEY"), [SOLVED[0], ("failed", "bad_sitekey")], (0, 0)),
    ],
    ids=["retry", "park", "unknown", "fail"],
)
def test_a_failure_is_recorded_once(stage, monkeypatch, moment, side, endpoint, fault, history, seen):
    getattr(stage, side).inject(endpoint, fault)
    cut = cut_connection(monkeypatch, moment)
    stage.run("a")
    assert "record_failure" in cut
    assert (stage.history(), stage.seen()) == (history, seen)
    assert stage.dead_letters() == ["a"] * (stage.state() == "failed")


def test_parking_waking_and_rejecting_survive_lost_acknowledgements(stage, monkeypatch):
    cut = cut_connection(monkeypatch, "committed")
    stage.rig.operate("pause")
    stage.queue.send(['{"job_id": "malformed"}'])
    stage.send("a")
    stage.drain()
    stage.rig.operate("resume")
    stage.finish()
    assert {"reject", "claim", "wake_what_fits"} <= set(cut)
    assert (stage.history(), stage.seen()) == ([("waiting", "paused"), *SUCCEEDED], (1, 1))
    assert stage.dead_letters() == ["malformed"]


def test_an_expired_lease_and_a_decision_are_each_applied_once(stage, monkeypatch):
    stage.send("a")
    stage.start_worker(("begin_post", "committed")).kill()
    stage.outlast_leases()
    cut = cut_connection(monkeypatch, "committed")
    stage.pipeline.sweep()
    stage.rig.operate("resolve", job_id="a", decision="retry")
    stage.finish()
    assert {"handle_overdue", "resolve"} <= set(cut)
    assert stage.history() == [*SOLVED, ("unknown", "worker_lost"), ("waiting", "resolved_retry"), *SUCCEEDED]
    assert stage.seen() == (2, 1)


def test_a_failed_probe_keeps_its_breaker_shut_when_its_acknowledgement_is_lost(make_stage, monkeypatch):
    stage = make_stage(breakers={"target_failures": 1})
    stage.site.inject("page", Status(500), times=None)
    stage.send("a")
    stage.invoke()
    stage.pass_time(40)
    cut = cut_connection(monkeypatch, "committed", only="record_failure")
    stage.invoke()
    stage.send("b")
    stage.drain()
    assert cut
    assert (len(stage.site.requests()), stage.history("b")) == (2, [("waiting", "target_breaker")])
