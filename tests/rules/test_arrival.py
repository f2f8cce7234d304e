"""What a message means for its job."""

from dataclasses import replace

import pytest

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.job import Message
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.arrival import Arrival, receive, screen, without_message
from captcha_pipeline.rules.record import Awaits, Moment, Record
from tests.rules.values import AT, NOON, at, difference, job, record, settings_with

SAME = job()
OTHER = job(type="turnstile", not_after=at(9), metadata={"a": 1})
OPENS, CONTINUES, NOTHING = Arrival.OPENS, Arrival.CONTINUES, Arrival.CHANGES_NOTHING
SEEN, CARRIER = {"seen": ("m",)}, {"seen": ("m",), "carrier": "m"}
WOKEN = {"awaits": Awaits.WAKE, "generation": 3, "due_at": at(99)}
FAILED = {"state": "failed", "generation": 3}


def arrive(before, content=SAME, wake=None, was_rejected=False, **delivery):
    options = {"was_rejected": True} if was_rejected else {}
    return receive(before, Message(content, wake), Delivery("m", "", **delivery), AT, **options)


def retrying(seconds, **columns):
    return record(awaits=Awaits.RETRY, retry_at=at(seconds), due_at=at(99), **columns)


@pytest.mark.parametrize(
    ("before", "message", "meaning", "state", "carrier"),
    [
        (record(**WOKEN), {"wake": 3}, CONTINUES, "waiting", "m"),
        (record(**WOKEN), {"wake": 2}, Arrival.STALE, "waiting", None),
        (record(**WOKEN), {"wake": 3, "content": OTHER}, Arrival.STALE, "waiting", None),
        (record(**WOKEN), {}, NOTHING, "waiting", None),
        (record(), {}, CONTINUES, "waiting", "m"),
        (record(**SEEN), {}, NOTHING, "waiting", None),
        (record(**SEEN), {"is_first": True}, CONTINUES, "waiting", "m"),
        (record(**CARRIER), {}, CONTINUES, "waiting", "m"),
        (retrying(0, **CARRIER), {}, CONTINUES, "waiting", "m"),
        (retrying(1, **CARRIER), {}, NOTHING, "waiting", "m"),
        (retrying(0, carrier="other"), {}, NOTHING, "waiting", "other"),
        (record("solving"), {}, NOTHING, "solving", None),
        (record("solving", due_at=NOON), {}, CONTINUES, "waiting", "m"),
        (record("solving", due_at=NOON, attempts=3), {}, NOTHING, "failed", "m"),
        (record("solving", due_at=NOON, attempts=3, **SEEN), {}, NOTHING, "failed", None),
        (record("posting", due_at=NOON), {}, NOTHING, "unknown", None),
        (record("succeeded"), {}, NOTHING, "succeeded", None),
        (record("unknown"), {}, NOTHING, "unknown", None),
        (record(**FAILED), {}, OPENS, "waiting", "m"),
        (record(**FAILED, due_at=NOON), {}, OPENS, "waiting", "m"),
        (record(**FAILED, **SEEN), {}, NOTHING, "failed", None),
        (record(**FAILED, due_at=NOON), {"wake": 3}, NOTHING, "failed", "m"),
        (record(**FAILED), {"wake": 3}, OPENS, "waiting", "m"),
        (record(**FAILED, check_name="c"), {}, NOTHING, "failed", None),
        (record(**FAILED), {"content": OTHER}, OPENS, "waiting", "m"),
        (record(**FAILED), {"content": OTHER, "was_rejected": True}, Arrival.CONFLICTS, "failed", None),
        (record(**FAILED), {"content": OTHER, "was_rejected": True, "is_first": True}, OPENS, "waiting", "m"),
        (record(**FAILED, check_name="c"), {"content": OTHER}, Arrival.CONFLICTS, "failed", None),
        (record("unknown"), {"content": OTHER}, Arrival.CONFLICTS, "unknown", None),
        (
            record(**FAILED, replaced_hashes=(OTHER.content_hash,)),
            {"content": OTHER},
            Arrival.WAS_REPLACED,
            "failed",
            None,
        ),
    ],
)
def test_what_a_message_means(before, message, meaning, state, carrier):
    after, arrival = arrive(before, **message)
    assert (arrival, after.state, after.carrier) == (meaning, state, carrier)


def test_a_new_job_takes_its_keys_from_the_message():
    keys = {"not_after": at(9), "metadata": '{"a":1}', "generation": 1, **CARRIER}
    keys["content_digest"] = OTHER.id_free_content.digest
    assert arrive(None, OTHER) == (Record("j", OTHER.content_hash, CaptchaType.TURNSTILE, NOON, NOON, **keys), OPENS)


def test_a_correction_replaces_the_content_and_remembers_the_old():
    after, _ = arrive(record("failed", replaced_hashes=("older",)), OTHER)
    assert (after.content_hash, after.replaced_hashes) == (OTHER.content_hash, ("older", SAME.content_hash))
    assert (after.reason, after.type, after.not_after, after.metadata) == ("corrected", "turnstile", at(9), '{"a":1}')
    assert arrive(record("failed"))[0].reason == "reopened"


@pytest.mark.parametrize(("wake", "generation"), [(3, 3), (None, 4)])
def test_any_carrier_but_the_latest_wake_makes_the_wakes_stale(wake, generation):
    assert arrive(record(**FAILED), wake=wake)[0].generation == generation


def test_taking_a_job_from_the_backlog_makes_its_messages_stale():
    before = record(**WOKEN, carrier="m")
    assert difference(before, without_message(before)) == {"carrier": None, "generation": 4}


@pytest.mark.parametrize(
    ("state", "seen"), [("solving", ("m",)), ("unknown", ("m",)), ("succeeded", ()), ("cancelled", ())]
)
def test_a_message_is_remembered_while_its_job_can_run_again(state, seen):
    assert arrive(arrive(record(state))[0])[0].seen == seen


def test_only_the_carrier_and_the_latest_hundred_messages_are_remembered():
    latest = tuple(map(str, range(100)))
    after, _ = arrive(record("solving", seen=("old", "carrier", *latest), carrier="carrier"))
    assert after.seen == ("carrier", *latest, "m")
    assert arrive(record("solving", seen=("carrier",), carrier="carrier"))[0].seen == ("carrier", "m")


@pytest.mark.parametrize(("last_day", "state"), [("2027-01-01", "waiting"), ("2026-12-31", "failed")])
def test_an_authorization_is_checked_against_the_moment(last_day, state):
    assert screen(record(), SAME, Moment(NOON, settings_with(target={"expires": last_day}))).state == state


@pytest.mark.parametrize(
    ("columns", "content", "state", "reason", "detail"),
    [
        ({"not_after": at(1)}, SAME, "waiting", "deferred", ""),
        ({"not_after": NOON}, SAME, "cancelled", "not_after", ""),
        ({}, job("c"), "failed", "undeclared_target", "no target covers https://c.example.test/"),
        ({}, job(submit_url="https://c.example.test"), "failed", "undeclared_target", "submit_url leads to"),
        ({}, job(type="hcaptcha"), "failed", "unsupported_type", "does not solve hCaptcha"),
        ({"in_doubt": True}, job("b"), "waiting", "deferred", ""),
        ({"in_doubt": True}, SAME, "unknown", "post_unconfirmed", ": the target is no longer declared idempotent"),
    ],
)
def test_a_job_is_screened_before_each_start(columns, content, state, reason, detail):
    after = screen(record(**columns), content, AT)
    assert (after.state, after.reason, detail in after.detail) == (state, Reason(reason), True)


def test_screening_gives_a_job_its_lane_and_its_authorization():
    before = replace(record(), target="")
    after = screen(before, job("b", type="turnstile"), AT)
    assert difference(before, after) == {"type": "turnstile", "target": "b", "authorization_basis": "ours"}
    assert (after.lane, record(check_name="c").lane) == (("turnstile", "b", False), ("recaptcha_v2", "a", True))
