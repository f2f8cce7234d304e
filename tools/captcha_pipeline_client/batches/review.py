"""Compares each row with its form, from this machine. It signs in and loads pages, and buys and files nothing."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.failures import Failure, Permanent, Wait
from captcha_pipeline.model.job import Job, parse_message
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.sites import post_plan
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline_client.batches.planning import Plan
from captcha_pipeline_client.batches.rows import Kind, PlannedRow
from captcha_pipeline_client.sheets.unknown_columns import used_otherwise


@dataclass
class Review:
    job_id: str
    unknown_fields: list[str] = field(default_factory=list)
    nearest: dict[str, str] = field(default_factory=dict)
    missing_required: list[str] = field(default_factory=list)
    bad_values: list[str] = field(default_factory=list)
    reason: Reason | None = None
    detail: str | None = None
    sent: list[dict[str, str]] | None = None  # each value's label, name and text, if the job reached its form

    def problems(self) -> list[str]:
        hints = {name: f'; the nearest is "{nearest}"' for name, nearest in self.nearest.items()}
        return [
            *([f"{self.reason}: {self.detail}"] if self.reason else []),
            *(f'the form has no field "{name}"{hints.get(name, "")}' for name in self.unknown_fields),
            *(f'the required field "{name}" is empty' for name in self.missing_required),
            *self.bad_values,
        ]


def reviews(plan: Plan) -> Iterator[Review]:
    """Of each row that is new or has failed, up to the plan's limit."""
    return _reviews(plan, rows_to_review(plan))


def rows_to_review(plan: Plan) -> list[PlannedRow]:
    rows = (row for row in plan.rows if row.kind is Kind.NEW or row.outcome.state == State.FAILED)
    return list(islice(rows, plan.choices.limit))


def preview(plan: Plan) -> Review | None:
    """The first row that would start, as its form would get it."""
    return next(_reviews(plan, plan.starting[:1]), None)


def spare_columns(plan: Plan) -> list[str]:
    """What `Plan.spare_columns` would be, for a plan that has not compared the columns itself."""
    table, mapping = plan.jobs.table, plan.jobs.mapping
    if not (table and mapping.pageurl) or plan.stops or plan.has_posted_rows:
        return []
    if not all(name and plan.destination.settings.targets[name].strict for name in plan.targets):
        return []
    may_be_spare = any(used_otherwise(table.columns, {name: None}) for name in table.columns.fields)
    if not (may_be_spare and (first := preview(plan))):
        return []
    return used_otherwise(table.columns, {name: first.nearest.get(name) for name in first.unknown_fields})


class _Pace:
    """Spaces one target's page loads, and ends them once it asks for quiet."""

    def __init__(self, target: Target) -> None:
        self.busy: Wait | None = None
        self._gap = 60 / target.max_per_minute
        self._next_turn = Deadline.after(0)

    def wait_for_turn(self) -> None:
        if self.busy:
            raise Wait(self.busy.reason, f"not loaded, since {self.busy.detail.rstrip('.')}. Try again later.")
        time.sleep(self._next_turn.left)
        self._next_turn = Deadline.after(self._gap)


def _reviews(plan: Plan, rows: list[PlannedRow]) -> Iterator[Review]:
    def jobs() -> Iterator[Job]:
        return (settings.with_defaults(parse_message(plan.jobs.entry(row.job_id).body).job) for row in rows)

    settings = plan.destination.settings
    paces = {name: _Pace(target) for name, target in settings.targets.items()}
    visits, robots = Visits(settings), Robots(settings.timing.http_timeout)
    jobs_left = Counter(job.pageurl for job in jobs())
    pages: dict[str, Page | Failure] = {}

    def load(job: Job, name: str) -> Page | Failure:
        paces[name].wait_for_turn()
        deadline = Deadline.after(settings.attempt_time)
        try:
            robots.check_robots_txt(settings.targets[name], Url.parse(job.pageurl), deadline)
            with plan.destination.seated(name, deadline), visits.start(job, name) as visit:
                return visit.page(deadline)
        except Failure as failure:
            if isinstance(failure, Wait):
                paces[name].busy = failure
            return failure

    def review(job: Job) -> Review:
        now = datetime.now(UTC)
        name = settings.authorize(job.pageurl, job.submit_url, job.type, now)
        if job.not_after and job.not_after <= now:
            raise Permanent(Reason.NOT_AFTER, "its time has passed, so the job would be cancelled")
        if job.pageurl not in pages:
            pages[job.pageurl] = load(job, name)
        if isinstance(page := pages[job.pageurl], Failure):
            raise page.with_traceback(None)
        found = post_plan.review(page, job, settings.targets[name])
        keys = ("unknown_fields", "nearest", "missing_required", "bad_values", "sent")
        return Review(job.job_id, **{key: found[key] for key in keys})

    for job in jobs():
        try:
            yield review(job)
        except Failure as failure:
            yield Review(job.job_id, reason=failure.reason, detail=failure.detail)
        jobs_left[job.pageurl] -= 1
        if not jobs_left[job.pageurl]:
            pages.pop(job.pageurl, None)  # a file can name more pages than memory holds
