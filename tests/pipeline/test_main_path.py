"""From a message to a posted form and a result row."""

import json
import time
from types import SimpleNamespace

import pytest

from captcha_pipeline.base import deadline
from captcha_pipeline.base.version import __version__
from captcha_pipeline.model.delivery import DeadLetter, Delivery, Done, Retry
from captcha_pipeline.provider import solve
from captcha_pipeline_testing.simulators import Code, Empty, KeepPending, Refuse, Reset, Status, Unsolvable


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"invisible": True},
        {"type": "recaptcha_v3"},
        {"type": "turnstile"},
        {"type": "image"},
        {"sitekey": None, "submit_url": None},
    ],
    ids=str,
)
def test_a_job_is_solved_once_posted_once_and_recorded(rig, keys):
    assert rig.deliver(rig.site.job("a", **keys)) == Done()

    [post] = rig.site.posts()
    assert post.accepted
    assert post.value("name") == "Ada Lovelace"
    assert post.headers["User-Agent"] == f"captcha-pipeline/{__version__}"
    assert len(rig.provider.submits()) == 1
    [result] = rig.results()
    assert (result.job_id, result.http_status, result.receipt) == ("a", 200, rig.site.reference("a"))
    assert result.authorization_basis == "A simulated site on this machine"
    history = rig.operate("show", job_id="a")["history"]
    assert [entry["state"] for entry in history] == ["solving", "posting", "succeeded"]
    assert rig.sql("SELECT * FROM captcha_bodies") == []


def test_hcaptcha_is_refused_at_once_unless_it_is_switched_on(make_rig):
    rig = make_rig()
    assert rig.deliver(rig.site.job("a", "hcaptcha")) == DeadLetter()
    assert "CaptchaAI does not solve hCaptcha" in rig.job("a").detail
    assert not rig.site.requests()

    rig = make_rig(provider={"hcaptcha": True}, simulate={"hcaptcha": True})
    assert rig.run(rig.site.job("a", "hcaptcha")).state == "succeeded"


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ({"origins": []}, "undeclared_target"),
        ({"paths": ["/elsewhere"]}, "undeclared_target"),
        ({"expires": "2020-01-01"}, "authorization_expired"),
    ],
)
def test_a_job_without_authorization_contacts_nobody(make_rig, target, reason):
    rig = make_rig(target=target)
    assert rig.deliver(rig.site.job("a")) == DeadLetter()
    assert (rig.job("a").state, rig.job("a").reason, rig.job("a").attempts) == ("failed", reason, 0)
    assert not rig.site.requests()
    assert not rig.provider.requests()


def test_a_target_that_is_withdrawn_while_a_job_waits_is_not_contacted(make_rig):
    before, after = make_rig(), make_rig(target={"origins": []})
    before.operate("pause")
    before.deliver(before.site.job("a"))
    after.operate("resume")
    assert after.deliver(after.wakes[0]) == DeadLetter()
    assert not before.site.requests()


@pytest.mark.parametrize("body", ["", "not json", "[]", '{"job_id": "a"}', '{"job_id": "a\\u0000"}', b"\xff"])
def test_a_malformed_message_is_dead_lettered_and_kept_as_one_rejection(rig, body):
    assert [rig.deliver(body, "m", receives=number) for number in (1, 2)] == [DeadLetter()] * 2
    [rejection] = rig.operate("status")["recent_rejections"]
    assert (rejection["message_id"], rejection["reason"]) == ("m", "malformed")


def test_awkward_text_stays_text(rig):
    job_id, value = "o'; DROP TABLE captcha_jobs; -- %s \\ é", "%(x)s \x00 '\\ \U0001f600"
    rig.operate("pause")
    rig.deliver(rig.site.job(job_id, fields={"name": value}))
    rig.operate("resume")
    rig.deliver(rig.wakes[0])
    assert rig.site.accepted(job_id)[0].value("name") == value
    assert [result.job_id for result in rig.results()] == [job_id]


@pytest.mark.parametrize(
    "fault", [Status(502), Reset(), Empty(), Status(200, ""), Code("ERROR_SERVER_ERROR")], ids=repr
)
def test_a_failed_poll_asks_about_the_same_task_again(rig, fault):
    rig.provider.inject("poll", fault, times=2)
    rig.deliver(rig.site.job("a"))
    [task] = rig.provider.tasks()
    assert len(rig.provider.polls(task.id)) == 3
    assert rig.job("a").attempts == len(rig.site.accepted()) == 1


def test_polls_keep_the_cadence(make_rig):
    rig = make_rig(timing={"first_wait": 0.2, "poll_interval": 0.1}, simulate={"solve_time": 0.55})
    rig.deliver(rig.site.job())
    [submit] = rig.provider.submits()
    for number, poll in enumerate(rig.provider.polls()):
        assert poll.at - submit.at >= 0.2 + number * 0.1


def test_polls_come_no_later_than_the_cadence(make_rig, monkeypatch):
    """On a clock that only sleeping moves, so that the times are exact however busy the machine is."""
    rig = make_rig(timing={"first_wait": 10, "poll_interval": 5, "solve_deadline": 31})
    rig.provider.inject("submit", KeepPending())
    began, pauses = time.monotonic(), []
    clock = SimpleNamespace(monotonic=lambda: began + sum(pauses), sleep=pauses.append)
    for module in (solve, deadline):
        monkeypatch.setattr(module, "time", clock)
    rig.deliver(rig.site.job())
    assert len(rig.provider.polls()) == 5
    assert pauses == [pytest.approx(10), *[pytest.approx(5.05, abs=0.051)] * 4]


@pytest.mark.parametrize(
    ("side", "endpoint", "fault", "reason", "solves"),
    [
        ("site", "page", Status(500), "page_error", 1),
        ("provider", "submit", Code("ERROR_SERVER_ERROR"), "provider_error", 1),
        ("provider", "submit", Unsolvable(), "unsolvable", 2),
        ("site", "post", Refuse(), "post_refused", 2),
    ],
)
def test_a_transient_failure_is_retried_in_a_new_session(rig, side, endpoint, fault, reason, solves):
    getattr(rig, side).inject(endpoint, fault, times=1)
    job = rig.run(rig.site.job("a"))
    assert (job.state, job.attempts) == ("succeeded", 2)
    assert reason in rig.reasons("a")
    assert len(rig.provider.tasks()) == solves
    assert not any("Cookie" in page.headers for page in rig.site.requests("page"))


def test_a_retry_waits_its_delay_even_if_the_message_comes_early(make_rig):
    rig = make_rig(timing={"retry_delay": 30})
    rig.site.inject("page", Status(500), times=1)
    job = rig.site.job("a")
    outcome = rig.deliver(job, "m")
    assert 30 <= outcome.after <= 37.5
    assert isinstance(rig.deliver(job, "m", receives=2), Retry)
    assert rig.deliver(job, "a duplicate") == Done()
    assert len(rig.site.requests("page")) == 1
    rig.pass_time(38)
    assert rig.deliver(job, "m", receives=3) == Done()
    assert len(rig.site.accepted()) == 1


def test_more_attempts_than_receives_do_not_dead_letter_a_live_job(make_rig):
    rig = make_rig(provider={"max_attempts": 8})
    rig.site.inject("post", Refuse(), times=7)
    assert rig.run(rig.site.job()).attempts == 8
    assert (len(rig.site.accepted()), rig.queue.dead_letters) == (1, 0)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("ERROR_WRONG_GOOGLEKEY", "bad_sitekey"),
        ("ERROR_IMAGE_TYPE_NOT_SUPPORTED", "bad_image"),
        ("ERROR_NEVER_SEEN_BEFORE", "provider_refused"),
    ],
)
def test_a_permanent_provider_error_fails_the_job_at_once(rig, code, reason):
    rig.provider.inject("submit", Code(code), times=None)
    job = rig.run(rig.site.job())
    assert (job.state, job.reason, rig.queue.dead_letters) == ("failed", reason, 1)
    assert len(rig.provider.submits()) == 1
    assert rig.operate("status")["slots_in_use"] == 0


def test_no_solve_is_bought_without_time_to_post_it(rig):

    rig.pipeline.process(Delivery("m", json.dumps(rig.site.job("a"))), seconds_left=4)
    assert rig.job("a").reason == "out_of_time"
    assert not rig.provider.requests()
