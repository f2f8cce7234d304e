"""The pure decision: start or wait, and why."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.admission import (
    Load,
    Waiter,
    after_start,
    choose,
    in_turn,
    just_reopened,
    plan,
    rate,
    reason_to_wait,
)
from captcha_pipeline.rules.lanes import Gate, Lane
from tests.rules.values import settings_with

NOW = datetime(2027, 1, 1, tzinfo=UTC)
LIGHT, HEAVY = Lane(CaptchaType.IMAGE, "a"), Lane(CaptchaType.TURNSTILE, "b")


def make_settings(max_per_minute=60):
    target = {"authorization": "ours", "success": {"text": "ok"}, "max_per_minute": max_per_minute}
    return Settings.model_validate(
        {
            "provider": {"threads": 12},
            "types": {"turnstile": {"weight": 10}, "image": {"max_concurrent": 8}},
            "targets": {name: {"origins": [f"https://{name}.example.test"], **target} for name in "ab"},
        }
    )


SETTINGS = make_settings()


def shut(reason):
    return Gate(NOW + timedelta(seconds=1), reason)


def line_of(*lanes):
    return [Waiter(number, f"job-{number}", lane) for number, lane in enumerate(lanes)]


@pytest.mark.parametrize(
    ("load", "light", "heavy"),
    [
        ({}, None, None),
        ({"weight": 3}, None, "plan_full"),
        ({"weight": 12}, "plan_full", "plan_full"),
        ({"weight": 8, "active": {CaptchaType.IMAGE: 8}}, "compartment_full", "plan_full"),
        ({"unsubmitted": 75}, "submit_rate", "submit_rate"),
        ({"starts": {"a": 60}}, "target_rate", None),
        ({"gates": {"pause": shut(Reason.PAUSED)}}, "paused", "paused"),
        ({"gates": {"provider": Gate(NOW, Reason.PROVIDER_BUSY)}}, None, None),
        ({"gates": {LIGHT.target_gate: shut(Reason.TARGET_BUSY)}}, "target_busy", None),
        ({"gates": {HEAVY.type_breaker: shut(Reason.TYPE_BREAKER)}}, None, "type_breaker"),
    ],
)
def test_each_limit_stops_only_whom_it_concerns(load, light, heavy):
    assert [reason_to_wait(lane, Load(NOW, **load), SETTINGS) for lane in (LIGHT, HEAVY)] == [light, heavy]


def test_nobody_overtakes_a_job_that_lacks_only_plan_capacity():
    assert list(plan([], line_of(HEAVY, LIGHT), Load(NOW, weight=3), SETTINGS).values()) == ["plan_full"] * 2


def test_a_job_behind_a_gate_holds_nobody_back():
    load = Load(NOW, weight=3, gates={HEAVY.target_gate: shut(Reason.TARGET_BUSY)})
    assert list(plan([], line_of(HEAVY, LIGHT), load, SETTINGS).values()) == ["target_busy", None]


def test_wakes_still_out_are_counted():
    woken = [Waiter(9, "woken", HEAVY)]
    assert list(plan(woken, line_of(LIGHT, LIGHT, LIGHT), Load(NOW), SETTINGS).values()) == [None, None, "plan_full"]


@pytest.mark.parametrize(("max_per_minute", "at_once", "window"), [(7, 7, 60), (2.5, 2, 60), (1, 1, 60), (0.5, 1, 120)])
def test_a_target_gets_no_more_starts_than_its_window_holds(max_per_minute, at_once, window):
    decisions = plan([], line_of(*[LIGHT] * (at_once + 1)), Load(NOW), make_settings(max_per_minute))
    assert list(decisions.values()) == [None] * at_once + ["target_rate"]
    assert rate(max_per_minute).window == timedelta(seconds=window)


def test_a_tripped_breaker_lets_one_probe_through_for_a_growing_time():
    load, waits = Load(NOW, gates={LIGHT.target_breaker: Gate(NOW, Reason.TARGET_BREAKER, failures=5)}), []
    for _ in range(4):
        assert list(plan([], line_of(LIGHT, LIGHT), load, SETTINGS).values()) == [None, "target_breaker"]
        gates = after_start(LIGHT, load, SETTINGS).gates
        waits.append((gates[LIGHT.target_breaker].until - load.now).total_seconds())
        load = Load(gates[LIGHT.target_breaker].until, gates=gates)
    assert waits == [60, 120, 240, 240]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([LIGHT, HEAVY]), max_size=20), st.integers(0, 12))
def test_a_plan_never_passes_the_cap_and_keeps_each_lane_in_order(lanes, in_use):
    decisions = list(plan([], line_of(*lanes), Load(NOW, weight=in_use), SETTINGS).values())
    started = [lane for lane, reason in zip(lanes, decisions, strict=True) if reason is None]
    assert in_use + started.count(LIGHT) + 10 * started.count(HEAVY) <= 12
    assert started.count(LIGHT) <= 8
    for kind in (LIGHT, HEAVY):
        waits = [reason is not None for lane, reason in zip(lanes, decisions, strict=True) if lane == kind]
        assert waits == sorted(waits)


def starters(waiters, load, limits=SETTINGS):
    return [waiter.seq for waiter, reason in in_turn(waiters, load, limits) if reason is None]


A, B, C = (Lane(CaptchaType.RECAPTCHA_V2, name) for name in "abc")
FREE, CHECK = Lane(CaptchaType.NONE, "a"), Lane(CaptchaType.RECAPTCHA_V2, "b", is_check=True)
EARLIER = NOW - timedelta(seconds=1)


@pytest.mark.parametrize(
    ("lanes", "load", "order"),
    [
        ((A, A, A, B, B, C), {}, [0, 3, 5, 1, 4, 2]),
        ((A, A, A, B), {"weight": 11, "last_start": {"a": EARLIER}}, [3]),
        ((A, B), {"last_start": {"a": NOW, "b": EARLIER}}, [1, 0]),
        ((A, B, CHECK, CHECK), {}, [2, 3, 0, 1]),
        ((LIGHT, A, B), {"active": {CaptchaType.IMAGE: 8}}, [1, 2]),
        ((HEAVY, A, FREE), {"weight": 3}, [2]),
        ((A, FREE), {"weight": 12, "unsubmitted": 75, "gates": {"account": shut(Reason.NO_KEY)}}, [1]),
        ((FREE, FREE), {"active": {CaptchaType.NONE: 11}}, [0]),
        ((FREE, A, B), {"unsubmitted": 74}, [0, 2]),
        ((B, CHECK), {"gates": {B.target_breaker: shut(Reason.TARGET_BREAKER)}}, [1]),
        ((A, B, CHECK), {"gates": {B.hold: shut(Reason.TARGET_HELD)}}, [0]),
    ],
)
def test_checks_go_first_and_then_targets_take_turns(lanes, load, order):
    assert starters(line_of(*lanes), Load(NOW, **load)) == order


def test_a_failed_probe_goes_behind_its_targets_other_jobs():
    assert starters([Waiter(0, "job-0", A, rank=1), Waiter(1, "job-1", A)], Load(NOW)) == [1, 0]


def test_a_wake_that_is_out_counts_as_its_targets_turn():
    decisions = plan([Waiter(0, "woken", A)], line_of(A, B), Load(NOW, weight=10, last_start={"b": EARLIER}), SETTINGS)
    assert decisions == {"job-0": "plan_full", "job-1": None}


def test_a_wake_that_cannot_start_keeps_no_place():
    load = Load(NOW, weight=11, gates={A.hold: shut(Reason.TARGET_HELD)})
    assert plan([Waiter(0, "woken", A)], line_of(B), load, SETTINGS) == {"job-0": None}


@pytest.mark.parametrize(
    ("tables", "load", "reason"),
    [
        ({"provider": {"threads": 2}}, {"weight": 2, "active": {A.type: 2}}, "plan_full"),
        ({"types": {A.type: {"max_concurrent": 1}}}, {}, None),
        ({"timing": {"http_timeout": 0.1}}, {"unsubmitted": 4}, None),
        ({"timing": {"http_timeout": 0.1}}, {"unsubmitted": 5}, "submit_rate"),
    ],
)
def test_limits_at_their_edges(tables, load, reason):
    assert reason_to_wait(A, Load(NOW, **load), settings_with(**tables)) == reason


@pytest.mark.parametrize(
    ("threads", "load", "ahead", "choice"),
    [
        (5, {"weight": 4}, True, ("job-1", False)),
        (5, {"weight": 5, "ending_soon": 5}, False, None),
        (5, {"weight": 5, "ending_soon": 0}, True, None),
        (5, {"weight": 5, "ending_soon": 1}, True, ("job-1", True)),
        (5, {"weight": 6, "ending_soon": 1, "standby": 1}, True, None),
        (5, {"weight": 6, "ending_soon": 5, "standby": 1}, True, ("job-1", True)),
        (5, {"weight": 7, "ending_soon": 5, "standby": 2}, True, None),
        (5, {"weight": 5, "ending_soon": 5, "starts": {"b": 60}}, True, None),
        (109, {"weight": 118, "ending_soon": 99, "standby": 9}, True, ("job-1", True)),
        (109, {"weight": 119, "ending_soon": 99, "standby": 10}, True, None),
    ],
)
def test_a_page_is_loaded_ahead_only_for_a_slot_that_is_about_to_be_free(threads, load, ahead, choice):
    load = Load(NOW, gates={A.hold: shut(Reason.TARGET_HELD)}, **load)
    chosen = choose(line_of(A, B, B), load, settings_with(provider={"threads": threads}), ahead=ahead)
    assert (chosen and (chosen[0].job_id, chosen[1])) == choice


def test_a_page_behind_a_sign_in_is_not_loaded_ahead_nor_is_its_job_overtaken():
    settings = settings_with()
    sign_in = {"pageurl": "https://a.example.test/login", "user": "acme", "signed_in": {"selector": "#logout"}}
    table = settings.model_dump(mode="json", exclude_defaults=True)
    table["targets"]["a"]["sign_in"] = sign_in
    with_sign_in, load = Settings.model_validate(table), Load(NOW, weight=5, ending_soon=5)
    assert choose(line_of(A, B), load, settings, ahead=True) == (line_of(A)[0], True)
    assert choose(line_of(A, B), load, with_sign_in, ahead=True) is None


@pytest.mark.parametrize(
    ("key", "seconds_ago", "crowd"),
    [("provider", 64, True), ("target:a", 64, True), ("target:a", 65, False), ("target:b", 0, False)],
)
def test_a_crowd_follows_a_retry_after_until_a_sweep_has_woken_it(key, seconds_ago, crowd):
    gates = {key: Gate(NOW - timedelta(seconds=seconds_ago), Reason.TARGET_BUSY)}
    assert just_reopened(A, Load(NOW, gates=gates), SETTINGS) is crowd
