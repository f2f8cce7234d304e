import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from captcha_pipeline.config import ConfigError, Settings, load_settings
from captcha_pipeline.config.secret_urls import needs_apprise
from captcha_pipeline.operations.check_findings import share_of_the_plan
from captcha_pipeline.rules.record_lookup import why_unprovable
from tests.support.rig import to_toml

PAGE = "https://app.example.test/contact"
TARGET = {"origins": ["https://app.example.test"], "authorization": "Ours", "success": {"text": "Thank you"}}
NOON = datetime(2027, 1, 8, 12, tzinfo=UTC)
HOOK = "https://hooks.example.test/services/s3cr3t"


@pytest.fixture
def load(tmp_path):
    def load(checks, target=None, **tables):
        checks = {name: {"pageurl": PAGE} | keys for name, keys in checks.items()}
        path = tmp_path / "pipeline.toml"
        path.write_text(to_toml({"targets": {"app": TARGET | (target or {})}, "checks": checks, **tables}))
        return load_settings(path)

    return load


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({}, "checks.a: needs either every or cron"),
        ({"every": "1h", "cron": "0 6 * * *"}, "checks.a: needs either every or cron"),
        ({"evry": "1h"}, "checks.a.evry: unknown key. Did you mean every?"),
        ({"every": "1h", "feilds": {}}, "Did you mean fields?"),
        ({"every": 15}, 'checks.a.every: should be a whole number and s, m, h or d, such as "15m"'),
        *[({"every": text}, "checks.a.every") for text in ("15", "0m", "-1m", "1.5h", "1w", "367d", "9" * 30 + "d")],
        ({"cron": "0 6 * * ? *"}, "checks.a.cron: should have five fields"),
        ({"cron": "61 6 * * *"}, "checks.a.cron: has a bad minute"),
        ({"cron": "0 0 30 2 *"}, "checks.a.cron: has a bad day-of-month"),
        ({"cron": "0 0 */20 * 1#2"}, "checks.a.cron: names a day that never comes"),
        *[({"cron": "0 6 * * *", "timezone": zone}, "IANA name") for zone in ("Mars/Base", "../x", "Europe", "")],
        ({"every": "1h", "timezone": "UTC"}, "timezone is only for cron"),
        ({"every": "1h", "max_seconds": 0}, "checks.a.max_seconds"),
        ({"every": "1h", "type": "none", "bad_token": True}, "checks.a: bad_token needs a CAPTCHA"),
        ({"every": "1h", "job_id": "x"}, "checks.a.job_id: is not for a check"),
        ({"every": "1h", "failures_before_alarm": 0}, "checks.a.failures_before_alarm"),
        ({"every": "1h", "pageurl": "https://other.example.test/"}, "checks.a: no target covers"),
        ({"every": "1h", "submit_url": "https://other.example.test/"}, "checks.a: submit_url leads to"),
        ({"every": "1h", "type": "hcaptcha"}, "checks.a: CaptchaAI does not solve hCaptcha"),
        ({"every": "1h", "type": "image"}, "type image needs image_selector"),
        ({"every": "1h", "fields": {"a": "x" * 300_000}}, "checks.a: larger than the limit"),
        ({"every": "1h", "fields": {"a": "{run_id}" * 10_000}}, "checks.a: larger than the limit"),
    ],
)
def test_a_mistake_in_a_check_is_named(load, keys, error):
    with pytest.raises(ConfigError) as raised:
        load({"a": keys})
    assert error in str(raised.value)


@pytest.mark.parametrize("name", ["", "my form", "kontakt-ü", "-x", "x" * 101])
def test_a_name_must_suit_an_alarm(load, name):
    with pytest.raises(ConfigError, match="ASCII letters"):
        load({name: {"every": "1h"}})


@pytest.mark.parametrize(
    ("schedules", "rate", "fits"),
    [
        ([{"every": "1m"}], 1, True),
        ([{"every": "59s"}], 1, False),
        ([{"every": "10m"}] * 3, 0.3, True),
        ([{"every": "1m"}, {"every": "1d"}], 1, False),
        ([{"cron": "0,10 6 * * *"}], 0.1, True),
        ([{"cron": "0,55 6,7 * * *"}], 0.1, False),
    ],
)
def test_a_targets_checks_must_fit_its_rate_together(load, schedules, rate, fits):
    checks = {f"c{number}": keys for number, keys in enumerate(schedules)}
    if fits:
        assert list(load(checks, {"max_per_minute": rate}).checks) == list(checks)
    else:
        with pytest.raises(ConfigError, match=r"above targets\.app\.max_per_minute"):
            load(checks, {"max_per_minute": rate})


def test_an_expired_authorization_does_not_stop_the_settings_from_loading(load):
    assert list(load({"a": {"every": "1h"}}, {"expires": "2020-01-01"}).checks) == ["a"]


def test_a_run_is_a_job_with_the_time_and_its_id_filled_in(load):
    fields = {"message": "At {time}, {json} stays", "tags": ["{run_id}", 2], "terms": True}
    check = load({"a": {"every": "1h", "fields": fields, "metadata": {"team": "web"}}}).checks["a"]
    assert json.loads(check.job("run-1", NOON, NOON + timedelta(hours=1)).body) == {
        "job_id": "run-1",
        "pageurl": PAGE,
        "fields": {"message": "At 2027-01-08T12:00:00Z, {json} stays", "tags": ["run-1", "2"], "terms": True},
        "metadata": {"team": "web"},
        "not_after": "2027-01-08T13:00:00+00:00",
    }


@pytest.mark.parametrize(("keys", "expected"), [({}, "turnstile"), ({"type": "recaptcha_v2"}, "recaptcha_v2")])
def test_a_run_takes_its_targets_defaults(load, keys, expected):
    settings = load({"a": {"every": "1h", **keys}}, {"type": "turnstile"})
    assert settings.with_defaults(settings.checks["a"].job("run-1", NOON, NOON)).type == expected


def test_checks_survive_the_trip_from_a_stack_and_notify_url_does_not(load):
    checks = {"a": {"every": "1h", "fields": {"x": ["1"]}, "files": {"cv": "cv.pdf"}}, "b": {"cron": "0 6 * * *"}}
    settings = load(checks, notify_url=HOOK)
    dumped = settings.model_dump(mode="json", exclude_defaults=True)
    assert Settings.model_validate(dumped).checks == settings.checks
    assert settings.notify_url == HOOK
    assert "s3cr3t" not in f"{dumped} {settings!r} {settings.model_dump_json()}"


def test_notify_url_comes_from_the_environment_first(load, monkeypatch):
    monkeypatch.setenv("CAPTCHA_PIPELINE_NOTIFY_URL", f" {HOOK}/2\n")
    assert load({}, notify_url=HOOK).notify_url == f"{HOOK}/2"


@pytest.mark.parametrize("url", ["http://hooks.example.test/s3cr3t", "hooks.example.test/s3cr3t"])
def test_a_bad_notify_url_is_refused_without_being_repeated(load, monkeypatch, url):
    with pytest.raises(ConfigError, match=r"notify_url: .*https") as in_file:
        load({}, notify_url=url)
    monkeypatch.setenv("CAPTCHA_PIPELINE_NOTIFY_URL", url)
    with pytest.raises(ConfigError, match=r"CAPTCHA_PIPELINE_NOTIFY_URL: .*https") as in_environment:
        load({})
    assert "s3cr3t" not in f"{in_file.value} {in_environment.value}"


def test_settings_without_a_cron_do_not_import_its_library(load, tmp_path):
    load({"a": {"every": "1h"}})
    code = "import sys, captcha_pipeline.config as c; c.load_settings(); sys.exit('cronsim' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("count", "keys", "level", "words"),
    [
        (12, {"every": "15m"}, "ok", "1,152 runs per day. They take about 8.0% of the plan (0.40 of 5 threads)"),
        (6, {"every": "1m"}, "warning", "60.0% of the plan"),
        (12, {"every": "1m"}, "problem", "120.0% of the plan"),
        (1, {"every": "1s"}, "ok", "20.0% of the plan"),
        (12, {"every": "1m", "type": "none"}, "ok", "0.0% of the plan"),
        (12, {"every": "1m", "bad_token": True}, "ok", "0.0% of the plan"),
    ],
)
def test_doctor_gives_the_checks_share_of_the_plan(load, count, keys, level, words):
    finding = share_of_the_plan(load({f"c{number}": keys for number in range(count)}))
    assert finding.level == level
    assert words in finding.detail


@pytest.mark.parametrize(
    ("url", "through_apprise"),
    [
        (HOOK, False),
        ("https://hooks.slack.com/services/T0/B0/x", False),
        ("https://discord.com/api/webhooks/1/token/slack", False),
        ("https://discord.com/api/webhooks/1/token", True),
        ("https://prod-1.westus.logic.azure.com:443/workflows/1f/triggers/manual/paths/invoke?sig=x", True),
        ("https://a.api.powerplatform.com/powerautomate/direct/workflows/1/triggers/manual/paths/invoke?s", True),
        ("pagerduty://key@token", True),
        ("mailtos://oncall:pass@example.test", True),
    ],
)
def test_an_address_that_plain_json_does_not_suit_goes_to_apprise(load, url, through_apprise):
    assert needs_apprise(load({}, notify_url=url).notify_url) is through_apprise


def test_heartbeat_url_is_a_secret_too(load, monkeypatch):
    monkeypatch.setenv("CAPTCHA_PIPELINE_HEARTBEAT_URL", HOOK)
    settings = load({})
    assert (settings.heartbeat_url, settings.without_watching().heartbeat_url) == (HOOK, None)
    assert "s3cr3t" not in f"{settings!r} {settings.model_dump_json()}"
    monkeypatch.setenv("CAPTCHA_PIPELINE_HEARTBEAT_URL", "http://beat.example.test/s3cr3t")
    with pytest.raises(ConfigError, match=r"^CAPTCHA_PIPELINE_HEARTBEAT_URL: should use https[^3]*$"):
        load({})


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"targets": ["ap"]}, "maintenance.night.targets: no target is named ap. Did you mean app?"),
        ({"targets": []}, "maintenance.night.targets: is empty"),
        ({"duration": "half an hour"}, "maintenance.night.duration: should be a whole number"),
        ({"cron": "0 2"}, "maintenance.night.cron: should have five fields"),
    ],
)
def test_a_mistake_in_a_maintenance_window_is_named(load, keys, error):
    with pytest.raises(ConfigError) as raised:
        load({}, maintenance={"night": {"cron": "0 2 * * *", "duration": "30m"} | keys})
    assert error in str(raised.value)


@pytest.mark.parametrize(("minute", "end"), [(-2, None), (-1, 30), (0, 30), (29.9, 30), (30, None)])
def test_a_window_opens_a_sweep_early_in_its_own_zone(load, minute, end):
    window = {"cron": "0 13 * * *", "timezone": "Europe/Berlin", "duration": "30m"}
    window = load({}, maintenance={"lunch": window}).maintenance["lunch"]
    until = window.open_until(NOON + timedelta(minutes=minute), lead=timedelta(minutes=1))
    assert until == (end and NOON + timedelta(minutes=end))


@pytest.mark.parametrize(
    ("references", "problem"),
    [
        (["R-{run_id}", "R-{run_id}"], None),
        (["a {time}", "b {time}"], None),
        (["{time}", "{time}"], "other runs post the same fields.ref"),
        (["R-1"], "other runs post the same fields.ref"),
        ([""], "the check gives no fields.ref"),
    ],
)
def test_only_a_value_of_its_own_can_prove_that_a_run_was_stored(load, references, problem):
    lookup = {"url": "https://app.example.test/find?ref={fields.ref}", "found": {"text": "Open"}}
    checks = {f"c{number}": {"every": "1h", "fields": {"ref": text}} for number, text in enumerate(references)}
    why = why_unprovable(load(checks, {"lookup": lookup}), "c0")
    assert problem in why if problem else why is None
