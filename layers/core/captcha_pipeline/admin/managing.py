"""The admin events that change what happens to jobs: resolve, cancel, pause and resume."""

from difflib import get_close_matches
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from captcha_pipeline.admin.context import Context
from captcha_pipeline.admin.operation import Json, Operation
from captcha_pipeline.admin.reading import MAX_PAGE
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config.settings import TargetName
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.admission import PAUSE_GATE
from captcha_pipeline.store import backlog, decisions, gates, reports
from captcha_pipeline.store.decisions import Refused

Receipt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^\P{Cc}*$")]
_STATE_AFTER = {"posted": State.SUCCEEDED, "retry": State.WAITING, "not_posted": State.FAILED}


class Resolve(Operation):
    job_id: JobId | None = None
    job_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)
    decision: decisions.Decision
    receipt: Receipt | None = None

    @model_validator(mode="after")
    def _require_jobs(self) -> Self:
        if (self.job_id is None) == (self.job_ids is None):
            raise ValueError("give either job_id or job_ids")
        if self.receipt and self.decision != "posted":
            raise ValueError("a receipt is only for the decision posted")
        return self

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """Of several jobs, one that cannot be resolved does not stop the others."""
        job_ids = [self.job_id] if self.job_id else list(dict.fromkeys(self.job_ids or []))
        refusals = pipeline.store.run(deadline, decisions.resolve, job_ids, self.decision, self.receipt)
        if self.job_id and refusals:
            raise Refused(refusals[self.job_id])
        if self.job_id:
            return {"job_id": self.job_id, "state": _STATE_AFTER[self.decision]}
        return {
            "state": _STATE_AFTER[self.decision],
            "resolved": [job_id for job_id in job_ids if job_id not in refusals],
            "refused": [{"job_id": job_id, "detail": detail} for job_id, detail in refusals.items()],
        }


class Cancel(Operation):
    job_id: JobId | None = None
    target: JobId | None = None

    @model_validator(mode="after")
    def _require_one(self) -> Self:
        if (self.job_id is None) == (self.target is None):
            raise ValueError("give either job_id or target")
        return self

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        cancelled = pipeline.store.run(deadline, decisions.cancel_job, self.job_id) if self.job_id else 0
        while self.target and (batch := pipeline.store.run(deadline, decisions.cancel_some_of_target, self.target)):
            cancelled += batch
        pipeline.store.run(deadline, backlog.wake_what_fits)
        return {"cancelled": cancelled}


class Pause(Operation):
    target: TargetName | None = None

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        if self.target is None:
            pipeline.store.run(deadline, gates.shut, PAUSE_GATE, Reason.PAUSED, "paused by an operator")
            return {"paused": True}
        _require_known(pipeline, self.target, deadline)
        pipeline.store.run(deadline, gates.hold, self.target, "paused by an operator")
        return {"paused": True, "target": self.target}


class Resume(Operation):
    target: TargetName | None = None

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """`paused` says whether the whole pipeline still is."""
        lifted = pipeline.store.run(deadline, gates.resume, self.target)
        pipeline.store.run(deadline, backlog.wake_what_fits)
        if self.target is None:
            return {"paused": False, "lifted": lifted}
        if not lifted:
            _require_known(pipeline, self.target, deadline)
        return {"paused": pipeline.store.run(deadline, reports.gauges).paused, "lifted": lifted}


def _require_known(pipeline: Context, target: str, deadline: Deadline) -> None:
    """A misspelt name would leave the real target running, or held."""
    known = {*pipeline.settings.targets, *pipeline.store.run(deadline, reports.target_names)}
    if target not in known:
        nearest = get_close_matches(target, known, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`captcha-pipeline status` lists them."
        raise Refused(f"no target is named {target}. {hint}")
