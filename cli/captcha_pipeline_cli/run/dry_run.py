"""--dry-run: compares each job with its form. It loads pages, and buys and posts nothing."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings, Target
from captcha_pipeline.model.failures import Failure, Permanent, Wait
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.target.visit import Visit
from captcha_pipeline_cli.jobfiles import JobFile
from captcha_pipeline_cli.output.printing import counted, print_json, print_table, say
from captcha_pipeline_cli.output.progress import progress


@dataclass
class Review:
    job_id: str
    unknown_fields: list[str] = field(default_factory=list)
    missing_required: list[str] = field(default_factory=list)
    reason: Reason | None = None
    detail: str | None = None

    def problems(self) -> list[str]:
        return [
            *([f"{self.reason}: {self.detail}"] if self.reason else []),
            *(f'the form has no field "{name}"' for name in self.unknown_fields),
            *(f'the required field "{name}" is empty' for name in self.missing_required),
        ]


def dry_run_file(job_file: JobFile, settings: Settings, *, as_json: bool) -> int:
    """Returns the exit status: 0 if every job fits its form, else 1."""
    jobs_with: defaultdict[str, list[str]] = defaultdict(list)
    unfit = 0
    with progress("Compared", len(job_file), bar=not as_json) as show_progress:
        for done, review in enumerate(_reviews(job_file, settings), 1):
            problems = review.problems()
            unfit += bool(problems)
            for problem in problems:
                jobs_with[problem].append(review.job_id)
            if as_json:
                print_json({"job_id": review.job_id, "fits": not problems} | asdict(review))
            show_progress(done)
    if not as_json:
        if jobs_with:
            print_table(((len(ids), ids[0], text) for text, ids in jobs_with.items()), ("jobs", "first", "problem"))
            say()
        total = len(job_file)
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
            raise Wait(self.busy.reason, f"not loaded, since {self.busy.detail}. Try again later.")
        time.sleep(self._next_turn.left)
        self._next_turn = Deadline.after(self._gap)


def _reviews(job_file: JobFile, settings: Settings) -> Iterator[Review]:
    http_timeout = settings.timing.http_timeout
    paces = {name: _Pace(target) for name, target in settings.targets.items()}
    jobs_left = Counter(job.pageurl for job in job_file)
    visits: dict[str, Visit] = {}

    def review(job: Job) -> Review:
        now = datetime.now(UTC)
        name = settings.authorize(job.pageurl, job.submit_url, job.type, now)
        if job.not_after and job.not_after <= now:
            raise Permanent(Reason.NOT_AFTER, "its time has passed, so the job would be cancelled")
        if job.pageurl not in visits:
            paces[name].wait_for_turn()
            visits[job.pageurl] = Visit(job, settings.targets[name], http_timeout)
        try:
            found = visits[job.pageurl].review(job, Deadline.after(http_timeout))
        except Wait as busy:
            paces[name].busy = busy
            raise
        return Review(job.job_id, found["unknown_fields"], found["missing_required"])

    for job in job_file:
        try:
            yield review(job)
        except Failure as failure:
            yield Review(job.job_id, reason=failure.reason, detail=failure.detail)
        jobs_left[job.pageurl] -= 1
        if not jobs_left[job.pageurl]:
            visits.pop(job.pageurl, None)  # a file can name more pages than memory holds
