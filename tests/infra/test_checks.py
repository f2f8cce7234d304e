"""The alarms and widgets of scheduled checks."""

import pytest


def test_a_check_rings_while_it_is_down_and_says_when_it_recovers(tuned):
    alarm = tuned.alarm("CheckDown-contact")
    assert (alarm["AlarmName"], alarm["MetricName"]) == ("Second-CheckDown-contact", "CheckDown")
    assert {each["Name"]: each["Value"] for each in alarm["Dimensions"]} == {"service": "Second", "check": "contact"}
    assert (alarm["ComparisonOperator"], alarm["Threshold"], alarm["Period"]) == ("GreaterThanThreshold", 0, 120)
    assert alarm["AlarmActions"] == alarm["OKActions"] == [tuned.outputs["AlarmTopic"]]
    assert alarm["TreatMissingData"] == "ignore"
    assert "`captcha-pipeline checks contact --stack Second`" in alarm["AlarmDescription"]


def test_a_check_that_goes_stale_or_falls_silent_rings_another_alarm(tuned):
    alarm = tuned.alarm("CheckStale-contact")
    assert (alarm["MetricName"], alarm["Threshold"], alarm["TreatMissingData"]) == ("CheckStale", 0, "missing")
    topic = [tuned.outputs["AlarmTopic"]]
    assert alarm["AlarmActions"] == alarm["OKActions"] == alarm["InsufficientDataActions"] == topic
    assert "contact (every 15m)" in alarm["AlarmDescription"]


def test_adding_a_check_changes_no_other_checks_alarms(templates):
    def of_checks(template):
        alarms = {name: template.follow(name) for name in template.ids("Alarm")}
        return {name: alarm for name, alarm in alarms.items() if alarm["MetricName"].startswith("Check")}

    one, two = of_checks(templates["own_vpc"]), of_checks(templates["tuned"])
    assert (len(one), len(two)) == (2, 4)
    assert one.items() <= two.items()


@pytest.mark.parametrize("step", ["Page", "Post", "Solve"])
def test_the_dashboard_times_each_step_of_each_check_apart(tuned, step):
    [[line]] = tuned.widgets()[f"Checks: {step.lower()} time"]["metrics"]
    assert f'{{CaptchaPipeline,service,check}} MetricName="Check{step}Time" service="Second"' in line["expression"]


def test_the_dashboard_shows_the_status_of_checks_only_if_there_are_any(sample, tuned):
    shown = [tuned.follow(name)["AlarmName"] for name in tuned.widgets()["Checks"]["alarms"]]
    assert shown == [f"Second-Check{kind}-{name}" for name in ("apply", "contact") for kind in ("Down", "Stale")]
    assert [title for title in sample.widgets() if title.startswith("Checks")] == []
