"""Settles unknown jobs by looking their posts up on the site. Absence proves nothing, so it only ever confirms."""

import random
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from uuid import uuid4

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.job import InvalidJob, Job, parse_stored
from captcha_pipeline.model.listener import log
from captcha_pipeline.operations.context import Context
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.sites.lookup import Finding, Presence, Search
from captcha_pipeline.sites.site_session import require_declared
from captcha_pipeline.store import decisions, gates, lookups, seats
from captcha_pipeline.store.lookups import Look
from captcha_pipeline.store.transaction import Transaction

_RATE_POLL = 0.25  # seconds
_MAY_BE_ANOTHERS = (
    "the page shows a record that may not be this job's: another job with the same value was posted, "
    "or lookup.url has changed since the post"
)


def look_up_due(pipeline: Context, deadline: Deadline) -> None:
    """The sweep's share. It starts looks for one `http_timeout` at most, and the targets take turns."""
    if not _has_lookups(pipeline):
        return
    http_timeout = pipeline.settings.timing.http_timeout
    starting = deadline.less(http_timeout).within(http_timeout)
    pipeline.store.run(deadline, lookups.prune)
    has_looked = True
    while has_looked and starting.left:
        due = list(pipeline.store.run(deadline, lookups.first_due).items())
        random.shuffle(due)  # or a target that hangs would always use the time up before those that sort after it
        has_looked = sum(_look(pipeline, name, job_id, deadline) for name, job_id in due if starting.left) > 0


def look_up_now(
    pipeline: Context,
    job_ids: Iterable[str],
    should_stop: Callable[[], bool] = lambda: False,
    on_wait: Callable[[], None] = lambda: None,
) -> None:
    """For the end of a run: returns once each of these jobs that is unknown has had a recent look.

    It waits for a target's rate, and calls `on_wait` the first time. A target that may not be contacted now is left
    out. Raises DatabaseUnavailable.
    """
    if not _has_lookups(pipeline):
        return
    store, settings = pipeline.store, pipeline.settings

    def soon() -> Deadline:
        return Deadline.after(settings.function_timeout)

    unknown = store.run(soon(), lookups.unknown_among, list(job_ids))
    since = store.run(soon(), Transaction.now) - timedelta(seconds=settings.timing.retry_delay)
    has_waited = False
    while not should_stop() and (due := store.run(soon(), lookups.first_due, unknown, since)):
        if not sum(_look(pipeline, name, job_id, soon(), since) for name, job_id in due.items() if not should_stop()):
            if not has_waited:
                on_wait()
            has_waited = True
            time.sleep(_RATE_POLL)


def look_up(pipeline: Context, target_name: str, job: Job, deadline: Deadline) -> Finding:
    """One look, in a visit of its own. The caller has the target's turn and seat. A page that fails is UNCLEAR."""
    try:
        search = search_for(pipeline, target_name, job)
        check_allowed(pipeline, target_name, job, search, deadline)
        with pipeline.visits.start(job, target_name) as visit:
            return visit.look_up(search, deadline)
    except Failure as failure:
        pipeline.store.run(deadline, gates.honour, Lane(CaptchaType.NONE, target_name), failure, from_provider=False)
        return Finding(Presence.UNCLEAR, failure.detail)


def search_for(pipeline: Context, target_name: str, job: Job) -> Search:
    """Raises Permanent if the job has no value for the lookup's address."""
    lookup = pipeline.settings.targets[target_name].lookup
    assert lookup
    return Search(lookup, job, pipeline.settings.timing.http_timeout)


def key_of(search: Search) -> str:
    """The same for all jobs that would find one record. Sites seldom tell references apart by their case."""
    return sha256(str(search.url).casefold().encode()).hexdigest()[:16]


def check_allowed(pipeline: Context, target_name: str, job: Job, search: Search, deadline: Deadline) -> None:
    """Raises a Failure unless the pages of this look may be loaded."""
    target = pipeline.settings.targets[target_name]
    for url in [search.url, *([Url.parse(job.pageurl)] if target.sign_in else [])]:
        require_declared(target, "the lookup", url)
        pipeline.settings.require_authorized(url, datetime.now(UTC))
        pipeline.robots.check_robots_txt(target, url, deadline)


def _has_lookups(pipeline: Context) -> bool:
    return any(target.lookup for target in pipeline.settings.targets.values())


def _look(pipeline: Context, name: str, job_id: str, deadline: Deadline, since: datetime | None = None) -> bool:
    """False if it could not start."""
    store, target = pipeline.store, pipeline.settings.targets[name]
    assert target.lookup
    look = Look(job_id, name, uuid4().hex, deadline.left, since)
    if (body := store.run(deadline, lookups.begin, look, 1 + len(target.lookup.placeholders))) is None:
        return False
    try:
        miss = _settle(pipeline, look, body, deadline)
    finally:
        if target.jobs_at_once:
            store.run(deadline, seats.leave, look.id)
    if miss:
        store.run(deadline, lookups.note, job_id, miss)
        log.info("job not found by lookup", extra={"job_id": job_id, "target": name, "detail": miss})
    return True


def _settle(pipeline: Context, look: Look, body: str, deadline: Deadline) -> str | None:
    """Why the job is still unknown, if it is."""
    try:
        job = pipeline.settings.with_defaults(parse_stored(body))
    except InvalidJob as error:
        return f"the stored job cannot be read: {error}"
    if not (finding := look_up(pipeline, look.target, job, deadline)).is_found:
        return finding.detail
    key = key_of(search_for(pipeline, look.target, job))
    is_settled = pipeline.store.run(deadline, decisions.settle_by_lookup, job.job_id, key, finding.receipt)
    return None if is_settled else _MAY_BE_ANOTHERS
