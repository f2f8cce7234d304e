"""A wrong rule, a changed form or an outage spoils a handful of jobs, and no other target's."""

from collections import Counter

import pytest

from captcha_pipeline.base.secret import Secret
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_testing.simulators import Code, KeepPending, Refuse, Reset, SimulatedSite, Status, Unsolvable


def states(stage, target="site"):
    return dict(Counter(job["state"] for job in stage.rig.operate("list", target=target)["jobs"]))


def held(stage):
    return [gate["gate"] for gate in stage.rig.operate("status")["gates"] if gate["reason"] == "target_held"]


def go_on(stage, rounds, seconds=300):
    for _ in range(rounds):
        stage.drain()
        stage.pass_time(seconds)
        stage.pipeline.sweep()
    stage.drain()


def add_target(stage):
    other = stage.rig.exits.enter_context(SimulatedSite(stage.provider))
    stage.redeploy(targets=stage.rig.table["targets"] | {"other": other.target()})
    return other


def test_a_typo_in_the_success_rule_holds_its_target_alone_until_it_is_fixed(make_stage):
    stage = make_stage(target={"success": {"text": "Thnak you"}})
    other = add_target(stage)
    stage.send(*"abcdefgh", other.job("elsewhere"))
    go_on(stage, 1)
    assert (len(stage.site.posts()), len(other.accepted()), len(stage.provider.tasks())) == (5, 1, 6)
    waiting = stage.rig.operate("list", state="waiting", reason="target_held")["jobs"]
    assert [(job["job_id"], job["attempts"]) for job in waiting] == [("f", 0), ("g", 0), ("h", 0)]
    assert waiting[0]["detail"].startswith("5 jobs in a row ended unknown")

    stage.redeploy(targets={"site": stage.site.target()})
    assert stage.rig.operate("resume", target="other")["lifted"] == []
    assert stage.rig.operate("resume", target="site")["lifted"] == ["hold:site"]
    stage.finish()
    assert sorted(post.job_id for post in stage.site.posts()) == list("abcdefgh")
    assert states(stage) == {"unknown": 5, "succeeded": 3}


@pytest.mark.parametrize(
    ("endpoint", "fault", "posts", "ended"),
    [
        ("post", Status(502), 2, {"unknown": 2}),
        ("post", Status(200, "<h1>Down for maintenance</h1>"), 2, {"unknown": 2}),
        ("page", Status(200, "<h1>Down for maintenance</h1>"), 0, {"failed": 2}),
        ("post", Refuse(), 2, {"failed": 2}),
        ("post", Status(429, headers={"Retry-After": "0"}), 2, {}),
    ],
    ids=["502", "maintenance", "no form", "refused", "429"],
)
def test_a_site_that_spoils_every_job_is_held_early(make_stage, endpoint, fault, posts, ended):
    stage = make_stage(breakers={"target_misses": 2}, provider={"max_attempts": 1})
    stage.site.inject(endpoint, fault, times=None)
    stage.send(*(stage.site.job(submit_url=None, sitekey=None) for _ in range(5)))
    go_on(stage, 3)
    assert (stage.seen(), held(stage)) == ((posts, posts), ["hold:site"])
    assert states(stage) == ended | {"waiting": 5 - sum(ended.values())}


def test_a_success_ends_the_streak_and_zero_turns_holds_off(make_stage):
    stage = make_stage(breakers={"target_misses": 2})
    for job_id in "acef":
        stage.site.inject("post", Status(200, "Hm"), job_id=job_id)
    stage.run(*"abcd")
    stage.redeploy(breakers={"target_misses": 0})
    stage.run(*"efg")
    assert (len(stage.site.posts()), held(stage)) == (7, [])


def test_lost_workers_hold_no_target(make_stage):
    stage = make_stage(breakers={"target_misses": 1})
    stage.send("a")
    stage.start_worker(("begin_post", "committed")).kill()
    stage.finish()
    assert (stage.state(), held(stage)) == ("unknown", [])


@pytest.mark.parametrize(("side", "endpoint", "seen"), [("site", "page", (0, 0)), ("provider", "poll", (1, 0))])
def test_a_hold_stops_the_jobs_in_flight_at_no_cost(stage, in_background, side, endpoint, seen):
    request = getattr(stage, side).hold(endpoint)
    stage.send("a")
    invocation = in_background(stage.invoke)
    request.wait()
    with pytest.raises(Refused, match="Did you mean site"):
        stage.rig.operate("pause", target="sight")
    stage.rig.operate("pause", target="site")
    request.release()
    invocation.result()
    assert (stage.seen(), stage.rig.job("a").reason, stage.rig.job("a").attempts) == (seen, "paused", 0)


def test_robots_txt_holds_the_target_before_its_page_is_loaded(make_stage):
    stage = make_stage(site={"robots": "User-agent: captcha-pipeline\nDisallow: /"})
    stage.send("a", "b")
    stage.drain()
    assert (stage.site.requests(), stage.seen(), len(stage.site.robots_requests)) == ([], (0, 0), 1)
    assert (states(stage), held(stage)) == ({"waiting": 2}, ["hold:site"])


def test_four_hours_of_502_fail_no_job_and_all_go_on_afterwards(stage):
    stage.site.inject("page", Status(502), times=None)
    stage.send(*"abcdefg")
    go_on(stage, 24, seconds=600)
    assert (states(stage), stage.seen(), held(stage)) == ({"waiting": 7}, (0, 0), [])
    assert len(stage.site.requests("page")) == 5 + 24  # more than all their attempts
    stage.site.clear()
    stage.finish()
    assert (sorted(post.job_id for post in stage.site.accepted()), stage.dead_letters()) == (list("abcdefg"), [])


def test_jobs_with_broken_pages_cannot_keep_a_breaker_shut(make_stage):
    stage = make_stage(breakers={"target_failures": 2})
    for job_id in "ab":
        stage.site.inject("page", Status(500), times=None, job_id=job_id)
    stage.send(*"abc")
    go_on(stage, 4)
    assert [post.job_id for post in stage.site.accepted()] == ["c"]


def test_one_targets_unsolvable_widget_stops_no_other_target(make_stage):
    stage = make_stage(breakers={"type_failures": 2})
    other = add_target(stage)
    for job_id in "abcd":
        stage.provider.inject("submit", Unsolvable(), times=None, job_id=job_id)
    stage.send(*"abcd")
    for number in range(1, 5):
        stage.send(other.job(f"other-{number}"))
        stage.drain()
        assert len(other.accepted()) == number
        go_on(stage, 1)
    assert (states(stage), len(stage.provider.tasks())) == ({"waiting": 4}, 2 + 4 + 4)


def test_failures_at_two_targets_trip_the_types_breaker(make_stage):
    stage = make_stage(breakers={"type_failures": 2})
    other = add_target(stage)
    stage.provider.inject("submit", Code("ERROR_SERVER_ERROR"), times=None)
    stage.send("a", other.job("b"), "c", other.job("d"))
    stage.drain()
    assert [submit.job_id for submit in stage.provider.submits()] == ["a", "b"]
    assert [gate["gate"] for gate in stage.rig.operate("status")["gates"]] == ["breaker:type:recaptcha_v2"]


def test_jobs_wait_while_the_keys_secret_cannot_be_read(stage):
    def fetch():
        if denied:
            raise PermissionError(stage.provider.key)
        return stage.provider.key

    denied = True
    stage.pipeline.key = Secret(fetch)
    stage.send("a", "b")
    go_on(stage, 4)
    [gate] = stage.rig.operate("status")["gates"]
    assert (gate["reason"], "PermissionError" in gate["detail"]) == ("key_unreadable", True)
    assert stage.provider.key not in gate["detail"]
    assert (stage.site.requests(), stage.dead_letters()) == ([], [])
    denied = False
    stage.finish()
    assert [result.attempts for result in stage.rig.results()] == [1, 1]


def test_a_code_that_we_do_not_know_frees_no_slot(make_stage):
    stage = make_stage(simulate={"threads": 1}, timing={"solve_deadline": 0.2})
    stage.provider.inject("submit", KeepPending())
    stage.provider.inject("poll", Code("ERROR_SOMETHING_NEW"), times=None)
    stage.send(*"abc")
    go_on(stage, 2, seconds=5)
    assert (len(stage.provider.tasks()), stage.provider.peak_weight) == (1, 1)


def test_a_pending_code_in_either_spelling_is_polled_again(stage):
    stage.provider.inject("poll", Code("CAPTCHA_NOT_READY"))
    stage.run("a")
    assert (stage.state(), stage.seen()) == ("succeeded", (1, 1))


@pytest.mark.parametrize("by", ["action", "submit_url"])
def test_nothing_is_posted_into_the_paths_of_an_expired_target(stage, by):
    expired = stage.site.target(paths=["/old"], expires="2020-01-01")
    stage.redeploy(targets={"site": stage.site.target(), "old": expired})
    form = '<form method="post" action="/old/turnstile"><input name="name"><div class="cf-turnstile" data-sitekey="k">'
    stage.site.inject("page", Status(200, form))
    submit_url = f"{stage.site.url}/old/turnstile" if by == "submit_url" else None
    stage.run(stage.site.job("a", "turnstile", submit_url=submit_url, sitekey=None, fields={"name": "Ada"}))
    assert (stage.history()[-1], stage.seen()) == (("failed", "authorization_expired"), (0, 0))


def test_a_post_accepted_while_postgres_is_down_is_logged_with_its_receipt(
    make_stage, private_postgres, in_background, caplog
):
    server = private_postgres()
    stage = make_stage(conninfo=server.conninfo, timing={"http_timeout": 2})
    post = stage.site.hold("post")
    stage.send("a")
    invocation = in_background(
        stage.invoke, seconds=stage.rig.settings.function_timeout - stage.rig.settings.attempt_time - 0.1
    )
    post.wait()
    server.stop(immediate=True)
    post.release()
    invocation.result()
    [line] = [record for record in caplog.records if record.getMessage() == "post accepted but not recorded"]
    assert (line.job_id, line.receipt) == ("a", stage.site.reference("a"))


def test_a_stored_job_that_cannot_be_read_fails_alone(stage):
    stage.rig.operate("pause")
    stage.send("damaged", "a")
    stage.drain()
    stage.rig.sql("UPDATE captcha_bodies SET body = '{}' WHERE job_id = 'damaged'; DELETE FROM captcha_gates")
    while stage.pipeline.run_next():
        pass
    assert (stage.history("damaged")[-1], stage.state(), stage.is_unsettled()) == (
        ("failed", "malformed"),
        "succeeded",
        False,
    )


def test_jobs_are_resolved_in_bulk_and_one_that_was_not_posted_can_be_corrected(stage):
    stage.site.inject("post", Reset(), times=2)
    stage.run("a", "b", "c")
    answer = stage.rig.operate("resolve", job_ids=["a", "c", "none"], decision="not_posted")
    assert (answer["resolved"], [refusal["job_id"] for refusal in answer["refused"]]) == (["a"], ["c", "none"])
    stage.rig.operate("resolve", job_id="b", decision="posted", receipt="R-7")
    stage.finish()
    assert (stage.history()[-1], stage.dead_letters()) == (("failed", "resolved_not_posted"), ["a"])
    stage.send(stage.site.job("a", fields={"name": "Grace"}))
    stage.queue.redrive()
    stage.finish()
    assert [post.value("name") for post in stage.site.accepted("a")] == ["Grace"]
    assert stage.rig.results()[1].receipt == "R-7"
