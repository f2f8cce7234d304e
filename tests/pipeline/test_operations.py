"""The operator's events."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from captcha_pipeline.config import Settings
from captcha_pipeline.operations.actions import operate
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_testing.simulators import Code, Reset, Status, Unsolvable

EVENTS = Path(__file__).parents[2] / "events"


def check(rig, path="turnstile", **keys):
    return rig.operate("check", url=f"{rig.site.url}/{path}", **keys)


def findings(pipeline):
    answer = operate(pipeline, {"action": "doctor"}, patience=0)
    return {finding["subject"]: finding["level"] for finding in answer["findings"]}


def test_each_sample_event_works(rig):
    def sample(action):
        text = (EVENTS / f"admin-{action}.json").read_text()
        event = json.loads(text.replace("https://app.example.test/contact", f"{rig.site.url}/turnstile"))
        assert event["action"] == action
        return operate(rig.pipeline, event)

    rig.site.inject("post", Reset(after=True))
    rig.deliver(rig.site.job("order-7"))
    sample("pause")
    rig.deliver(rig.site.job("order-8"))
    assert sample("status")["paused"]
    assert sample("show")["job"] == sample("list")["jobs"][0]
    assert (sample("resolve")["state"], sample("cancel")["cancelled"]) == ("succeeded", 1)
    assert [record["job_id"] for record in sample("records")["records"]] == sample("forget")["forgotten"] == ["order-7"]
    assert [refusal["job_id"] for refusal in sample("retry")["refused"]] == ["order-8"]
    assert sample("check_history")["checks"] == []
    assert sample("resume")["lifted"] == ["pause"]
    assert (sample("check")["widget"]["type"], len(rig.provider.tasks())) == ("turnstile", 1)
    assert {finding["level"] for finding in sample("doctor")["findings"]} == {"ok"}
    assert Settings.model_validate(sample("settings")) == rig.settings


@pytest.mark.parametrize(
    ("event", "advice"),
    [
        ("status", "The actions are"),
        ({"action": "show", "jobid": "a"}, "Did you mean job_id"),
        ({"action": "list", "job_ids": ["a"] * 1001}, "at most 1000"),
        ({"action": "check", "url": "http://127.0.0.1:9/", "solve": "no"}, "solve"),
    ],
)
def test_a_malformed_event_is_refused_with_advice(event, advice):
    with pytest.raises(Refused, match=advice):
        operate(None, event)


def test_pages_of_large_rows_fit_lambdas_limit_and_miss_no_job(rig):
    rig.operate("pause")
    for number in range(7):
        rig.deliver(rig.site.job(f"job-{number}"))
    rig.sql("UPDATE captcha_jobs SET detail = repeat('é', 160000)")
    first = rig.operate("list")
    second = rig.operate("list", after=first["next"])
    assert (len(json.dumps(first)) < 6_000_000, second["next"]) == (True, None)
    assert [job["job_id"] for job in first["jobs"] + second["jobs"]] == [f"job-{number}" for number in range(7)]


@pytest.mark.parametrize("target", [{"paths": ["/other"]}, {"expires": "2020-01-01"}])
def test_check_contacts_nothing_without_an_authorization(make_rig, target):
    rig = make_rig(target=target)
    with pytest.raises(Refused):
        check(rig, solve=True)
    assert rig.site.requests() == rig.provider.requests() == []


def test_a_trial_solve_posts_nothing_shows_no_token_and_frees_its_slot(rig):
    rig.provider.answer = lambda task: "the-token"
    answers = [check(rig, solve=True), check(rig, "image", image_selector="#captcha", solve=True)]
    assert [(answer["problem"], answer["solve_seconds"] is None) for answer in answers] == [(None, False)] * 2
    assert [task.type for task in rig.provider.tasks()] == ["turnstile", "image"]
    assert "the-token" not in json.dumps(answers)
    rig.provider.inject("submit", Unsolvable())
    assert check(rig, solve=True)["problem"]["reason"] == "unsolvable"
    assert (rig.site.posts(), rig.operate("status")["slots_in_use"]) == ([], 0)


def test_a_trial_solve_stays_within_the_plan(make_rig):
    rig = make_rig(simulate={"threads": 1}, types={"recaptcha_v2": {"max_concurrent": 1}})
    poll = rig.provider.hold("poll")
    with rig.running([rig.site.job()], workers=1):
        poll.wait()
        answer = check(rig, solve=True)
        poll.release()
    assert (answer["problem"]["reason"], answer["widget"]["type"]) == ("plan_full", "turnstile")
    assert len(rig.provider.submits()) == 1


def test_no_solve_is_bought_for_a_widget_that_the_provider_lacks(rig):
    assert check(rig, "hcaptcha", solve=True)["problem"]["reason"] == "unsupported_type"
    assert rig.provider.requests() == []


def test_a_check_takes_one_turn_of_the_targets_rate_solve_or_not(make_rig):
    rig = make_rig(target={"max_per_minute": 2})
    assert check(rig)["problem"] is check(rig, solve=True)["problem"] is None
    assert (check(rig)["problem"]["reason"], len(rig.site.requests())) == ("target_rate", 2)


def test_a_retry_after_met_by_check_holds_back_checks_and_jobs(rig):
    rig.site.inject("page", Status(429, headers={"Retry-After": "60"}))
    assert check(rig)["problem"]["reason"] == check(rig)["problem"]["reason"] == "target_busy"
    rig.deliver(rig.site.job("a"))
    assert (rig.job("a").reason, len(rig.site.requests())) == ("target_busy", 1)


def test_doctor_tells_of_authorizations_that_end_soon_or_have_ended(make_rig):
    today = datetime.now(UTC).date()
    ends = {"ended": -1, "soon": 30, "later": 40}
    rules = {"origins": ["http://127.0.0.1:9"], "authorization": "Ours", "success": {"status": 200}}
    rig = make_rig(
        provider={"threads": 4},
        targets={
            name: rules | {"paths": [f"/{name}"], "expires": today + timedelta(days)} for name, days in ends.items()
        },
    )
    found = findings(rig.pipeline)
    assert [found[f"target {name}"] for name in ends] == ["problem", "warning", "ok"]
    assert (found["threads"], rig.provider.submits()) == ("warning", [])


def test_doctor_tells_a_refused_key_from_one_that_it_cannot_confirm(rig):
    rig.provider.inject("threadsinfo", Code("ERROR_KEY_DOES_NOT_EXIST"))
    rig.provider.inject("threadsinfo", Status(502))
    assert [findings(rig.pipeline)["key"] for _ in range(3)] == ["problem", "warning", "ok"]
    rig.provider.stop_listening()
    assert findings(rig.pipeline)["provider"] == "problem"


def test_doctor_goes_on_without_the_database(rig, tmp_path):
    found = findings(Pipeline(rig.settings, Database(f"host={tmp_path}"), rig.key, None))
    assert (found["database"], found["key"]) == ("problem", "ok")
