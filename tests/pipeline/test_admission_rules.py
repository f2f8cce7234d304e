"""The pure decision: start or wait, and why."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.admission import Gate, Lane, Load, Waiter, after_start, plan, reason_to_wait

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
        ({"buckets": {"a": NOW + timedelta(seconds=60)}}, "target_rate", None),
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


@pytest.mark.parametrize(("max_per_minute", "at_once", "next_after"), [(7, 7, 60 / 7), (1, 1, 60), (0.5, 1, 120)])
def test_a_targets_bucket_holds_a_minutes_worth(max_per_minute, at_once, next_after):
    limits, load = make_settings(max_per_minute), Load(NOW)
    for _ in range(at_once):
        assert reason_to_wait(LIGHT, load, limits) is None
        load = after_start(LIGHT, load, limits)
    later = [Load(NOW + timedelta(seconds=next_after * share), buckets=load.buckets) for share in (0.99, 1)]
    assert [reason_to_wait(LIGHT, each, limits) for each in later] == ["target_rate", None]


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
