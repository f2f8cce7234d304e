"""The work that commit 651b79d left is finished."""

import json

from captcha_pipeline import DeadLetter, Delivery, Done
from tests.compat.releases import FORMAT_1
from tests.outcomes.reader import ResumingReader

STATE = FORMAT_1.state
LEFT_TO_DO = ["new", "parked", "parked-image", "retry", "solving", "woken"]


def test_its_waiting_jobs_and_queued_messages_are_finished_once(upgrading):
    rig = upgrading(FORMAT_1, threads=2)
    rig.pass_time(200)  # the retry is due, and the leases of its two workers have ended
    for message in STATE["queued"]:
        rig.pipeline.process(Delivery(**message))
    assert rig.job("woken").generation == json.loads(STATE["queued"][-2]["body"])["_wake"]
    rig.pass_time(300)  # and the task that one of them had bought
    rig.run()

    assert {row.job_id: row.state for row in rig.sql("SELECT * FROM captcha_outcomes")} == {
        **dict.fromkeys([*LEFT_TO_DO, "succeeded", "resolved", "corrected"], "succeeded"),
        **{state: state for state in ("unknown", "failed", "cancelled")},
        "posting": "unknown",
    }
    assert sorted(post.job_id for post in rig.site.posts()) == LEFT_TO_DO
    assert [post.value("name") for post in rig.site.accepted("parked")] == ["Zoë parked"]
    reader = ResumingReader(rig.conninfo)
    reader.read_a_page()
    assert sorted(event["job_id"] for event in reader.seen) == sorted([*LEFT_TO_DO, "posting"])


def test_its_messages_are_known_again_by_their_content(upgrading):
    rig, sent = upgrading(FORMAT_1, threads=2), STATE["sent"]
    rig.pass_time(500)
    for name in ("succeeded", "unknown", "resolved", "cancelled", "correction", "corrected"):
        assert isinstance(rig.deliver(sent[name]), Done), name
    assert isinstance(rig.deliver(sent["conflict"]), DeadLetter)
    assert rig.site.posts() == []

    rig.deliver(sent["failed"], "redriven")
    rig.operate("resolve", job_id="unknown", decision="retry")
    rig.pass_time(100)  # the wakes so far went to no queue
    rig.run()
    assert [len(rig.site.accepted(job_id)) for job_id in ("failed", "unknown", "succeeded")] == [1, 1, 0]
