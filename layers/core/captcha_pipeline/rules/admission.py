"""Start or wait, and why. The store reads a Load under one lock, and writes back what is decided here."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import breakers
from captcha_pipeline.rules.lanes import PROVIDER_GATE, Gate, Lane, seating

_NEVER = datetime.min.replace(tzinfo=UTC)


class Waiter(NamedTuple):
    seq: int  # order of arrival
    job_id: str
    lane: Lane
    rank: int = 0


class Rate(NamedTuple):
    """At most `starts` in any `window`."""

    starts: int
    window: timedelta


@dataclass(frozen=True)
class Load:
    now: datetime
    weight: int = 0  # of the open slots, those on standby included
    unsubmitted: int = 0  # open slots whose submit is still to come
    active: Mapping[CaptchaType, int] = field(default_factory=dict)
    gates: Mapping[str, Gate] = field(default_factory=dict)
    starts: Mapping[str, int] = field(default_factory=dict)  # by target: those that still count toward its rate
    last_start: Mapping[str, datetime] = field(default_factory=dict)  # by target
    standby: int = 0  # jobs that load their page ahead of a slot
    ending_soon: int = 0  # tasks
    seats: Mapping[str, int] = field(default_factory=dict)  # those that are taken, by account


def rate(max_per_minute: float) -> Rate:
    return Rate(max(int(max_per_minute), 1), timedelta(minutes=max(1 / max_per_minute, 1)))


def shut_gate(lane: Lane, load: Load) -> Gate | None:
    if not load.gates:
        return None
    return next((gate for key in lane.gates if (gate := load.gates.get(key)) and gate.until > load.now), None)


def is_full(target: str, load: Load, settings: Settings) -> bool:
    """Whether it is at its `max_concurrent`."""
    at = seating(target, settings)
    return at is not None and load.seats.get(at.account, 0) >= at.seats


def reason_to_wait(lane: Lane, load: Load, settings: Settings) -> Reason | None:
    """None means start. PLAN_FULL comes last, so it means that nothing else stands in the way."""
    if gate := shut_gate(lane, load):
        return gate.reason
    compartment = settings.max_concurrent(lane.type)
    is_just_the_plan = lane.buys_solves and compartment >= settings.provider.threads
    if compartment <= load.active.get(lane.type, 0) and not is_just_the_plan:
        return Reason.COMPARTMENT_FULL
    if is_full(lane.target, load, settings):
        return Reason.TARGET_FULL
    target = settings.targets.get(lane.target)
    if target and load.starts.get(lane.target, 0) >= rate(target.max_per_minute).starts:
        return Reason.TARGET_RATE
    if not lane.buys_solves:
        return None
    # A started job waits for its submit with its page loaded and its clock running, so those are kept few.
    if load.unsubmitted >= settings.provider.submits_per_second * max(settings.timing.http_timeout, 1):
        return Reason.SUBMIT_RATE
    return Reason.PLAN_FULL if load.weight + settings.weight(lane.type) > settings.provider.threads else None


def after_start(lane: Lane, load: Load, settings: Settings) -> Load:
    """The load once a job of this lane has started."""
    probed, at = breakers.tripped(lane, load.gates, settings), seating(lane.target, settings)
    return replace(
        load,
        weight=load.weight + settings.weight(lane.type),
        unsubmitted=load.unsubmitted + lane.buys_solves,
        active={**load.active, lane.type: load.active.get(lane.type, 0) + 1},
        gates={**load.gates, **{key: breakers.behind_probe(load.gates[key], load.now, settings) for key in probed}},
        starts={**load.starts, lane.target: load.starts.get(lane.target, 0) + 1},
        last_start={**load.last_start, lane.target: load.now},
        seats={**load.seats, at.account: load.seats.get(at.account, 0) + 1} if at else load.seats,
    )


def plan(woken: Iterable[Waiter], parked: Sequence[Waiter], load: Load, settings: Settings) -> dict[str, Reason | None]:
    """For each parked job, why it waits, or None if it fits once the wakes still out have arrived."""
    for waiter in woken:
        if not reason_to_wait(waiter.lane, load, settings):
            load = after_start(waiter.lane, load, settings)
    reasons = dict(in_turn(parked, load, settings))
    return {waiter.job_id: reasons[waiter] for waiter in parked}


def choose(waiters: Iterable[Waiter], load: Load, settings: Settings, *, ahead: bool) -> tuple[Waiter, bool] | None:
    """The job that a free worker takes, and whether it only stands by: it loads its page before it has a slot."""
    next_for_a_slot = None
    for waiter, reason in in_turn(waiters, load, settings):
        if reason is None:
            return waiter, False
        if reason is Reason.PLAN_FULL:
            next_for_a_slot = next_for_a_slot or waiter
    may_stand_by = ahead and load.standby < min(load.ending_soon, max(2, settings.provider.threads // 10))
    if not (next_for_a_slot and may_stand_by):
        return None
    target = settings.targets.get(next_for_a_slot.lane.target)
    return None if target and target.sign_in else (next_for_a_slot, True)  # it would take one more session


def just_reopened(lane: Lane, load: Load, settings: Settings) -> bool:
    """Whether the provider or the target asked for quiet until a moment ago, so that a crowd is about to start."""
    recently = load.now - timedelta(seconds=settings.timing.sweep_interval + settings.timing.poll_interval)
    return any(key in load.gates and load.gates[key].until > recently for key in (PROVIDER_GATE, lane.target_gate))


def in_turn(waiters: Iterable[Waiter], load: Load, settings: Settings) -> Iterator[tuple[Waiter, Reason | None]]:
    """Checks go first. Then targets take turns, the one that started least lately first, each with its oldest job.

    Nobody who needs a thread overtakes a job that lacks only threads, or heavy jobs would starve.
    """
    checks: deque[Waiter] = deque()
    by_target: dict[str, deque[Waiter]] = {}
    for waiter in sorted(waiters, key=lambda waiter: (waiter.rank, waiter.seq)):
        (checks if waiter.lane.is_check else by_target.setdefault(waiter.lane.target, deque())).append(waiter)
    order = sorted(by_target, key=lambda target: load.last_start.get(target, _NEVER))
    turns = deque([checks, *(by_target[target] for target in order)])
    held_back = None
    while turns:
        if not turns[0]:
            turns.popleft()
            continue
        waiter = turns[0].popleft()
        reason = reason_to_wait(waiter.lane, load, settings) or (held_back if waiter.lane.buys_solves else None)
        yield waiter, reason
        if reason is Reason.PLAN_FULL:
            held_back = reason
        elif reason is None:
            load = after_start(waiter.lane, load, settings)
            turns.rotate(0 if waiter.lane.is_check else -1)
