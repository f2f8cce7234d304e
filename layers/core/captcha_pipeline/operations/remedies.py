"""Each stop has its own remedy. These lift only what a new key, password, rule or run can have fixed."""

from collections.abc import Collection, Mapping

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config.settings import TargetName
from captcha_pipeline.model.states import HoldCause
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Operation
from captcha_pipeline.rules.holds import remedy
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, Gate, target_of
from captcha_pipeline.store import backlog, gates, holds
from captcha_pipeline.store.transaction import Transaction


class Stop(Answer):
    target: str | None  # None if it stops every target
    detail: str
    remedy: str


class Lifted(Answer):
    lifted: list[Stop]
    remaining: list[Stop]  # what still stops the same jobs until a person acts


class LiftKeyPause(Operation[Lifted]):
    """Once another key is stored."""

    action = "lift_key_pause"

    def perform(self, pipeline: Context, deadline: Deadline) -> Lifted:
        return pipeline.store.run(deadline, _lift, None, (), key_pause=True)


class LiftSignInHold(Operation[Lifted]):
    """Once another password is stored."""

    action = "lift_sign_in_hold"
    target: TargetName

    def perform(self, pipeline: Context, deadline: Deadline) -> Lifted:
        return pipeline.store.run(deadline, _lift, [self.target], [HoldCause.SIGN_IN])


class LiftJobsHold(Operation[Lifted]):
    """Once the target has a rule for the replies that left its jobs unknown."""

    action = "lift_jobs_hold"
    target: TargetName

    def perform(self, pipeline: Context, deadline: Deadline) -> Lifted:
        return pipeline.store.run(deadline, _lift, [self.target], [HoldCause.JOBS])


class LiftForRun(Operation[Lifted]):
    """A new run has read the key, the passwords and the settings afresh. `targets` are those of its own jobs."""

    action = "lift_for_run"
    targets: list[TargetName]

    def perform(self, pipeline: Context, deadline: Deadline) -> Lifted:
        pipeline.store.run(deadline, holds.probe_again, self.targets)
        causes = [HoldCause.SIGN_IN, HoldCause.JOBS, HoldCause.RATE]
        return pipeline.store.run(deadline, _lift, self.targets, causes, key_pause=True)


def _lift(
    tx: Transaction, targets: Collection[str] | None, causes: Collection[HoldCause], *, key_pause: bool = False
) -> Lifted:
    lifted = holds.lift(tx, targets or (), causes)
    shut = gates.shut_now(tx)
    if key_pause and ACCOUNT_GATE in shut:
        gates.lift(tx, ACCOUNT_GATE)
        lifted[ACCOUNT_GATE] = shut.pop(ACCOUNT_GATE)
    backlog.wake_what_fits(tx)
    remaining = [stop for stop in _stops(shut) if targets is None or stop.target in (None, *targets)]
    return Lifted(lifted=_stops(lifted), remaining=remaining)


def _stops(shut: Mapping[str, Gate]) -> list[Stop]:
    return [
        Stop(target=target_of(key), detail=gate.detail, remedy=fix or "It lifts itself.")
        for key, gate in shut.items()
        if (fix := remedy(key, gate)) or key == ACCOUNT_GATE
    ]
