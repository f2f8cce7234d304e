"""`resolve`, `retry` and `cancel`: what a person decides about jobs."""

from typing import Annotated, Self

from pydantic import AwareDatetime, Field, StringConstraints, model_validator

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.operations.operation import A, Answer, Operation
from captcha_pipeline.rules.decisions import Decision
from captcha_pipeline.store import backlog, decisions
from captcha_pipeline.store.decision_log import Order
from captcha_pipeline.store.decisions import Refused

_ONE_LINE = r"^\P{Cc}*$"
Receipt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=_ONE_LINE)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000, pattern=_ONE_LINE)]
_STATE_AFTER = {"retry": State.WAITING, "not_posted": State.FAILED}


class Refusal(Answer):
    job_id: str
    detail: str


class Resolved(Answer):
    """It has `job_id` if the request had, and otherwise `resolved` and `refused`."""

    state: State
    job_id: str | None = None
    resolved: list[str] = Field(default_factory=list)
    refused: list[Refusal] = Field(default_factory=list)


class Retried(Answer):
    retried: list[str]
    refused: list[Refusal]


class Cancelled(Answer):
    """It has `refused` if the request had `job_ids`."""

    cancelled: int
    refused: list[Refusal] = Field(default_factory=list)


class _Decided(Operation[A]):
    """Of several jobs, one that is refused does not stop the others."""

    by: Note | None = None  # who decided, as the caller names them
    note: Note | None = None  # and why


class Resolve(_Decided[Resolved]):
    action = "resolve"
    job_id: JobId | None = None
    job_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)
    decision: Decision
    receipt: Receipt | None = None
    seen: dict[JobId, AwareDatetime] = Field(default_factory=dict)  # each job's changed_at, as the person saw it

    @model_validator(mode="after")
    def _require_jobs(self) -> Self:
        if (self.job_id is None) == (self.job_ids is None):
            raise ValueError("give either job_id or job_ids")
        if self.receipt and self.decision not in ("posted", "receipt"):
            raise ValueError("a receipt is only for the decision posted")
        if self.decision == "receipt" and not self.receipt:
            raise ValueError("give the receipt")
        return self

    def perform(self, pipeline: Context, deadline: Deadline) -> Resolved:
        job_ids = [self.job_id] if self.job_id else self.job_ids or []
        order = Order(self.decision, self.by, self.note, self.receipt)
        refusals = pipeline.store.run(deadline, decisions.resolve, job_ids, order, self.seen)
        state = _STATE_AFTER.get(self.decision, State.SUCCEEDED)
        if self.job_id and refusals:
            raise Refused(refusals[self.job_id])
        if self.job_id:
            return Resolved(job_id=self.job_id, state=state)
        return Resolved(state=state, resolved=_others(job_ids, refusals), refused=_listed(refusals))


class RetryFailed(_Decided[Retried]):
    """Runs failed jobs again from what Postgres keeps. Their dead letters stay safe to redrive."""

    action = "retry"
    job_ids: list[JobId] = Field(max_length=MAX_PAGE)

    def perform(self, pipeline: Context, deadline: Deadline) -> Retried:
        order = Order("retry_failed", self.by, self.note)
        refusals = pipeline.store.run(deadline, decisions.retry_failed, self.job_ids, order)
        return Retried(retried=_others(self.job_ids, refusals), refused=_listed(refusals))


class Cancel(_Decided[Cancelled]):
    action = "cancel"
    job_id: JobId | None = None
    job_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)
    target: JobId | None = None

    @model_validator(mode="after")
    def _require_one(self) -> Self:
        if [self.job_id, self.job_ids, self.target].count(None) != 2:
            raise ValueError("give either job_id, job_ids or target")
        return self

    def perform(self, pipeline: Context, deadline: Deadline) -> Cancelled:
        store, order = pipeline.store, Order("cancel", self.by, self.note)
        if self.target:
            cancelled = 0
            while batch := store.run(deadline, decisions.cancel_some_of_target, self.target, order):
                cancelled += batch
            store.run(deadline, backlog.wake_what_fits)
            return Cancelled(cancelled=cancelled)
        job_ids = [self.job_id] if self.job_id else self.job_ids or []
        cancelled, refusals = store.run(deadline, decisions.cancel, job_ids, order)
        if self.job_id and refusals:
            raise Refused(refusals[self.job_id])
        return (
            Cancelled(cancelled=cancelled) if self.job_id else Cancelled(cancelled=cancelled, refused=_listed(refusals))
        )


def _others(job_ids: list[str], refusals: dict[str, str]) -> list[str]:
    return [job_id for job_id in dict.fromkeys(job_ids) if job_id not in refusals]


def _listed(refusals: dict[str, str]) -> list[Refusal]:
    return [Refusal(job_id=job_id, detail=detail) for job_id, detail in refusals.items()]
