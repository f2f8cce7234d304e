"""What stops jobs until a person acts. A filing asks often, so this reads only the gates."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.states import HoldCause
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.rules.holds import remedy
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, HOLD, PAUSE_GATE, TARGET_PAUSE
from captcha_pipeline.store import gates


class Stoppage(Answer):
    detail: str
    remedy: str = ""
    needs_resume: bool = False  # a new run does not lift it


class Stoppages(Answer):
    pause: Stoppage | None
    account: Stoppage | None
    paused: dict[str, Stoppage]  # by target, as are the next two
    held: dict[str, Stoppage]
    unreachable: dict[str, Stoppage]  # its breaker has given up


class FindStoppages(Query[Stoppages]):
    action = "find_stoppages"

    def perform(self, pipeline: Context, deadline: Deadline) -> Stoppages:
        shut = {
            key: Stoppage(
                detail=gate.detail or gate.reason,
                remedy=remedy(key, gate) or "",
                needs_resume=key != ACCOUNT_GATE and gate.cause in (None, HoldCause.ROBOTS_TXT),
            )
            for key, gate in pipeline.store.run(deadline, gates.shut_now).items()
            if gate.until == gates.UNTIL_RESUMED
        }

        def by_target(prefix: str) -> dict[str, Stoppage]:
            return {key.removeprefix(prefix): one for key, one in shut.items() if key.startswith(prefix)}

        exhausted = pipeline.store.run(deadline, gates.exhausted_breakers)
        return Stoppages(
            pause=shut.get(PAUSE_GATE),
            account=shut.get(ACCOUNT_GATE),
            paused=by_target(TARGET_PAUSE),
            held=by_target(HOLD),
            unreachable={target: Stoppage(detail=gate.detail) for target, gate in exhausted.items()},
        )
