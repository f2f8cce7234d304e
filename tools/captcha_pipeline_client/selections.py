"""Many jobs at once: find those that a decision can apply to, and apply it to exactly those."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from captcha_pipeline.model.states import State
from captcha_pipeline.operations.job_decisions import (
    Cancel,
    Cancelled,
    Refusal,
    Resolve,
    Resolved,
    Retried,
    RetryFailed,
)
from captcha_pipeline.operations.job_queries import MAX_PAGE, JobSummary, List
from captcha_pipeline.operations.job_search import JobFilter, Match
from captcha_pipeline.operations.operation import A, Operation
from captcha_pipeline_client.backends.backend import Backend, pages
from captcha_pipeline_client.chunks import chunks

Decision = Literal["retry_failed", "cancel", "posted", "retry", "not_posted"]
APPLIES_TO: dict[Decision, tuple[State, ...]] = {
    "retry_failed": (State.FAILED,),
    "cancel": (State.WAITING, State.SOLVING, State.FAILED),
    "posted": (State.UNKNOWN,),
    "retry": (State.UNKNOWN,),
    "not_posted": (State.UNKNOWN,),
}
# Each job's id, with the time of its last change when the person saw it.
Selection = Mapping[str, datetime]
_AT_ONCE = 200  # a decision holds the admission lock


class Decided(NamedTuple):
    done: int
    refused: list[Refusal]


def select(backend: Backend, where: JobFilter, decision: Decision) -> Selection:
    return dict(pair for page in _matches(backend, where.only(*APPLIES_TO[decision])) for pair in page.items())


def among(backend: Backend, seen: Selection, decision: Decision) -> Selection:
    """Those that the decision applies to, each still with the time at which it was seen."""
    found = (select(backend, JobFilter(job_ids=job_ids), decision) for job_ids in chunks(seen, MAX_PAGE))
    return {job_id: seen[job_id] for part in found for job_id in part}


def matching_jobs(backend: Backend, where: JobFilter) -> Iterator[JobSummary]:
    """In order of arrival, with one page in memory at a time."""
    for matches in _matches(backend, where):
        for job_ids in chunks(matches, MAX_PAGE):
            for page in pages(backend, List(job_ids=job_ids)):
                yield from page.jobs


def decide(
    backend: Backend,
    selection: Selection,
    decision: Decision,
    *,
    by: str,
    note: str | None = None,
    receipt: str | None = None,
) -> Decided:
    """A job that cannot take the decision, or was posted again since it was seen, does not stop the others."""
    answers: Iterable[Retried | Cancelled | Resolved]
    if decision == "retry_failed":
        answers = in_parts(backend, RetryFailed(job_ids=[], by=by, note=note), selection)
    elif decision == "cancel":
        answers = in_parts(backend, Cancel(job_ids=[], by=by, note=note), selection)
    else:
        resolve = Resolve(job_ids=[], decision=decision, seen=dict(selection), receipt=receipt, by=by, note=note)
        answers = in_parts(backend, resolve, selection)
    refused = [refusal for answer in answers for refusal in answer.refused]
    return Decided(len(selection) - len(refused), refused)


def in_parts(backend: Backend, request: Operation[A], job_ids: Iterable[str]) -> Iterator[A]:
    """Carries a decision out for any number of jobs, and gives each part's answer as it comes."""
    for some in chunks(job_ids, _AT_ONCE):
        part: dict[str, Any] = {"job_ids": some}
        if isinstance(request, Resolve):
            part["seen"] = {job_id: request.seen[job_id] for job_id in some if job_id in request.seen}
        yield backend.perform(request.model_copy(update=part))


def _matches(backend: Backend, where: JobFilter) -> Iterator[Selection]:
    after: int | None = 0
    while after is not None:
        page = backend.perform(Match(where=where, after=after))
        yield page.changed_at
        after = page.next
