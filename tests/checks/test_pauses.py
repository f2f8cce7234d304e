import json
from datetime import UTC, datetime

from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline_testing.simulators import Refuse
from tests.checks.watch import INTERVAL


def send_job(watch):
    watch.pipeline.process(Delivery("m1", json.dumps(watch.site.job("order-1"))), may_start=False)


def test_a_pause_for_a_time_stops_jobs_and_runs_and_lifts_itself(watch, cli):
    watch.work()
    assert "The pause ends at" in cli(watch, "pause", "--target", "site", "--for", "25m").stdout
    send_job(watch)
    watch.intervals(2)
    check, [gate] = watch.check("contact"), watch.rig.operate("status")["gates"]
    assert (check["status"], check["paused_until"], len(watch.site.requests("page"))) == ("paused", gate["until"], 1)
    assert "captcha-pipeline resume --target site" in cli(watch, "status").stdout
    watch.intervals()
    assert (watch.rig.job("order-1").state, watch.check("contact")["results"]) == ("succeeded", ["passed"] * 2)
    assert (watch.changes(), watch.webhook.received) == ([("contact", "paused"), ("contact", "up")], [])


def test_a_short_pause_never_ends_a_longer_one(watch, cli):
    cli(watch, "pause")
    assert "An earlier pause has no end" in cli(watch, "pause", "--for", "1s").stdout
    watch.intervals()
    assert (watch.check("contact")["status"], watch.site.requests()) == ("paused", [])


def test_a_pause_that_ends_lifts_no_hold(make_watch):
    watch = make_watch({"contact": {}}, breakers={"target_misses": 1}, provider={"max_attempts": 1})
    watch.site.inject("post", Refuse())
    watch.rig.deliver(watch.site.job())
    watch.rig.operate("pause", target="site", seconds=60)
    watch.intervals()
    assert [gate["reason"] for gate in watch.rig.operate("status")["gates"]] == ["target_held"]


def test_a_run_that_waits_as_the_pause_begins_is_not_made(watch):
    watch.pipeline.sweep()
    watch.rig.operate("pause")
    watch.work()
    [run] = watch.check("contact")["runs"]
    assert (run["reason"], run["paused"], watch.site.requests()) == ("paused", True, [])


def test_an_incident_stays_open_and_silent_through_a_pause(make_watch):
    watch = make_watch({"contact": {"failures_before_alarm": 1}})
    watch.site.inject("post", Refuse())
    watch.work()
    watch.rig.operate("pause", target="site")
    watch.intervals(5)
    assert watch.webhook.incidents() == ["opened site: contact"]
    watch.rig.operate("resume")
    watch.work()
    assert watch.webhook.incidents() == ["opened site: contact", "closed site: contact"]


def test_maintenance_pauses_its_targets_until_it_ends_or_someone_resumes(watch):
    watch.work()
    window = {"cron": f"0 {datetime.now(UTC).hour} * * *", "duration": "5h", "targets": ["site"]}
    watch.declare({"contact": {}}, maintenance={"nightly": window})
    send_job(watch)
    watch.work()
    check = watch.check("contact")
    assert (check["status"], check["detail"], len(watch.site.posts())) == ("paused", "maintenance nightly", 1)
    assert datetime.fromisoformat(check["paused_until"]).minute == 0

    watch.rig.operate("resume", target="site")
    watch.work()
    assert (watch.check("contact")["status"], len(watch.site.posts()), watch.webhook.received) == ("up", 3, [])


def test_a_worker_that_stops_during_a_pause_still_leaves_the_check_stale(watch):
    watch.rig.operate("pause", seconds=60)
    watch.work()
    watch.rig.pass_time(4 * INTERVAL)
    assert watch.check("contact")["status"] == "stale"
