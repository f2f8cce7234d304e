"""--dry-run: compares each job with its form. It signs in and loads pages, and buys and files nothing."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from itertools import islice

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings, Target
from captcha_pipeline.model.failures import Failure, Permanent, Wait
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites import post_plan
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline_cli.output.printing import print_json, print_table, say
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_cli.run.preview import describe_sheet
from captcha_pipeline_client.sheets import JobFile


@dataclass
class Review:
    job_id: str
    unknown_fields: list[str] = field(default_factory=list)
    nearest: dict[str, str] = field(default_factory=dict)
    missing_required: list[str] = field(default_factory=list)
    bad_values: list[str] = field(default_factory=list)
    reason: Reason | None = None
    detail: str | None = None
    sent: list[dict[str, str]] | None = None  # for the first job that reached its form

    def problems(self) -> list[str]:
        hints = {name: f'; the nearest is "{nearest}"' for name, nearest in self.nearest.items()}
        return [
            *([f"{self.reason}: {self.detail}"] if self.reason else []),
            *(f'the form has no field "{name}"{hints.get(name, "")}' for name in self.unknown_fields),
            *(f'the required field "{name}" is empty' for name in self.missing_required),
            *self.bad_values,
        ]


def dry_run_file(job_file: JobFile, settings: Settings, *, limit: int | None, as_json: bool) -> int:
    """Returns the exit status: 0 if every job fits its form, else 1."""
    describe_sheet(job_file)
    jobs_with: defaultdict[str, list[str]] = defaultdict(list)
    total, unfit, sample = min(len(job_file), limit or len(job_file)), 0, None
    with progress("Compared", total, bar=not as_json) as show_progress:
        for done, review in enumerate(islice(_reviews(job_file, settings), total), 1):
            if sample:
                review.sent = None
            elif review.sent:
                sample = review
            problems = review.problems()
            unfit += bool(problems)
            for problem in problems:
                jobs_with[problem].append(review.job_id)
            if as_json:
                print_json({"job_id": review.job_id, "fits": not problems} | asdict(review))
            show_progress(done)
    if not as_json:
        if sample and sample.sent:
            say(f"{sample.job_id} would send:")
            print_table(((one["label"], one["name"], one["value"]) for one in sample.sent), ("label", "field", "value"))
            say()
        if jobs_with:
            print_table(((len(ids), ids[0], text) for text, ids in jobs_with.items()), ("jobs", "first", "problem"))
            say()
        say(f"Fit their forms: {total - unfit:,} of {counted(total, 'job')}. Nothing was bought or posted.")
    return 1 if unfit else 0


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


def _reviews(job_file: JobFile, settings: Settings) -> Iterator[Review]:
    paces = {name: _Pace(target) for name, target in settings.targets.items()}
    visits, robots = Visits(settings), Robots(settings.timing.http_timeout)
    jobs_left = Counter(job.pageurl for job in job_file)
    pages: dict[str, Page | Failure] = {}

    def load(job: Job, name: str) -> Page | Failure:
        paces[name].wait_for_turn()
        deadline = Deadline.after(settings.attempt_time)
        try:
            robots.require_welcome(settings.targets[name], Url.parse(job.pageurl), deadline)
            with visits.start(job, name) as visit:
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

    for job in map(settings.with_defaults, job_file):
        try:
            yield review(job)
        except Failure as failure:
            yield Review(job.job_id, reason=failure.reason, detail=failure.detail)
        jobs_left[job.pageurl] -= 1
        if not jobs_left[job.pageurl]:
            pages.pop(job.pageurl, None)  # a file can name more pages than memory holds
