"""The alarms and widgets of scheduled checks."""

import re

import pytest

from captcha_pipeline.config import ConfigError
from captcha_pipeline_cdk.check_limits import MAX_CHECKS
from tests.infra.host import ROOT
from tests.infra.template import RUNNING, target
from tests.infra.variants import CONTACT, check


def test_a_check_rings_for_an_incident_and_says_when_that_is_over(tuned):
    alarm = tuned.alarm("CheckDown-contact")
    assert (alarm["AlarmName"], alarm["MetricName"]) == ("Second-CheckDown-contact", "CheckIncidents")
    assert {each["Name"]: each["Value"] for each in alarm["Dimensions"]} == {"service": "Second", "check": "contact"}
    assert (alarm["ComparisonOperator"], alarm["Threshold"], alarm["Period"]) == ("GreaterThanThreshold", 0, 120)
    assert "`captcha-pipeline checks --stack Second`" in alarm["AlarmDescription"]


def test_the_alarms_are_those_of_the_how_to_and_none_speaks_while_its_metric_has_no_value(tuned):
    alarms = [alarm for alarm in map(tuned.follow, tuned.ids("Alarm")) if "-Check" in alarm["AlarmName"]]
    how_to = (ROOT / "docs/how-to/scheduled-check.md").read_text()
    told = re.findall(r"^\| `STACK-([\w-]+)` \| `(\w+)` \|", how_to, re.MULTILINE)
    expected = {
        (f"Second-{name.replace('NAME', one)}", metric) for name, metric in told for one in ("apply", "contact")
    }
    assert {(alarm["AlarmName"], alarm["MetricName"]) for alarm in alarms} == expected
    for alarm in alarms:
        assert alarm["AlarmActions"] == alarm["OKActions"] == [tuned.outputs["AlarmTopic"]]
        assert (alarm["TreatMissingData"], alarm.get("InsufficientDataActions")) == ("ignore", None)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        (CONTACT + "".join(check(f"c{number}") for number in range(351)), "there are 351, and a stack has room for"),
        ('notify_url = "pagerduty://s3cr3t@key"' + CONTACT, "notify_url: needs Apprise"),
    ],
    ids=["too many", "apprise"],
)
def test_what_a_stack_cannot_do_is_refused_before_anything_is_built(tmp_path, settings, error):
    from captcha_pipeline_cdk.plan import load_plan

    (tmp_path / "pipeline.toml").write_text(settings)
    with pytest.raises(ConfigError, match=error):
        load_plan(tmp_path / "pipeline.toml")


def test_the_addresses_for_notices_are_in_nothing_that_is_deployed(tuned, sample):
    code = tuned.asset(tuned.function_id("sweeper"))
    deployed = [path for folder in (code, tuned.folder) for path in folder.rglob("*") if path.is_file()]
    assert [path.name for path in deployed if b"s3cr3t" in path.read_bytes()] == []
    assert code / "pipeline.toml" in deployed
    told = "".join(path.read_text() for path in tuned.folder.glob("*.json"))
    assert ("set-url notify_url --stack Second" in told, "set-url heartbeat_url" in told) == (True, False)

    for output, variable in {
        "NotifyUrlSecret": "NOTIFY_URL_SECRET",
        "HeartbeatUrlSecret": "HEARTBEAT_URL_SECRET",
    }.items():
        secret = tuned.outputs[output]
        reading = ("secretsmanager:GetSecretValue", target(secret))
        assert [name for name in (*RUNNING, "reader") if reading in tuned.grants(name)] == ["sweeper", "admin"]
        assert tuned.variables("sweeper")[variable] == tuned.variables("admin")[variable] == secret
        assert (tuned.follow(secret).keys(), output in sample.outputs) == ({"Description"}, False)


def test_the_most_checks_leave_room_for_the_rest_of_a_stack(tuned):
    spare = 20  # for the passwords of more portals
    assert len(tuned.resources) + MAX_CHECKS + spare <= 500


def test_adding_a_check_changes_no_other_checks_alarms(templates):
    def of_checks(template):
        alarms = {name: template.follow(name) for name in template.ids("Alarm")}
        return {name: alarm for name, alarm in alarms.items() if alarm["MetricName"].startswith("Check")}

    one, two = of_checks(templates["own_vpc"]), of_checks(templates["tuned"])
    assert (len(one), len(two)) == (1, 2)
    assert one.items() <= two.items()


@pytest.mark.parametrize("step", ["Page", "Post", "Solve"])
def test_the_dashboard_times_each_step_of_each_check_apart(tuned, step):
    [[line]] = tuned.widgets()[f"Checks: {step.lower()} time"]["metrics"]
    assert f'{{CaptchaPipeline,service,check}} MetricName="Check{step}Time" service="Second"' in line["expression"]


def test_the_dashboard_shows_the_status_of_checks_only_if_there_are_any(sample, tuned):
    shown = [tuned.follow(name)["AlarmName"] for name in tuned.widgets()["Checks"]["alarms"]]
    assert shown == ["Second-CheckDown-apply", "Second-CheckDown-contact"]
    assert [title for title in sample.widgets() if title.startswith("Checks")] == []
