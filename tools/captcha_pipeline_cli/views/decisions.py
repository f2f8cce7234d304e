"""`resolve`, `retry` and `cancel`: what is about to be decided, and what came of it."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import click

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.operations.job_decisions import Cancel, Refusal, Resolve, RetryFailed
from captcha_pipeline.operations.job_queries import MAX_PAGE, JobSummary, List
from captcha_pipeline.rules.decisions import Decision
from captcha_pipeline_cli.output.printing import moment, note, say
from captcha_pipeline_client.backends.backend import Backend, pages
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.chunks import chunks
from captcha_pipeline_client.selections import in_parts
from captcha_pipeline_client.this_user import this_user

_MOST_SHOWN = 10
_QUESTIONS = {
    "posted": "Count {} as filed?",
    "retry": "Post {} again? What the site has already would be filed twice.",
    "not_posted": "Count {} as not filed?",
}


def resolve(place: Place, job_ids: Sequence[str], request: Resolve, *, asks: bool) -> bool:
    """`request` holds all but the jobs. False if the person declined, or some could not be resolved."""
    request = request.model_copy(update={"by": this_user()})
    with place.open() as backend:
        seen = request.seen
        if asks and request.decision in _QUESTIONS and sys.stdin.isatty():
            if (shown := _show_and_ask(backend, job_ids, request.decision)) is None:
                note("Nothing was changed.")
                return False
            seen = shown | seen
        if len(job_ids) == 1:
            backend.perform(request.model_copy(update={"job_id": job_ids[0], "job_ids": None, "seen": seen}))
            say(_outcome(job_ids[0], request.decision, place, is_one=True))
            return True
        resolved = 0
        try:
            for answer in in_parts(backend, request.model_copy(update={"seen": seen}), job_ids):
                resolved += len(answer.resolved)
                _note_refusals("Not resolved", answer.refused)
        finally:  # an interruption must not hide what is done
            if resolved:
                say(_outcome(counted(resolved, "job"), request.decision, place, is_one=resolved == 1))
    return resolved == len(job_ids)


def retry(place: Place, job_ids: Sequence[str], why: str | None) -> bool:
    """False if some could not be retried."""
    retried = 0
    with place.open() as backend:
        try:
            for answer in in_parts(backend, RetryFailed(job_ids=[], by=this_user(), note=why), job_ids):
                retried += len(answer.retried)
                _note_refusals("Not retried", answer.refused)
        finally:
            if retried:
                say(f"{counted(retried, 'job')} will be tried again{_by_whom(place)}.")
    return retried == len(job_ids)


def cancel(place: Place, job_ids: Sequence[str], why: str | None) -> bool:
    """False if some could not be cancelled."""
    if len(job_ids) == 1:
        cancelled = place.perform(Cancel(job_id=job_ids[0], by=this_user(), note=why)).cancelled
        say(f"Cancelled {counted(cancelled, 'job')}.")
        return True
    cancelled = refused = 0
    with place.open() as backend:
        try:
            for answer in in_parts(backend, Cancel(job_ids=[], by=this_user(), note=why), job_ids):
                cancelled, refused = cancelled + answer.cancelled, refused + len(answer.refused)
                _note_refusals("Not cancelled", answer.refused)
        finally:
            say(f"Cancelled {counted(cancelled, 'job')}.")
    return not refused


def cancel_target(place: Place, target: str, why: str | None) -> None:
    cancelled = place.perform(Cancel(target=target, by=this_user(), note=why)).cancelled
    say(f"Cancelled {counted(cancelled, 'job')}.")
    if not cancelled:
        say(f"No job of a target named {target} was waiting or solving.")
    if place.stack:
        say("Messages still in the queue are not cancelled. `captcha-pipeline status` counts them.")


def _show_and_ask(backend: Backend, job_ids: Sequence[str], decision: Decision) -> dict[str, datetime] | None:
    """When each job that the person was asked about had last changed. None if they declined."""
    jobs = [
        job for some in chunks(job_ids, MAX_PAGE) for page in pages(backend, List(job_ids=some)) for job in page.jobs
    ]
    for job in jobs[:_MOST_SHOWN]:
        _show(job)
    if len(jobs) > _MOST_SHOWN:
        note(f"And {len(jobs) - _MOST_SHOWN} more.")
    subject = "this job" if len(jobs) == 1 else f"these {len(jobs)} jobs"
    if jobs and not click.confirm(_QUESTIONS[decision].format(subject), err=True):
        return None
    return {job.job_id: job.changed_at for job in jobs}


def _show(job: JobSummary) -> None:
    note(f"{job.job_id}: {job.state} ({job.reason}) since {moment(job.changed_at)}")
    if job.detail:
        note(f"  {job.detail}")
    if job.site_message:
        note(f"  The site said: {job.site_message}")
    if job.receipt:
        note(f"  Receipt: {job.receipt}")


def _note_refusals(heading: str, refusals: Iterable[Refusal]) -> None:
    for refusal in refusals:
        note(f"{heading}: {refusal.detail}")


def _by_whom(place: Place) -> str:
    return "" if place.stack else ", by a `worker`, or by a `run` of the same file"


def _outcome(subject: str, decision: Decision, place: Place, *, is_one: bool) -> str:
    if decision == "retry":
        return f"{subject} will be posted again{_by_whom(place)}."
    if decision == "receipt":
        return f"{subject} now {'has' if is_one else 'have'} that receipt."
    counts, them = ("counts", "it") if is_one else ("count", "them")
    if decision == "posted":
        return f"{subject} now {counts} as succeeded."
    again = (
        f"`send` {them} again" if place.stack else "`run` the file again; for a row left as it is, add --retry-failed"
    )
    return f"{subject} now {counts} as failed. Correct {them}, then {again}."
