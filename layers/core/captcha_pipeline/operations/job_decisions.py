"""`resolve` and `cancel`: what a person decides about jobs."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.operations.operation import Answer, Operation
from captcha_pipeline.store import backlog, decisions
from captcha_pipeline.store.decisions import Refused

Receipt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^\P{Cc}*$")]
_STATE_AFTER = {"posted": State.SUCCEEDED, "retry": State.WAITING, "not_posted": State.FAILED}


class Refusal(Answer):
    job_id: str
    detail: str


class Resolved(Answer):
    """It has `job_id` if the request had, and otherwise `resolved` and `refused`."""

    state: State
    job_id: str | None = None
    resolved: list[str] = Field(default_factory=list)
    refused: list[Refusal] = Field(default_factory=list)


class Cancelled(Answer):
    cancelled: int


class Resolve(Operation[Resolved]):
    action = "resolve"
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

    def perform(self, pipeline: Context, deadline: Deadline) -> Resolved:
        """Of several jobs, one that cannot be resolved does not stop the others."""
        job_ids = [self.job_id] if self.job_id else list(dict.fromkeys(self.job_ids or []))
        refusals = pipeline.store.run(deadline, decisions.resolve, job_ids, self.decision, self.receipt)
        if self.job_id and refusals:
            raise Refused(refusals[self.job_id])
        if self.job_id:
            return Resolved(job_id=self.job_id, state=_STATE_AFTER[self.decision])
        return Resolved(
            state=_STATE_AFTER[self.decision],
            resolved=[job_id for job_id in job_ids if job_id not in refusals],
            refused=[Refusal(job_id=job_id, detail=detail) for job_id, detail in refusals.items()],
        )


class Cancel(Operation[Cancelled]):
    action = "cancel"
    job_id: JobId | None = None
    target: JobId | None = None

    @model_validator(mode="after")
    def _require_one(self) -> Self:
        if (self.job_id is None) == (self.target is None):
            raise ValueError("give either job_id or target")
        return self

    def perform(self, pipeline: Context, deadline: Deadline) -> Cancelled:
        cancelled = pipeline.store.run(deadline, decisions.cancel_job, self.job_id) if self.job_id else 0
        while self.target and (batch := pipeline.store.run(deadline, decisions.cancel_some_of_target, self.target)):
            cancelled += batch
        pipeline.store.run(deadline, backlog.wake_what_fits)
        return Cancelled(cancelled=cancelled)
