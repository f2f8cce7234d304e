"""What keeps a filing's jobs from starting, where waiting does not help."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from captcha_pipeline.operations.stoppages import Stoppages
from captcha_pipeline.rules.lanes import Lane


class Obstacle(NamedTuple):
    cause: Literal["paused", "account", "held", "unreachable", "lost"]
    target: str | None
    text: str
    remedy: str = ""
    needs_resume: bool = False  # otherwise the next filing on this machine lifts it


def obstacles_before(lanes: Iterable[Lane], stoppages: Stoppages, *, gives_up: bool) -> dict[Lane, Obstacle]:
    """Only a host that `gives_up` minds a site that stays down: a stack's workers go on trying."""
    found = {lane: _obstacle(lane, stoppages, gives_up) for lane in lanes if lane.target}
    return {lane: obstacle for lane, obstacle in found.items() if obstacle}


def _obstacle(lane: Lane, stoppages: Stoppages, gives_up: bool) -> Obstacle | None:
    target = lane.target
    if stop := stoppages.pause:
        return Obstacle("paused", None, _sentence("The pipeline is paused", stop.detail), stop.remedy, True)
    if (stop := stoppages.account) and lane.buys_solves:
        return Obstacle("account", None, _sentence("Paused", stop.detail), stop.remedy)
    if stop := stoppages.paused.get(target):
        return Obstacle("paused", target, _sentence(f"{target} is paused", stop.detail), stop.remedy, True)
    if stop := stoppages.held.get(target):
        return Obstacle("held", target, _sentence(f"{target} is held", stop.detail), stop.remedy, stop.needs_resume)
    if gives_up and (stop := stoppages.unreachable.get(target)):
        return Obstacle(
            "unreachable", target, _sentence(f"{target} still fails, so this run gave up on it", stop.detail)
        )
    return None


def _sentence(what: str, detail: str) -> str:
    return f"{what}: {detail.rstrip('.')}."
