"""Lanes of waiting jobs, and the gates that can stand before them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason

PAUSE_GATE = "pause"
ACCOUNT_GATE = "account"
PROVIDER_GATE = "provider"
SUBMIT_GATES = (PAUSE_GATE, ACCOUNT_GATE, PROVIDER_GATE)

# Each is followed by a target's name; the last two by a type, and the last then by a colon and the target.
HOLD = "hold:"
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


class Lane(NamedTuple):
    """Jobs of one type for one target. They meet the same limits, so they start in order."""

    type: CaptchaType
    target: str
    is_check: bool = False  # a check is there to see an outage, so its target's breaker does not stop it

    @property
    def hold(self) -> str:
        return HOLD + self.target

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
    def breakers(self) -> tuple[str, ...]:
        of_solves = (self.type_breaker, self.solve_breaker)
        return of_solves if self.is_check else (*of_solves, self.target_breaker)

    @property
    def gates(self) -> tuple[str, ...]:
        return (self.hold, *(SUBMIT_GATES if self.buys_solves else [PAUSE_GATE]), self.target_gate, *self.breakers)


def target_of(gate_key: str) -> str | None:
    """The one target that a gate concerns, if it concerns only one. A target's name holds no colon."""
    is_a_targets = gate_key.startswith((HOLD, RETRY_AFTER, TARGET_BREAKER, SOLVE_BREAKER))
    return gate_key.rpartition(":")[2] if is_a_targets else None
