"""The alarms, the dashboard, and the runbook that goes with them."""

import json
import re

import pytest

from tests.infra.host import ROOT
from tests.infra.template import target


@pytest.mark.parametrize(
    ("name", "metric", "statistic", "threshold"),
    [
        ("DeadLetters", "ApproximateNumberOfMessagesVisible", "Maximum", 0),
        ("OldMessages", "ApproximateAgeOfOldestMessage", "Maximum", 3600),
        ("Paused", "Paused", "Maximum", 0),
        ("UnknownJobs", "UnknownJobs", "Maximum", 0),
        ("OldWaitingJobs", "OldestWaitingAge", "Maximum", 3600),
        ("HeldTargets", "HeldTargets", "Maximum", 0),
        ("KeyUnreadable", "KeyUnreadable", "Maximum", 0),
        ("DatabaseSecretUnreadable", "DatabaseSecretUnreadable", "Sum", 0),
        ("UnpublishedEvents", "OldestUnpublishedEventAge", "Maximum", 900),
        ("WorkerErrors", "Errors", "Sum", 0),
        ("WorkerThrottles", "Throttles", "Sum", 0),
        ("DatabaseUnreachable", "DatabaseUnreachable", "Sum", 0),
        ("TransientFailures", "TransientFailure", "Average", 0.25),
        ("SlowAttempts", "AttemptDuration", "p95", 135),
    ],
)
def test_an_alarm_rings_above_its_threshold_and_not_for_silence(sample, name, metric, statistic, threshold):
    alarm = sample.alarm(name)
    assert (alarm["MetricName"], alarm.get("Statistic") or alarm["ExtendedStatistic"]) == (metric, statistic)
    assert (alarm["ComparisonOperator"], alarm["Threshold"]) == ("GreaterThanThreshold", threshold)
    assert alarm["TreatMissingData"] in ("notBreaching", "ignore")


def test_alarms_watch_their_own_stacks_resources(tuned):
    def watched(name):
        [dimension] = tuned.alarm(name)["Dimensions"]
        return target(dimension["Value"])

    assert watched("DeadLetters") == target(tuned.outputs["DeadLetterQueueUrl"])
    assert watched("OldMessages") == target(tuned.outputs["QueueUrl"])
    assert watched("WorkerErrors") == watched("WorkerThrottles") == tuned.function_id("worker")
    assert [watched("DatabaseStorage")] == tuned.ids("DBInstance")
    assert watched("Paused") == "Second"


def test_thresholds_follow_the_settings(tuned):
    assert tuned.alarm("OldMessages")["Threshold"] == tuned.alarm("OldWaitingJobs")["Threshold"] == 600
    assert tuned.alarm("SlowAttempts")["Threshold"] == 0.75 * 301


def test_five_missed_sweeps_ring(tuned):
    alarm = tuned.alarm("SweeperSilent")
    assert (alarm["Period"], alarm["EvaluationPeriods"], alarm["TreatMissingData"]) == (120, 5, "breaching")
    assert (alarm["Statistic"], alarm["ComparisonOperator"], alarm["Threshold"]) == (
        "SampleCount",
        "LessThanThreshold",
        1,
    )


def test_one_bad_period_does_not_ring_for_transient_failures(sample):
    alarm = sample.alarm("TransientFailures")
    assert (alarm["Period"], alarm["EvaluationPeriods"]) == (300, 3)


def test_every_alarm_reaches_the_topic_and_has_a_next_step_and_a_runbook_entry(tuned):
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    alarms = [(alarm["AlarmName"].split("-")[1], alarm) for alarm in tuned.all("Alarm")]
    assert sorted(entries) == sorted({name for name, _ in alarms})
    for name, alarm in alarms:
        assert alarm["AlarmActions"] == [tuned.outputs["AlarmTopic"]]
        assert re.search(rf"\. Next: .+\. See docs/runbook\.md#{name.lower()}$", alarm["AlarmDescription"])


def test_the_topics_policy_lets_the_stacks_alarms_publish(tuned):
    [allow] = [each for each in tuned.one("TopicPolicy")["PolicyDocument"]["Statement"] if each["Effect"] == "Allow"]
    assert (allow["Principal"], allow["Action"]) == ({"Service": "cloudwatch.amazonaws.com"}, "sns:Publish")
    assert allow["Condition"]["ArnLike"]["aws:SourceArn"]["Fn::Join"][1][-1] == ":alarm:Second-*"


def test_the_alarm_email_is_optional(sample, tuned):
    assert sample.all("Subscription") == []
    assert tuned.one("Subscription").items() >= {"Protocol": "email", "Endpoint": "oncall@example.test"}.items()


def test_the_dashboard_shows_every_metric_and_alarm(tuned):
    shown = json.dumps(tuned.widgets()).replace('\\"', '"')
    gauges = ("SlotsInUse", "WaitingJobs", "OldestWaitingAge", "UnknownJobs", "UnknownSubmits", "Paused")
    trouble = ("HeldTargets", "KeyUnreadable", "DatabaseUnreachable", "DatabaseSecretUnreadable")
    for name in (*gauges, "TransientFailure", "AttemptDuration", *trouble):
        assert f'["CaptchaPipeline", "{name}", "service", "Second"' in shown
    assert '{CaptchaPipeline,service,type,outcome} MetricName="JobDuration" service="Second"' in shown
    for name in ("SolveTime", "Active", "Waiting", "Rejected"):
        assert f'{{CaptchaPipeline,service,type}} MetricName="{name}" service="Second"' in shown
    assert sorted(tuned.widgets()["Alarms"]["alarms"] + tuned.widgets()["Checks"]["alarms"]) == sorted(
        tuned.ids("Alarm")
    )


def test_the_dashboard_lists_recent_failures_from_the_logs_that_record_them(sample):
    query = sample.widgets()["Recent failures"]["query"]
    for name in ("worker", "sweeper"):
        assert f"SOURCE '{target(sample.function(name)['LoggingConfig']['LogGroup'])}'" in query
    assert "job_id, message_id, state, reason, detail" in query
