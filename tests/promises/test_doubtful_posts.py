"""A post that may have been accepted is not repeated, unless the target deduplicates or a person says so."""

from dataclasses import replace

import pytest

from captcha_pipeline.model.captcha_types import TRAITS, CaptchaType
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_testing.simulators import Delay, Drip, Hang, Refuse, Reset, Status

CUT_OFF = [
    Reset(after=True),
    Hang(after=True),
    Drip(after=True),
    *(Status(status, after=True) for status in (500, 502, 503, 504)),
    Status(307, headers={"Location": "/again/recaptcha_v2"}, after=True),
]
each_way_to_cut_off = pytest.mark.parametrize(
    "fault", CUT_OFF, ids=lambda fault: str(getattr(fault, "status", type(fault).__name__))
)


def timing_for(fault):
    return {"http_timeout": 1} if isinstance(fault, Hang | Drip) else {}


@each_way_to_cut_off
def test_a_post_cut_off_after_acceptance_is_unknown_and_not_repeated(make_stage, fault):
    stage = make_stage(timing_for(fault))
    stage.site.inject("post", fault)
    stage.run("a")
    stage.run("a")
    assert stage.history()[-1] == ("unknown", "post_unconfirmed")
    assert len(stage.site.posts()) == len(stage.site.accepted()) == 1
    assert stage.rig.results() == stage.dead_letters() == []


@each_way_to_cut_off
def test_an_idempotent_target_gets_the_post_again_under_the_same_key(make_stage, fault):
    stage = make_stage(timing_for(fault), site={"idempotent": True})
    stage.site.inject("post", fault)
    stage.run("order 1/é")
    assert [(post.headers["Idempotency-Key"], post.outcome) for post in stage.site.posts()] == [
        ("order%201%2F%C3%A9", "accepted"),
        ("order%201%2F%C3%A9", "duplicate"),
    ]
    assert [result.receipt for result in stage.rig.results()] == [stage.site.reference("order 1/é")]


@pytest.mark.parametrize(
    ("endpoint", "later_fault"), [("post", Reset()), ("post", Refuse()), ("page", Status(500))], ids=repr
)
def test_an_idempotent_job_that_may_have_been_accepted_ends_unknown_never_failed(make_stage, endpoint, later_fault):
    stage = make_stage(site={"idempotent": True})
    stage.site.inject("post", Reset(after=True))
    stage.send("a")
    stage.invoke()
    stage.site.inject(endpoint, later_fault, times=None)
    stage.finish()
    assert (stage.state(), stage.rig.job("a").attempts, stage.dead_letters()) == ("unknown", 3, [])
    assert len(stage.site.accepted()) == 1


def test_a_target_that_is_no_longer_declared_idempotent_gets_no_second_post(make_stage):
    stage = make_stage(site={"idempotent": True})
    stage.site.inject("post", Reset(after=True))
    stage.send("a")
    stage.invoke()
    stage.redeploy(targets={"site": stage.site.target(idempotent=False)})
    stage.finish()
    assert (stage.state(), stage.seen()) == ("unknown", (1, 1))


def test_a_post_whose_connection_was_never_made_is_simply_retried(stage):
    stage.provider.inject("poll", lambda _: stage.site.stop_listening())
    stage.send("a")
    stage.invoke()
    assert (stage.history()[-1], stage.site.posts()) == (("waiting", "post_not_sent"), [])
    stage.provider.clear()
    stage.site.listen()
    stage.finish()
    assert (stage.state(), stage.seen()) == ("succeeded", (2, 1))


@pytest.mark.parametrize(("decision", "fault", "posts"), [("posted", Reset(after=True), 1), ("retry", Reset(), 2)])
def test_a_person_settles_an_unknown_job(stage, decision, fault, posts):
    stage.site.inject("post", fault)
    stage.run("a")
    stage.rig.operate("resolve", job_id="a", decision=decision)
    stage.finish()
    assert (len(stage.site.posts()), len(stage.site.accepted()), len(stage.rig.results())) == (posts, 1, 1)
    with pytest.raises(Refused, match="job a is succeeded"):
        stage.rig.operate("resolve", job_id="a", decision="retry")


def test_a_token_too_old_to_arrive_in_time_is_not_posted(stage, monkeypatch):
    stage.provider.inject("poll", Delay(0.15, after=True))
    stage.send("a")
    with monkeypatch.context() as patch:
        patch.setitem(TRAITS, CaptchaType.RECAPTCHA_V2, replace(TRAITS[CaptchaType.RECAPTCHA_V2], token_life=0.3))
        stage.invoke()
    assert (stage.history()[-1], stage.site.posts()) == (("waiting", "token_expired"), [])
    stage.finish()
    [post] = stage.site.posts()
    assert post.value("g-recaptcha-response") == stage.provider.tasks()[1].answer


@pytest.mark.parametrize("fault", [Refuse(), Status(429, headers={"Retry-After": "0"})], ids=["refused", "429"])
def test_a_refused_token_is_never_sent_again(stage, fault):
    stage.site.inject("post", fault, times=2)
    stage.run("a")
    tokens = [post.value("g-recaptcha-response") for post in stage.site.posts()]
    assert tokens == [task.answer for task in stage.provider.tasks()]
    assert (stage.state(), len(set(tokens))) == ("succeeded", 3)
