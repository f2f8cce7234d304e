"""What goes wrong with forms on Django and Flask, and the notices that the person on call gets for it."""

import pytest

from captcha_pipeline_testing.simulators import Code
from tests.checks.real_forms import FIELDS
from tests.checks.watch import INTERVAL

FOUR = ["django0", "django1", "django2", "django3"]
ALL = [*FOUR, "flask0", "flask1"]
CONSENT = "User-agent: captcha-pipeline\nAllow: /\n"


def watching(forms, names):
    watch = forms.watch({name: {} for name in names})
    watch.work()
    assert watch.rig.operate("status")["checks"] == {"up": len(names)}
    return watch


def breaks_and_recovers(forms, watch, name, fault):
    """Returns the opening notice, and sees that there is one of each kind."""
    watch.work()
    assert watch.check(name)["status"] == "up"
    forms.set(name, fault)
    watch.intervals(3)
    assert (watch.check(name)["status"], watch.check(name)["uptime"]["day"]) == ("down", 25)
    forms.set(name, "")
    watch.intervals()
    assert watch.webhook.incidents() == [f"opened site: {name}", f"closed site: {name}"]
    return watch.webhook.accepted[0]


@pytest.mark.parametrize("name", ["django0", "flask0"])
def test_a_form_that_says_thanks_and_stores_nothing_is_down(forms, name):
    notice = breaks_and_recovers(forms, forms.watch({name: {}}, lookup=True), name, "forgetful")
    assert (notice["reason"], notice["step"], len(forms.records())) == ("not_stored", "lookup", 2)


def test_a_record_that_an_earlier_run_left_proves_nothing_and_the_check_says_so(forms, cli):
    constant = {"fields": FIELDS | {"message": "The same each time"}}
    watch = forms.watch({"django0": constant, "django1": constant | {"lookup": False}}, lookup=True)
    watch.work()
    check = watch.check("django0")
    assert (check["results"], watch.check("django1")["results"]) == (["inconclusive"], ["passed"])
    assert "Put {run_id} in a field that lookup.url names" in check["detail"]
    doctor = cli(watch, "doctor")
    assert (doctor.exit_code, doctor.stdout.count("cannot be looked up")) == (1, 1)


@pytest.mark.parametrize("name", ["django0", "flask0"])
def test_a_form_that_stops_checking_the_token_is_down(forms, name):
    forms.set("robots", CONSENT)
    watch = forms.watch({name: {"bad_token": True}})
    notice = breaks_and_recovers(forms, watch, name, "trusting")
    assert (notice["reason"], watch.provider.requests("submit")) == ("captcha_not_checked", [])
    assert watch.rig.operate("status")["targets"][name[:-1]]["last_success"] is None


@pytest.mark.parametrize(
    "robots",
    [
        "",
        "User-agent: *\nAllow: /\n",
        "User-agent: captcha-pipeline\nDisallow:\n",
        "User-agent: captcha-pipeline\nAllow: /another/\n",
    ],
)
def test_without_the_owners_word_no_bad_token_is_posted(forms, cli, robots):
    forms.set("django0", "trusting")  # so that any post would leave a record
    forms.set("robots", robots)
    watch = forms.watch({"django0": {"bad_token": True}})
    result = cli(watch, "checks", "--run", "django0")
    assert (result.exit_code, forms.records()) == (3, [])
    assert "'User-agent: captcha-pipeline' and 'Allow: /django0/'" in result.stdout


def test_the_owner_can_take_the_word_back_at_once_and_a_job_can_never_ask_for_a_bad_token(forms, cli):
    forms.set("django0", "trusting")
    forms.set("robots", CONSENT)
    watch = forms.watch({"django0": {"bad_token": True}})
    watch.rig.deliver({"job_id": "a", "pageurl": f"{forms.origins['django']}/django0/", "bad_token": True})
    assert [one["reason"] for one in watch.rig.operate("status")["recent_rejections"]] == ["malformed"]
    watch.work()
    forms.set("robots", "")
    watch.intervals()
    assert (len(forms.records()), watch.check("django0")["reason"]) == (1, "no_consent")
    assert "add the two lines" in cli(watch, "doctor").stdout


def test_a_page_that_gets_slow_is_down(forms):
    watch = forms.watch({"flask0": {"max_seconds": 0.5, "failures_before_alarm": 1}})
    forms.set("flask0", "slow")
    watch.work()
    watch.declare({"flask0": watch.rig.table["checks"]["flask0"] | {"max_seconds": 30}})
    watch.intervals()
    assert watch.webhook.incidents() == ["opened site: flask0", "closed site: flask0"]
    assert watch.webhook.accepted[0]["reason"] == "too_slow"


def test_a_site_with_four_forms_dies(forms):
    watch = watching(forms, ALL)
    forms.server("stop", "django")
    watch.intervals(3)
    forms.server("start", "django")
    watch.intervals()
    assert watch.webhook.incidents() == [f"{state} site: {' '.join(FOUR)}" for state in ("opened", "closed")]
    opening, closing = (notice["text"] for notice in watch.webhook.accepted)
    assert opening.startswith(f"4 checks down at {forms.origins['django']}, since")
    assert ("`django0`, `django1`, `django2`, `django3`" in opening, "refused" in opening) == (True, True)
    assert closing.startswith("Over after 30 min.")
    assert len(watch.changes()) == 8


def test_a_second_cause_is_never_hidden_by_the_first(forms):
    watch = watching(forms, FOUR)
    forms.set("django0", "secret")
    forms.set("django1", "mail")
    watch.intervals(2)
    assert sorted(watch.webhook.incidents()) == ["opened site: django0", "opened site: django1"]
    assert "We could not verify that you are human." in str(watch.webhook.accepted)
    watch.webhook.accepted.clear()

    forms.set("django2", "secret")  # it worked while django0 failed, so the first notice does not cover it
    watch.intervals(2)
    forms.server("stop", "django")
    watch.intervals(2)
    forms.server("start", "django")
    watch.intervals(2)
    assert watch.webhook.incidents() == [
        "opened site: django2",
        *(f"{state} site: {' '.join(FOUR)}" for state in ("opened", "closed")),
    ]
    assert "for another cause: `django0`, `django1`, `django2`" in watch.webhook.accepted[-1]["text"]


def test_the_provider_fails_and_recovers(forms):
    watch = watching(forms, ALL)
    watch.provider.inject("submit", Code("ERROR_SERVER_ERROR"), times=None)
    watch.intervals(5)
    watch.provider.clear()
    watch.intervals(3)
    assert watch.webhook.incidents() == [f"{state} provider: {' '.join(ALL)}" for state in ("opened", "closed")]


def test_a_deploy_under_a_pause_tells_nobody_and_can_be_verified(forms, cli):
    watch = watching(forms, ALL)
    assert cli(watch, "pause", "--target", "django").exit_code == 0
    forms.server("stop", "django")
    watch.intervals(5)
    assert watch.rig.operate("status")["checks"] == {"paused": 4, "up": 2}
    assert cli(watch, "checks", "--run", "django0").exit_code == 1
    assert cli(watch, "checks", "--run", "django0").exit_code == 1
    forms.server("start", "django")
    assert cli(watch, "checks", "--run", "django0").exit_code == 0
    cli(watch, "resume", "--target", "django")
    watch.work()
    assert watch.webhook.received == []
    assert {(one["status"], one["uptime"]["day"]) for one in watch.rig.operate("checks")["checks"]} == {("up", 100)}
    assert [status for name, status in watch.changes() if name == "django0"] == ["paused", "up"]


def test_the_worker_dies_and_then_a_form_breaks(forms):
    watch = watching(forms, ALL)
    watch.rig.pass_time(INTERVAL)
    watch.pipeline.sweep()  # it dies with runs that it has started
    watch.rig.pass_time(10 * INTERVAL)
    forms.set("flask1", "secret")
    watch.work()
    assert watch.webhook.incidents() == [f"{state} worker: {' '.join(ALL)}" for state in ("opened", "closed")]
    assert "Failed the latest run, for another cause: `flask1`" in watch.webhook.accepted[1]["text"]
    watch.intervals(3)
    assert watch.webhook.incidents()[2:] == ["opened site: flask1"]
