"""Lanes of waiting jobs, and the gates that can stand before them."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import NamedTuple

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import HoldCause, Reason

PAUSE_GATE = "pause"
ACCOUNT_GATE = "account"
PROVIDER_GATE = "provider"

# Each is followed by a target's name; the last two by a type, and the last then by a colon and the target.
HOLD = "hold:"
TARGET_PAUSE = "pause:"
RETRY_AFTER = "target:"
TARGET_BREAKER = "breaker:target:"
TYPE_BREAKER = "breaker:type:"
SOLVE_BREAKER = "breaker:solves:"


@dataclass(frozen=True)
class Gate:
    """Nothing that it covers starts before `until`."""

    until: datetime
    reason: Reason
    detail: str = ""
    failures: int = 0  # for a breaker: in a row
    doublings: int = 0
    failed_probes: int = 0
    cause: HoldCause | None = None  # of a hold


class Lane(NamedTuple):
    """Jobs of one type for one target. They meet the same limits, so they start in order."""

    type: CaptchaType
    target: str
    is_check: bool = False  # its target's breaker does not stop it, and it can be run by hand during a pause

    @property
    def hold(self) -> str:
        return HOLD + self.target

    @property
    def pause(self) -> str:
        return TARGET_PAUSE + self.target

    @property
    def target_gate(self) -> str:
        return RETRY_AFTER + self.target

    @property
    def target_breaker(self) -> str:
        return TARGET_BREAKER + self.target

    @property
    def type_breaker(self) -> str:
        return TYPE_BREAKER + self.type

    @property
    def solve_breaker(self) -> str:
        return f"{SOLVE_BREAKER}{self.type}:{self.target}"

    @property
    def buys_solves(self) -> bool:
        return self.type is not CaptchaType.NONE

    @property
    def solve_breakers(self) -> tuple[str, ...]:
        return self.type_breaker, self.solve_breaker

    @property
    def breakers(self) -> tuple[str, ...]:
        return self.solve_breakers if self.is_check else (*self.solve_breakers, self.target_breaker)

    @property
    def stops(self) -> tuple[str, ...]:
        """The gates that stop even a job that has its token."""
        return (self.hold,) if self.is_check else (self.hold, self.pause)

    @property
    def submit_gates(self) -> tuple[str, ...]:
        pause = () if self.is_check else (PAUSE_GATE,)
        return *self.stops, *pause, *((ACCOUNT_GATE, PROVIDER_GATE) if self.buys_solves else ())

    @property
    def gates(self) -> tuple[str, ...]:
        return *self.submit_gates, self.target_gate, *self.breakers


class Seating(NamedTuple):
    """How many may be at a target at once, and with whom it shares that number."""

    account: str
    seats: int


def seating(target_name: str, settings: Settings) -> Seating | None:
    """None for a target without a limit. Targets that sign in as the same user of one site share their seats."""
    target = settings.targets.get(target_name)
    if not target or not target.jobs_at_once:
        return None
    if not target.sign_in:
        return Seating(target_name, target.jobs_at_once)
    return Seating(f"{target.sign_in.user.casefold()} at {_origin(target.sign_in.pageurl)}", target.jobs_at_once)


@cache
def _origin(url: str) -> str:
    return Url.parse(url).origin


def target_of(gate_key: str) -> str | None:
    """The one target that a gate concerns, if it concerns only one. A target's name holds no colon."""
    is_a_targets = gate_key.startswith((HOLD, TARGET_PAUSE, RETRY_AFTER, TARGET_BREAKER, SOLVE_BREAKER))
    return gate_key.rpartition(":")[2] if is_a_targets else None
