"""A new key, password, rule or run lifts only the stops that it can have fixed."""

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.states import HoldCause, Reason
from captcha_pipeline.rules.lanes import ACCOUNT_GATE
from captcha_pipeline.store import gates
from captcha_pipeline_testing.simulators import Status

REMEDIES = {
    "key": ("lift_key_pause", {}),
    "password": ("lift_sign_in_hold", {"target": "site"}),
    "rule": ("lift_jobs_hold", {"target": "site"}),
    "run": ("lift_for_run", {"targets": ["site"]}),
    "run elsewhere": ("lift_for_run", {"targets": ["other"]}),
    "resume": ("resume", {}),
}


def stop(stage, kind):
    if kind in set(HoldCause):
        stage.pipeline.store.run(Deadline.after(10), gates.hold, "site", kind, HoldCause(kind))
    elif kind == "key":
        stage.pipeline.store.run(Deadline.after(10), gates.shut, ACCOUNT_GATE, Reason.ACCOUNT_ERROR, kind)
    else:
        stage.rig.operate("pause", **({"target": "site"} if kind == "target paused" else {}))


@pytest.mark.parametrize(
    ("stops", "lifted_by"),
    [
        (["key"], {"key", "run", "run elsewhere"}),
        (["sign_in"], {"password", "run"}),
        (["jobs"], {"rule", "run"}),
        (["rate"], {"run"}),
        (["robots_txt"], set()),
        (["paused"], set()),
        (["target paused"], set()),
        (["sign_in", "target paused"], set()),
        (["target paused", "sign_in"], set()),
        (["jobs", "robots_txt"], set()),
        (["robots_txt", "sign_in"], set()),
    ],
)
def test_a_job_is_posted_only_after_its_stops_own_remedy(stage, stops, lifted_by):
    posted = set()
    for name, (action, arguments) in REMEDIES.items():
        for kind in stops:
            stop(stage, kind)
        stage.send(name)
        stage.drain()
        stage.rig.operate(action, **arguments)
        stage.drain()
        posted |= {post.job_id for post in stage.site.posts()}
        stage.rig.operate("cancel", target="site")
        stage.rig.operate("resume")
    assert posted == {*lifted_by, "resume"}


def test_the_answer_names_what_still_stops_the_jobs(make_stage):
    stage = make_stage(site={"robots": "User-agent: captcha-pipeline\nDisallow: /"})
    stage.send("a")
    stage.drain()
    stop(stage, "key")
    answer = stage.rig.operate("lift_for_run", targets=["site"])
    assert [one["detail"] for one in answer["lifted"]] == ["key"]
    [remaining] = answer["remaining"]
    assert (remaining["target"], "only `resume --target site`" in remaining["remedy"]) == ("site", True)


def test_a_target_without_a_success_rule_is_held_at_its_first_unknown_job(make_stage):
    stage = make_stage(target={"success": None})
    stage.send("a", "b")
    stage.drain()
    held = stage.rig.operate("show", job_id="b")["job"]
    assert (held["detail"], len(stage.site.posts())) == ("no success rule yet: captcha-pipeline learn a", 1)


def test_a_refusal_that_a_retry_cannot_help_is_not_retried(stage):
    stage.site.inject("post", Status(405))
    stage.run("a")
    assert (stage.history()[-1], stage.seen()) == (("failed", "post_refused"), (1, 1))
