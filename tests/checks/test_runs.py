import json

import pytest

from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_testing.simulators import Code, Refuse, Reset, Status, Unsolvable
from tests.checks.watch import INTERVAL

DAY = 86_400


def test_a_site_that_breaks_and_recovers_gives_one_down_and_one_up(make_watch):
    watch = make_watch({"contact": {}, "signup": {}}, breakers={"target_misses": 1})
    watch.work()
    broken = watch.site.inject("post", Refuse(), times=None, path=watch.path("contact"))
    watch.intervals()
    assert (watch.check("contact")["status"], watch.changes()) == ("up", [])

    watch.intervals(2)  # more than would hold the target
    down = watch.check("contact")
    assert (down["status"], down["step"], down["reason"]) == ("down", "post", "post_refused")
    assert "the form was refused" in down["site_message"]
    assert down["since"] == down["runs"][2]["started_at"]

    watch.site.clear(broken)
    watch.intervals(2)
    assert watch.changes() == [("contact", "down"), ("contact", "up")]
    assert watch.webhook.incidents() == ["opened site: contact", "closed site: contact"]
    assert len(watch.events()) == 2
    assert (watch.events()[0]["step"], watch.events()[0]["site_message"]) == ("post", down["site_message"])
    assert [watch.check(name)["uptime"]["day"] for name in ("contact", "signup")] == [50, 100]
    assert len(watch.site.posts()) == len(watch.provider.tasks()) == 12  # one attempt each


def test_each_way_of_ending_is_laid_at_the_right_door(make_watch):
    cases = {
        "fine": (None, None, "passed", None, "accepted"),
        "outage": ("page", Status(502), "failed", "page", "page_error"),
        "gone": ("page", Status(404), "failed", "page", "page_error"),
        "moved": (
            "page",
            Status(302, headers={"Location": "http://127.0.0.1:9/"}),
            "failed",
            "page",
            "undeclared_target",
        ),
        "formless": ("page", Status(200, "<p>Back soon</p>"), "failed", "form", "bad_form"),
        "crashing": ("post", Status(500), "failed", "post", "post_unconfirmed"),
        "cut": ("post", Reset(after=True), "failed", "post", "post_unconfirmed"),
    }
    watch = make_watch(
        {name: {} for name in [*cases, "unsolved"]} | {"unsolved": {"type": "turnstile", "sitekey": "k"}},
        target={"idempotent": True},
    )
    for name, (endpoint, fault, *_) in cases.items():
        if fault:
            watch.site.inject(endpoint, fault, times=None, path=watch.path(name))
    watch.provider.inject("submit", Unsolvable(), type="turnstile")
    watch.work()

    runs = {name: watch.check(name)["runs"] for name in cases}
    assert {name: (run["result"], run["step"], run["reason"]) for name, [run] in runs.items()} == {
        name: case[2:] for name, case in cases.items()
    }
    assert all(runs["fine"][0][f"{step}_seconds"] > 0 for step in ("page", "solve", "post"))

    watch.rig.pass_time(INTERVAL - 60)
    watch.work()
    status = watch.rig.operate("status")
    assert (len(watch.site.posts()), watch.rig.wakes, watch.events(), watch.rig.results()) == (3, [], [], [])
    assert (sum(status["states"].values()), status["gates"], watch.rig.operate("list")["jobs"]) == (0, [], [])
    with pytest.raises(Refused):
        watch.rig.operate("resolve", job_id=runs["cut"][0]["run_id"], decision="retry")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Unsolvable(), "unsolvable"),
        (Code("ERROR_SERVER_ERROR"), "provider_error"),
        (Code("ERROR_NO_SLOT_AVAILABLE"), "provider_busy"),
        (Code("ERROR_KEY_DOES_NOT_EXIST"), "account_error"),
    ],
)
def test_an_outage_of_the_provider_gives_stale_and_no_down(make_watch, fault, reason):
    watch = make_watch({"contact": {}}, timing={"retry_delay": 30})
    watch.work()
    watch.provider.inject("submit", fault, times=None)
    watch.intervals(4)
    check = watch.check("contact")
    assert (check["status"], check["reason"], check["uptime"]["day"]) == ("stale", reason, 100)
    assert set(check["results"][:-1]) == {"inconclusive"}

    watch.provider.clear()
    watch.rig.operate("resume")
    watch.intervals()
    assert watch.changes() == [("contact", "stale"), ("contact", "up")]
    assert watch.events()[0]["reason"] == reason
    cause = "key" if reason == "account_error" else "provider"
    assert watch.webhook.incidents() == [f"opened {cause}: contact", f"closed {cause}: contact"]


def test_a_retry_after_is_honoured_and_blamed_only_on_the_form_that_gave_it(make_watch):
    watch = make_watch({"contact": {}, "signup": {}})
    watch.work()
    watch.site.inject("page", Status(503, headers={"Retry-After": str(10 * INTERVAL)}), path=watch.path("contact"))
    watch.intervals()
    assert watch.check("contact")["results"] == ["failed", "passed"]
    watch.intervals(4)
    assert sorted(watch.changes()) == [("contact", "down"), ("signup", "stale")]
    assert {event["reason"] for event in watch.events()} == {"target_busy"}
    assert len(watch.site.requests("page")) == 3
    assert [notice["cause"] for notice in watch.webhook.accepted] == ["site"]


def test_a_breaker_that_other_jobs_opened_does_not_hide_an_outage(make_watch):
    watch = make_watch({"contact": {}}, breakers={"target_failures": 1}, timing={"retry_delay": 3 * INTERVAL})
    watch.work()
    watch.site.inject("page", Status(502), times=None)
    watch.rig.deliver(watch.site.job())
    assert [gate["reason"] for gate in watch.rig.operate("status")["gates"]] == ["target_breaker"]
    watch.intervals(2)
    assert watch.changes() == [("contact", "down")]


@pytest.mark.parametrize(
    ("keys", "target", "reason"),
    [({"not_after": "2020-01-01T00:00Z"}, {}, "not_after"), ({}, {"expires": "2020-01-01"}, "authorization_expired")],
)
def test_a_check_that_may_no_longer_run_makes_no_request_and_says_why(make_watch, keys, target, reason):
    watch = make_watch({"contact": keys}, target=target)
    watch.work()
    [run] = watch.check("contact")["runs"]
    assert (run["result"], run["reason"], watch.site.requests()) == ("inconclusive", reason, [])


def test_without_a_sweeper_a_check_reads_stale_and_its_missed_runs_are_not_made_up(watch):
    watch.work()
    watch.rig.pass_time(10.5 * INTERVAL)
    check = watch.check("contact")
    assert (check["status"], check["reason"]) == ("stale", None)
    assert "Is a worker or sweeper running?" in check["detail"]
    watch.work()
    watch.work()
    assert (len(watch.site.posts()), watch.changes()) == (2, [("contact", "stale"), ("contact", "up")])


def test_a_check_that_no_sweeper_knows_says_so(watch):
    assert "no worker or sweeper has seen this schedule" in watch.check("contact")["detail"]
    watch.pipeline.sweep()
    assert watch.check("contact")["detail"] is None


def test_a_trial_by_hand_does_not_make_the_first_start_announce_stale(watch):
    watch.rig.operate("checks", name="contact", run=True)
    watch.pipeline.run_next()
    watch.rig.pass_time(DAY)
    assert watch.check("contact")["status"] == "stale"
    watch.work()
    assert (watch.check("contact")["results"], watch.changes()) == (["passed"] * 2, [])


def test_a_run_goes_ahead_of_a_backlog(watch):
    for number in range(3):
        watch.pipeline.process(Delivery(f"m{number}", json.dumps(watch.site.job())), may_start=False)
    watch.pipeline.sweep()
    watch.pipeline.run_next()
    [post] = watch.site.accepted()
    assert post.job_id == watch.check("contact")["run_id"]
    assert post.value("name").startswith("Check 20")


def test_a_new_schedule_keeps_the_history_and_raises_no_alarm(make_watch):
    watch = make_watch({"contact": {"every": "1d"}})
    watch.work()
    watch.rig.pass_time(DAY / 2)
    watch.declare({"contact": {}, "yearly": {"cron": "0 0 29 2 *"}})
    watch.work()
    assert (watch.check("contact")["results"], watch.changes()) == (["passed"] * 2, [])
    assert (watch.check("yearly")["status"], watch.check("yearly")["last_run"]) == ("new", None)

    watch.declare({})
    watch.intervals(4)
    assert (len(watch.site.posts()), watch.changes(), watch.rig.operate("checks")["checks"]) == (2, [], [])


def test_runs_are_pruned_with_the_history_and_other_jobs_stay(watch):
    watch.rig.deliver(watch.site.job("order-1"))
    watch.site.inject("post", Reset(after=True))
    watch.work()
    watch.rig.pass_time(2 * DAY)
    watch.work()
    assert watch.check("contact")["uptime"] == {"day": 100, "month": 50}

    watch.rig.pass_time(89 * DAY)
    watch.declare({})
    watch.work()
    kept = [row.run_id for row in watch.rig.sql("SELECT run_id FROM captcha_check_runs")]
    assert kept == [watch.site.posts()[2].job_id]
    assert {row.job_id for row in watch.rig.sql("SELECT job_id FROM captcha_jobs")} == {"order-1", *kept}
    assert watch.rig.sql("SELECT job_id FROM captcha_bodies") == []
    assert watch.rig.sql("SELECT 1 FROM captcha_check_totals WHERE failed > 0") == []
