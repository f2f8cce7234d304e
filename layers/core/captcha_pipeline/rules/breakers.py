"""Breakers: after repeated failures, jobs wait, and one at a time probes whether the trouble is over."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from captcha_pipeline.config import Settings
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.lanes import SOLVE_BREAKER, TARGET_BREAKER, Gate, Lane
from captcha_pipeline.rules.record import Moment

Gates = Mapping[str, Gate]


def tripped(lane: Lane, gates: Gates, settings: Settings) -> list[str]:
    return [key for key in lane.breakers if key in gates and gates[key].failures >= _threshold(key, settings)]


def behind_probe(gate: Gate, now: datetime, settings: Settings) -> Gate:
    """A probe shuts the breaker again as it starts, for twice as long."""
    doublings = min(gate.doublings + 1, settings.breakers.max_doublings)
    return replace(gate, until=now + _wait(doublings, settings), doublings=doublings)


def blamed(lane: Lane, settings: Settings, *, from_provider: bool) -> tuple[str, ...]:
    """The breakers that an outage counts toward. With several targets, failing solves may be one widget's fault."""
    if lane.is_check:
        return ()
    if not from_provider:
        return (lane.target_breaker,)
    return (lane.solve_breaker, lane.type_breaker) if len(settings.targets) > 1 else (lane.type_breaker,)


def after_outage(lane: Lane, keys: tuple[str, ...], probed: Gates, gates: Gates, detail: str, at: Moment) -> Gates:
    """The blamed breakers, with one more failure. `probed` holds those that this job passed as their probe."""
    changed = {}
    for key in keys:
        threshold = _threshold(key, at.settings)
        reason = Reason.TARGET_BREAKER if key == lane.target_breaker else Reason.TYPE_BREAKER
        gate = gates.get(key, Gate(at.now, reason))
        failures = gate.failures + 1
        if key == lane.type_breaker and lane.solve_breaker in keys and not _fails_elsewhere(lane, gates, at):
            failures = max(gate.failures, min(failures, threshold - 1))  # one target alone does not trip it
            if gate.failures >= threshold:  # nor keep it shut
                changed[key] = probed.get(key, gate)
                continue
        until = max(gate.until, at.now + _wait(0, at.settings) if failures >= threshold else at.now)
        failed_probes = gate.failed_probes + (key in probed)
        changed[key] = replace(gate, until=until, detail=detail, failures=failures, failed_probes=failed_probes)
    return changed


def is_exhausted(gate: Gate, settings: Settings) -> bool:
    """It has doubled as often as it may, and failed again."""
    return gate.failed_probes > settings.breakers.max_doublings


def _fails_elsewhere(lane: Lane, gates: Gates, at: Moment) -> bool:
    lately = at.now - _wait(at.settings.breakers.max_doublings, at.settings)
    same_type = f"{SOLVE_BREAKER}{lane.type}:"
    others = (gate for key, gate in gates.items() if key.startswith(same_type) and key != lane.solve_breaker)
    return any(gate.until > lately for gate in others)


def _threshold(key: str, settings: Settings) -> int:
    return settings.breakers.target_failures if key.startswith(TARGET_BREAKER) else settings.breakers.type_failures


def _wait(doublings: int, settings: Settings) -> timedelta:
    return timedelta(seconds=settings.timing.retry_delay * 2**doublings)
