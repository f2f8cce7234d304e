"""`pause` and `resume`, for the whole pipeline or for one target."""

from datetime import datetime
from difflib import get_close_matches

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.durations import LONGEST
from captcha_pipeline.config.settings import TargetName
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Operation
from captcha_pipeline.store import backlog, gates, pauses, reports
from captcha_pipeline.store.decisions import Refused


class Paused(Answer):
    paused: bool
    target: str | None = None
    until: datetime | None = None  # None if it lasts until `resume`


class Resumed(Answer):
    paused: bool  # whether the whole pipeline still is
    lifted: list[str]


class Pause(Operation[Paused]):
    action = "pause"
    target: TargetName | None = None
    seconds: float | None = Field(default=None, gt=0, le=LONGEST.total_seconds())  # after which it lifts itself

    def perform(self, pipeline: Context, deadline: Deadline) -> Paused:
        if self.target is not None:
            _require_known(pipeline, self.target, deadline)
        until = pipeline.store.run(deadline, pauses.pause, self.target, self.seconds)
        given = {key: value for key, value in {"target": self.target, "until": until}.items() if value}
        return Paused.model_validate({"paused": True, **given})


class Resume(Operation[Resumed]):
    action = "resume"
    target: TargetName | None = None

    def perform(self, pipeline: Context, deadline: Deadline) -> Resumed:
        lifted = pipeline.store.run(deadline, gates.resume, self.target)
        pipeline.store.run(deadline, backlog.wake_what_fits)
        if self.target is None:
            return Resumed(paused=False, lifted=lifted)
        if not lifted:
            _require_known(pipeline, self.target, deadline)
        return Resumed(paused=pipeline.store.run(deadline, reports.gauges).paused, lifted=lifted)


def _require_known(pipeline: Context, target: str, deadline: Deadline) -> None:
    """A misspelt name would leave the real target running, or held."""
    known = {*pipeline.settings.targets, *pipeline.store.run(deadline, reports.target_names)}
    if target not in known:
        nearest = get_close_matches(target, known, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`captcha-pipeline status` lists them."
        raise Refused(f"no target is named {target}. {hint}")
