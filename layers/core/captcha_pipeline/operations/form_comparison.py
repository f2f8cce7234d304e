"""`compare`: which of a job's fields its form lacks. It loads the page once, and buys and posts nothing."""

import time
from datetime import UTC, datetime

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.failures import Failure, Wait
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Operation
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.sites.form_draft import Comparison, compare_keys
from captcha_pipeline.store import gates, turns


class ComparisonProblem(Answer):
    reason: Reason
    detail: str


class FormComparison(Answer):
    """Nothing else is filled in if there is a `problem`."""

    unknown_fields: dict[str, str | None]  # each with the nearest field, which is files.NAME for a file control
    file_controls: list[str] = Field(default_factory=list)
    problem: ComparisonProblem | None


class Compare(Operation[FormComparison]):
    action = "compare"
    job: Job

    def perform(self, pipeline: Context, deadline: Deadline) -> FormComparison:
        job = pipeline.settings.with_defaults(self.job)
        try:
            name = pipeline.settings.authorize(job.pageurl, job.submit_url, job.type, datetime.now(UTC))
            _wait_for_turn(pipeline, name, deadline)
            unknown_fields, file_controls = _compare(pipeline, job, name)
        except Failure as failure:
            problem = ComparisonProblem(reason=failure.reason, detail=failure.detail)
            return FormComparison(unknown_fields={}, problem=problem)
        return FormComparison(unknown_fields=unknown_fields, file_controls=file_controls, problem=None)


def _wait_for_turn(pipeline: Context, name: str, deadline: Deadline) -> None:
    wait, _ = pipeline.store.run(deadline, turns.next_turn, name)
    if wait > deadline.left / 2:
        raise Wait(Reason.TARGET_RATE, f"the target's max_per_minute is used up for {wait:.0f} s.")
    time.sleep(wait)
    if not pipeline.store.run(deadline, turns.take_turn, name):
        raise Wait(Reason.DEFERRED, "the target is paused, held or busy.")


def _compare(pipeline: Context, job: Job, name: str) -> Comparison:
    target, deadline = pipeline.settings.targets[name], Deadline.after(pipeline.settings.attempt_time)
    try:
        pipeline.robots.check_robots_txt(target, Url.parse(job.pageurl), deadline)
        with pipeline.visits.start(job, name) as visit:
            return compare_keys(visit.page(deadline), job, target)
    except Failure as failure:  # a refused sign-in or a plea for quiet binds the jobs too
        pipeline.store.run(Deadline.after(10), gates.honour, Lane(job.type, name), failure, from_provider=False)
        raise
