"""When a breaker trips, when a target is held, and what a failure means for its job."""

import pytest

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Hold, Permanent, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules import breakers, holds
from captcha_pipeline.rules import job_events as on
from captcha_pipeline.rules.attempt_ends import event_for, failure_from
from captcha_pipeline.rules.holds import Streaks
from captcha_pipeline.rules.lanes import Gate, Lane, target_of
from captcha_pipeline.rules.record import Moment
from tests.rules.values import NOON, at, record, settings_with

SETTINGS = settings_with(breakers={"type_failures": 3, "target_failures": 2})
A, B = Lane(CaptchaType.IMAGE, "a"), Lane(CaptchaType.IMAGE, "b")
CHECK = A._replace(is_check=True)
TYPE, SOLVES, SITE = "breaker:type:image", "breaker:solves:image:a", "breaker:target:a"


def gate(failures, seconds=0, reason=Reason.TYPE_BREAKER, detail="", **counts):
    return Gate(at(seconds), reason, detail, failures, **counts)


def outage(keys, gates, probed=()):
    return breakers.after_outage(A, keys, dict(probed), gates, "why", Moment(NOON, SETTINGS))


@pytest.mark.parametrize(
    ("lane", "keys"),
    [
        (A, ["hold:a", "pause:a", "pause", "account", "provider", "target:a", TYPE, SOLVES, SITE]),
        (CHECK, ["hold:a", "account", "provider", "target:a", TYPE, SOLVES]),
        (
            Lane(CaptchaType.NONE, "a"),
            ["hold:a", "pause:a", "pause", "target:a", "breaker:type:none", "breaker:solves:none:a", SITE],
        ),
    ],
)
def test_the_gates_before_a_lane(lane, keys):
    assert list(lane.gates) == keys


def test_a_gate_names_the_one_target_that_it_concerns():
    assert [target_of(key) for key in A.gates] == ["a", "a", None, None, None, "a", None, "a", "a"]


@pytest.mark.parametrize(
    ("lane", "targets", "from_provider", "blamed"),
    [
        (A, "ab", False, (SITE,)),
        (A, "a", True, (TYPE,)),
        (A, "ab", True, (SOLVES, TYPE)),
        (CHECK, "ab", False, ()),
        (CHECK, "ab", True, ()),
    ],
)
def test_which_breakers_an_outage_counts_toward(lane, targets, from_provider, blamed):
    assert breakers.blamed(lane, settings_with(targets), from_provider=from_provider) == blamed


@pytest.mark.parametrize(("failures", "keys"), [(1, []), (2, [SITE]), (3, [TYPE, SOLVES, SITE])])
def test_each_breaker_trips_at_its_own_threshold(failures, keys):
    assert breakers.tripped(A, dict.fromkeys(A.breakers, gate(failures)), SETTINGS) == keys


@pytest.mark.parametrize(
    ("before", "is_probe", "after"),
    [
        (None, False, gate(1, 0, Reason.TARGET_BREAKER, "why")),
        (gate(1, -99), False, gate(2, 30, detail="why")),
        (gate(2, 120, doublings=2, failed_probes=1), False, gate(3, 120, detail="why", doublings=2, failed_probes=1)),
        (gate(2, 120, doublings=2, failed_probes=1), True, gate(3, 120, detail="why", doublings=2, failed_probes=2)),
    ],
)
def test_a_failure_counts_and_never_opens_a_breaker_sooner(before, is_probe, after):
    gates = {SITE: before} if before else {}
    assert outage((SITE,), gates, gates if is_probe else {}) == {SITE: after}


@pytest.mark.parametrize(
    ("keys", "elsewhere", "type_breaker"),
    [
        ((TYPE,), {}, gate(3, 30, detail="why")),
        ((SOLVES, TYPE), {}, gate(2, 0, detail="why")),
        ((SOLVES, TYPE), {B.solve_breaker: gate(1, -239)}, gate(3, 30, detail="why")),
        ((SOLVES, TYPE), {B.solve_breaker: gate(1, -240)}, gate(2, 0, detail="why")),
        ((SOLVES, TYPE), {"breaker:solves:turnstile:b": gate(1)}, gate(2, 0, detail="why")),
    ],
)
def test_a_types_breaker_needs_recent_failures_at_two_targets_if_there_are_two(keys, elsewhere, type_breaker):
    assert outage(keys, {TYPE: gate(2, -9), SOLVES: gate(2, -9), **elsewhere})[TYPE] == type_breaker


def test_one_targets_failures_are_counted_from_the_first():
    assert outage((SOLVES, TYPE), {}) == dict.fromkeys((SOLVES, TYPE), gate(1, detail="why"))
    assert outage((SOLVES, TYPE), {TYPE: gate(1)})[TYPE] == gate(2, detail="why")


def test_one_targets_failed_probe_does_not_keep_its_types_breaker_shut():
    behind_the_probe, as_it_was = {TYPE: gate(3, 60, doublings=1)}, {TYPE: gate(3, -1)}
    assert outage((TYPE, SOLVES), behind_the_probe, as_it_was) == as_it_was | {SOLVES: gate(1, detail="why")}
    assert outage((SOLVES, TYPE), behind_the_probe)[TYPE] == behind_the_probe[TYPE]


def test_a_breaker_is_exhausted_once_it_has_doubled_three_times_and_failed_again():
    assert [breakers.is_exhausted(gate(9, failed_probes=count), SETTINGS) for count in (3, 4)] == [False, True]


@pytest.mark.parametrize(
    ("state", "reason", "verdict", "keys", "streaks"),
    [
        ("unknown", "post_unconfirmed", Verdict.UNCONFIRMED, {}, (3, 0)),
        ("failed", "post_refused", Verdict.REFUSED, {}, (3, 0)),
        ("waiting", "post_refused", Verdict.REFUSED, {}, (2, 0)),
        ("failed", "post_invalid", Verdict.INVALID, {}, (2, 0)),
        ("waiting", "target_busy", Verdict.THROTTLED, {}, (2, 3)),
        ("failed", "page_error", None, {}, (2, 2)),
        ("failed", "bad_form", None, {}, (3, 2)),
        ("failed", "bad_form", None, {"names_its_form": True}, (2, 2)),
        ("unknown", "post_unconfirmed", Verdict.UNCONFIRMED, {"check_name": "c"}, (2, 2)),
    ],
)
def test_what_counts_toward_a_hold(state, reason, verdict, keys, streaks):
    ended = record(state, reason=Reason(reason), check_name=keys.get("check_name"))
    assert holds.after_failure(Streaks(2, 2), ended, verdict, names_its_form="names_its_form" in keys) == streaks


@pytest.mark.parametrize(
    ("streaks", "limit", "cause"),
    [
        (Streaks(), 1, None),
        (Streaks(4, 4), 5, None),
        (Streaks(9, 9), 0, None),
        (Streaks(5, 0), 5, "5 jobs in a row ended unknown, refused or without a form. The last, j, is unknown: why"),
        (Streaks(1, 0), 1, "a job ended unknown, refused or without a form. The last, j, is unknown: why"),
        (Streaks(0, 5), 5, "5 posts in a row got the answer 429. Lower max_per_minute, or ask the site's owner"),
        (Streaks(0, 1), 1, "a post got the answer 429. Lower max_per_minute, or ask the site's owner"),
    ],
)
def test_a_streak_holds_its_target_at_the_limit(streaks, limit, cause):
    hold = holds.hold_for(streaks, record("unknown", detail="why"), settings_with(breakers={"target_misses": limit}))
    assert (hold and hold.detail) == cause


@pytest.mark.parametrize(
    ("verdict", "facts"),
    [
        (Verdict.THROTTLED, (Wait, "target_busy", 7, None)),
        (Verdict.INVALID, (Permanent, "post_invalid", None, None)),
        (Verdict.REFUSED, (Transient, "post_refused", 7, True)),
        (Verdict.NOT_SENT, (Transient, "post_not_sent", 7, True)),
        (Verdict.UNCONFIRMED, (Transient, "post_unconfirmed", 7, True)),
    ],
)
def test_a_verdict_as_a_failure(verdict, facts):
    failure = failure_from(PostResult(verdict, "why", retry_after=7, outage=True))
    assert (type(failure), failure.reason, failure.seconds, vars(failure).get("outage"), failure.detail) == (
        *facts,
        "why",
    )


@pytest.mark.parametrize(
    ("failure", "event"),
    [
        (Transient(Reason.POST_UNCONFIRMED, "why"), on.Unconfirmed(Reason.POST_UNCONFIRMED, "why", is_probe=True)),
        (Transient(Reason.PAGE_ERROR, "why"), on.AttemptFailed(Reason.PAGE_ERROR, "why", is_probe=True)),
        (Permanent(Reason.BAD_FORM, "why"), on.FailedForGood(Reason.BAD_FORM, "why")),
        (Hold("why"), on.Postponed(Reason.TARGET_HELD, "why")),
    ],
)
def test_a_failure_as_an_event(failure, event):
    assert event_for(failure, is_probe=True) == event
