"""Each end of a job is one event, and a reader that resumes misses none."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.events import CheckChanged
from captcha_pipeline.store import events
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_testing.simulators import Code, Reset
from tests.outcomes.reader import ResumingReader
from tests.outcomes.schemas import validate

DAY = 86_400
METADATA = {"order": 7, "note": 'Zoë\'s \\ "100%s" 😀', "lines": [1.5, None, {"big": 2**63 - 1}]}
REJECT = "INSERT INTO captcha_rejections (message_id, at, reason, detail) VALUES (%s, now(), 'malformed', '')"


def read(rig, **arguments):
    return rig.operate("events", **arguments)["events"]


def told(rig, *keys, **arguments):
    return [tuple(event.get(key) for key in keys) for event in read(rig, **arguments)]


def test_each_kind_of_end_is_told_with_its_metadata_and_no_field_value(rig):
    def job(job_id, **keys):
        return rig.site.job(job_id, fields={"name": "a-private-value"}, metadata=METADATA) | keys

    rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id="failed")
    rig.site.inject("post", Reset(after=True), job_id="unknown")
    for message in (job("succeeded"), job("failed"), job("unknown"), job("late", not_after="2020-01-01T00:00:00Z")):
        rig.deliver(message)
    rig.deliver(job("elsewhere", pageurl="https://shop.example.test/", submit_url=None))
    rig.deliver(job("succeeded", fields={}), "m-conflict")
    rig.deliver(job("misspelt", colour="red"), "m-misspelt")
    rig.deliver("not JSON", "m-garbage")

    assert [event["kind"] for event in read(rig)] == ["Job ended"] * 5 + ["Message rejected"] * 3
    assert told(rig, "job_id", "state", "reason", "target", "attempts", "receipt", "message_id") == [
        ("succeeded", "succeeded", "accepted", "site", 1, rig.site.reference("succeeded"), None),
        ("failed", "failed", "bad_sitekey", "site", 1, None, None),
        ("unknown", "unknown", "post_unconfirmed", "site", 1, None, None),
        ("late", "cancelled", "not_after", "site", 0, None, None),
        ("elsewhere", "failed", "undeclared_target", None, 0, None, None),
        ("succeeded", None, "conflict", None, None, None, "m-conflict"),
        ("misspelt", None, "malformed", None, None, None, "m-misspelt"),
        (None, None, "malformed", None, None, None, "m-garbage"),
    ]
    assert [event["metadata"] for event in read(rig)] == [METADATA] * 7 + [None]
    assert datetime.fromisoformat(read(rig)[0]["at"]) == rig.job("succeeded").changed_at
    assert "a-private-value" not in json.dumps(read(rig))
    for event in read(rig):
        validate(event, "event")


def test_a_repeated_message_is_no_new_end_but_a_resolution_or_a_redrive_is(rig):
    rig.provider.inject("submit", Code("ERROR_GOOGLEKEY"), job_id="a")
    rig.site.inject("post", Reset(after=True), job_id="b")
    for receives in (1, 2, 3):
        for name, body in (("a", rig.site.job("a")), ("b", rig.site.job("b")), ("bad", "{")):
            rig.deliver(body, name, receives=receives)
    for _ in range(2):
        rig.deliver(rig.site.job("a"))
        rig.operate("resolve", job_id="b", decision="posted")

    ends = [("a", "failed"), ("b", "unknown"), (None, None), ("a", "succeeded"), ("b", "succeeded")]
    assert told(rig, "job_id", "state") == ends


def test_a_transaction_that_fails_at_its_commit_leaves_no_event(rig):
    assert read(rig) == []
    with psycopg.connect(rig.conninfo) as connection:
        connection.execute(REJECT, ["lost"])
        connection.execute("INSERT INTO captcha_bodies (job_id, body) VALUES ('no such job', '')")  # checked later
        with pytest.raises(psycopg.errors.ForeignKeyViolation):
            connection.commit()
    assert read(rig) == []


def test_an_end_that_is_written_first_and_committed_last_is_not_stepped_over(rig):
    assert read(rig) == []
    with psycopg.connect(rig.conninfo) as slow:
        slow.execute(REJECT, ["slow"])
        rig.sql(REJECT, "quick")  # nor does it hold up another's commit
        [quick] = read(rig)
    assert told(rig, "message_id", after=quick["event_id"]) == [("slow",)]


def test_no_event_appears_while_one_with_a_lower_id_is_still_committing(rig):
    def waiters():
        return len(
            rig.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()")
        )

    def reject(message_id):
        with psycopg.connect(rig.conninfo) as connection:
            connection.execute(REJECT, [message_id])

    assert read(rig) == []
    # Triggers fire in the order of their names, so this one stalls a commit that has its number.
    rig.sql("""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_lock(1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER zz AFTER INSERT ON captcha_rejections INITIALLY DEFERRED
            FOR EACH ROW WHEN (NEW.message_id = 'first') EXECUTE FUNCTION stall();
        SELECT pg_advisory_lock(1)""")
    with ThreadPoolExecutor(2) as pool:
        pool.submit(reject, "first")
        rig.wait_for(waiters)
        second = pool.submit(reject, "second")
        rig.wait_for(lambda: waiters() == 2 or second.done())
        meanwhile = read(rig)
        rig.sql("SELECT pg_advisory_unlock(1)")
    assert meanwhile == []
    assert told(rig, "message_id") == [("first",), ("second",)]


def test_a_reader_that_resumes_among_busy_workers_sees_every_end_once(rig):
    jobs = [rig.site.job() | ({"colour": "red"} if number % 4 == 0 else {}) for number in range(24)]
    assert read(rig) == []
    with ResumingReader(rig.conninfo).reading(pause=0.01) as reader:
        rig.run(*jobs)
    assert not any(reader.findings().values())
    assert sorted(event["job_id"] for event in reader.seen) == sorted(job["job_id"] for job in jobs)


def test_a_change_of_a_check_is_numbered_at_its_commit_in_the_same_stream(rig):
    added, may_commit = threading.Event(), threading.Event()

    def go_down_and_up(tx):
        for status, previous in (("down", "up"), ("up", "down")):
            events.add(tx, CheckChanged(name="contact", status=status, previous=previous, since=datetime.now(UTC)))
        tx.flush()
        added.set()
        may_commit.wait(30)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(rig.pipeline.store.run, Deadline.after(30), go_down_and_up)
        assert added.wait(30)
        rig.sql(REJECT, "meanwhile")
        may_commit.set()
    rejection, *changes = read(rig)
    assert rejection["kind"] == "Message rejected"
    assert [(one["kind"], one["status"]) for one in changes] == [("Check changed", "down"), ("Check changed", "up")]
    validate(changes[0], "event")


def test_old_events_are_pruned_and_a_reader_that_stayed_away_is_told(rig):
    for name in ("a", "b"):
        rig.deliver("{", name)
    a, b = (event["event_id"] for event in read(rig))
    rig.pass_time(89 * DAY)
    rig.deliver("{", "c")
    rig.pipeline.sweep()
    assert told(rig, "message_id", after=a) == [("b",), ("c",)]

    rig.pass_time(2 * DAY)
    rig.pipeline.sweep()
    assert told(rig, "message_id") == told(rig, "message_id", after=b) == [("c",)]
    with pytest.raises(Refused, match=f"up to {b} are no longer kept"):
        read(rig, after=a)

    rig.pass_time(90 * DAY)
    rig.pipeline.sweep()
    assert rig.operate("events") == rig.operate("events", after=b + 1) == {"events": [], "next": b + 1, "more": False}
    with pytest.raises(Refused, match=f"no event {b + 2}: the latest is {b + 1}"):
        read(rig, after=b + 2)


def test_the_view_has_a_row_for_every_job_in_any_state(rig):
    rig.deliver(rig.site.job("done", metadata=METADATA))
    rig.operate("pause")
    rig.deliver(rig.site.job("held"))
    rig.operate("pause", target="site")

    rows = rig.sql("SELECT job_id, state, reason, receipt, metadata FROM captcha_outcomes ORDER BY job_id")
    assert rows == [
        ("done", "succeeded", "accepted", rig.site.reference("done"), METADATA),
        ("held", "waiting", "paused", None, None),
    ]
    assert rig.sql("SELECT job_id FROM captcha_outcomes WHERE metadata->>'order' = '7'") == [("done",)]

    manual = (Path(__file__).parents[2] / "docs/reference/job-message.md").read_text().partition("## Outcomes")[2]
    assert [name for name in rig.sql("SELECT * FROM captcha_outcomes")[0]._fields if f"`{name}`" not in manual] == []
