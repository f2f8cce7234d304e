"""Start or wait, and why. Pure: the store reads a Load under one lock, and writes back what is decided here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason

PAUSE_GATE = "pause"
ACCOUNT_GATE = "account"
PROVIDER_GATE = "provider"
SUBMIT_GATES = (PAUSE_GATE, ACCOUNT_GATE, PROVIDER_GATE)


class Lane(NamedTuple):
    """Jobs of one type for one target. They meet the same limits, so they start in order."""

    type: CaptchaType
    target: str

    @property
    def target_gate(self) -> str:
        return f"target:{self.target}"

    @property
    def type_breaker(self) -> str:
        return f"breaker:type:{self.type}"

    @property
    def target_breaker(self) -> str:
        return f"breaker:target:{self.target}"


class Waiter(NamedTuple):
    seq: int  # order of arrival
    job_id: str
    lane: Lane


@dataclass(frozen=True)
class Gate:
    until: datetime
    reason: Reason
    detail: str = ""
    failures: int = 0
    doublings: int = 0


@dataclass(frozen=True)
class Load:
    now: datetime
    weight: int = 0  # of the open slots
    unsubmitted: int = 0  # open slots whose submit is still to come
    active: Mapping[CaptchaType, int] = field(default_factory=dict)
    gates: Mapping[str, Gate] = field(default_factory=dict)
    buckets: Mapping[str, datetime] = field(default_factory=dict)  # by target: when its bucket is full again


def reason_to_wait(lane: Lane, load: Load, settings: Settings) -> Reason | None:
    """None means start. PLAN_FULL comes last, so it means that nothing else stands in the way."""
    for key in (*SUBMIT_GATES, lane.target_gate, lane.type_breaker, lane.target_breaker):
        if (gate := load.gates.get(key)) and gate.until > load.now:
            return gate.reason
    compartment = settings.max_concurrent(lane.type)
    if compartment <= load.active.get(lane.type, 0) and compartment < settings.provider.threads:  # else it is the plan
        return Reason.COMPARTMENT_FULL
    if (target := settings.targets.get(lane.target)) and (full_at := load.buckets.get(lane.target)):
        spent = (full_at - load.now).total_seconds() * target.max_per_minute / 60
        if spent > max(target.max_per_minute - 1, 0) + 1e-3:  # the slack absorbs rounding to microseconds
            return Reason.TARGET_RATE
    # A started job waits for its submit with its page loaded and its clock running, so that line is kept short.
    if load.unsubmitted >= settings.provider.submits_per_second * max(settings.timing.http_timeout, 1):
        return Reason.SUBMIT_RATE
    if load.weight + settings.for_type(lane.type).weight > settings.provider.threads:
        return Reason.PLAN_FULL
    return None


def after_start(lane: Lane, load: Load, settings: Settings) -> Load:
    """The load once a job of this lane has started. One that passes a tripped breaker shuts it again behind itself."""
    gates, buckets = dict(load.gates), dict(load.buckets)
    for key in tripped_breakers(lane, load, settings):
        doublings = min(gates[key].doublings + 1, settings.breakers.max_doublings)
        gates[key] = replace(gates[key], until=load.now + breaker_time(doublings, settings), doublings=doublings)
    if lane.target in settings.targets:
        buckets[lane.target] = bucket_after_turn(lane, load, settings)
    active = {**load.active, lane.type: load.active.get(lane.type, 0) + 1}
    return Load(
        load.now, load.weight + settings.for_type(lane.type).weight, load.unsubmitted + 1, active, gates, buckets
    )


def refill_time(lane: Lane, settings: Settings) -> timedelta:
    """For one turn at the lane's target."""
    return timedelta(minutes=1 / settings.targets[lane.target].max_per_minute)


def bucket_after_turn(lane: Lane, load: Load, settings: Settings) -> datetime:
    return max(load.buckets.get(lane.target, load.now), load.now) + refill_time(lane, settings)


def plan(woken: Iterable[Waiter], line: Iterable[Waiter], load: Load, settings: Settings) -> dict[str, Reason | None]:
    """For each job in `line`, why it waits, or None if it fits once the wakes still out have arrived.

    Nobody overtakes an older job that lacks only plan capacity, or heavy jobs would starve.
    """
    for waiter in woken:
        if not reason_to_wait(waiter.lane, load, settings):
            load = after_start(waiter.lane, load, settings)
    decisions: dict[str, Reason | None] = {}
    held_back: Reason | None = None
    for waiter in sorted(line):
        decisions[waiter.job_id] = reason = reason_to_wait(waiter.lane, load, settings) or held_back
        if reason is None:
            load = after_start(waiter.lane, load, settings)
        elif reason is Reason.PLAN_FULL:
            held_back = reason
    return decisions


def breaker_thresholds(lane: Lane, settings: Settings) -> dict[str, int]:
    return {lane.type_breaker: settings.breakers.type_failures, lane.target_breaker: settings.breakers.target_failures}


def tripped_breakers(lane: Lane, load: Load, settings: Settings) -> list[str]:
    thresholds = breaker_thresholds(lane, settings)
    return [key for key, count in thresholds.items() if key in load.gates and load.gates[key].failures >= count]


def breaker_time(doublings: int, settings: Settings) -> timedelta:
    return timedelta(seconds=settings.timing.retry_delay * 2**doublings)


def just_reopened(lane: Lane, load: Load, settings: Settings) -> bool:
    """Whether the provider or the target asked for quiet until a moment ago, so that a crowd is about to start."""
    recently = load.now - timedelta(seconds=settings.timing.sweep_interval + settings.timing.poll_interval)
    return any(key in load.gates and load.gates[key].until > recently for key in (PROVIDER_GATE, lane.target_gate))
