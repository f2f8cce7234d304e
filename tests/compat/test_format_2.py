"""The work that commit f3f46e6 left is finished, and its pause, lookup and checks go on."""

from captcha_pipeline import DeadLetter, Delivery, Done
from tests.compat.releases import FORMAT_2

STATE = FORMAT_2.state
LEFT_TO_DO = ["new", "parked", "retry", "solving", "woken"]


def finish(rig):
    rig.pass_time(200)  # the retry is due, and the leases of its two workers have ended
    for message in STATE["queued"]:
        rig.pipeline.process(Delivery(**message))
    rig.pass_time(300)  # and the task that one of them had bought
    with rig.running():
        rig.wait_for(lambda: states(rig, "waiting", "solving", "posting") == ["held"])


def states(rig, *wanted):
    return sorted(row.job_id for row in rig.sql("SELECT * FROM captcha_outcomes") if row.state in wanted)


def test_its_waiting_jobs_and_queued_messages_are_finished_once_and_its_pause_stays(upgrading):
    rig = upgrading(FORMAT_2, threads=3)
    finish(rig)
    assert sorted(post.job_id for post in rig.site.posts()) == LEFT_TO_DO
    assert states(rig, "succeeded") == sorted([*LEFT_TO_DO, "succeeded", "resolved", "corrected"])
    assert states(rig, "unknown") == ["looked-for", "posting", "unknown"]
    assert rig.operate("show", job_id="looked-for")["lookup"]["looks"] >= 1

    released = STATE["printed"]["events"][-1]["event_id"]
    ended = [event for event in rig.operate("events", after=released)["events"] if event["kind"] == "Job ended"]
    assert sorted(event["job_id"] for event in ended) == sorted([*LEFT_TO_DO, "posting"])
    assert {"order": "parked"} in [event["metadata"] for event in ended]

    rig.operate("resume", target="held")
    rig.pass_time(100)  # the wake went to no queue
    rig.run()
    assert [post.value("name") for post in rig.site.accepted("held")] == ["Zoë held"]


def test_its_messages_are_known_again_by_their_content(upgrading):
    rig, sent = upgrading(FORMAT_2, threads=3), STATE["sent"]
    rig.pass_time(500)
    for name in ("succeeded", "unknown", "looked-for", "resolved", "cancelled", "correction", "corrected"):
        assert isinstance(rig.deliver(sent[name]), Done), name
    assert isinstance(rig.deliver(sent["conflict"]), DeadLetter)
    assert rig.site.posts() == []


def test_its_checks_keep_their_status_and_history(upgrading):
    rig = upgrading(FORMAT_2, threads=3)
    checks = {check["name"]: check for check in rig.operate("checks")["checks"]}
    assert {name: check["status"] for name, check in checks.items()} == {"broken": "down", "working": "up"}
    assert [checks[name]["results"] for name in ("broken", "working")] == [["failed"], ["passed"]]
    assert [checks[name]["uptime"]["day"] for name in ("broken", "working")] == [0, 100]
