"""Settles unknown jobs by looking their posts up on the site. Absence proves nothing, so it only ever confirms."""

import random
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config.lookup import Lookup
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.job import InvalidJob, parse_message
from captcha_pipeline.model.listener import log
from captcha_pipeline.operations.context import Context
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.sites.lookup import Finding, Presence, Search
from captcha_pipeline.sites.site_session import require_declared
from captcha_pipeline.store import decisions, gates, lookups
from captcha_pipeline.store.lookups import Look
from captcha_pipeline.store.transaction import Transaction

_RATE_POLL = 0.25  # seconds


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

    It waits for a target's rate, and calls `on_wait` the first time. A target that is held, paused or asks for quiet
    is left out. Raises DatabaseUnavailable.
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


def _has_lookups(pipeline: Context) -> bool:
    return any(target.lookup for target in pipeline.settings.targets.values())


def _look(pipeline: Context, name: str, job_id: str, deadline: Deadline, since: datetime | None = None) -> bool:
    """False if it could not start."""
    lookup = pipeline.settings.targets[name].lookup
    assert lookup
    look = pipeline.store.run(deadline, lookups.begin, name, job_id, 1 + len(lookup.placeholders), since)
    if look is None:
        return False
    try:
        finding = _search(pipeline, name, lookup, look, deadline)
    except InvalidJob:
        finding = Finding(Presence.UNCLEAR, "the job was written by a later release")
    except Failure as failure:
        finding = Finding(Presence.UNCLEAR, failure.detail)
        pipeline.store.run(deadline, gates.honour, Lane(CaptchaType.NONE, name), failure, from_provider=False)
    if finding.is_found:
        pipeline.store.run(deadline, decisions.settle_by_lookup, job_id, finding.receipt)
    else:
        pipeline.store.run(deadline, lookups.note, job_id, finding.detail)
        log.info("job not found by lookup", extra={"job_id": job_id, "target": name, "detail": finding.detail})
    return True


def _search(pipeline: Context, name: str, lookup: Lookup, look: Look, deadline: Deadline) -> Finding:
    settings, target = pipeline.settings, pipeline.settings.targets[name]
    job = settings.with_defaults(parse_message(look.body).job)
    search = Search(lookup, job, settings.timing.http_timeout)
    for url in [search.url, *([Url.parse(job.pageurl)] if target.sign_in else [])]:
        require_declared(target, "the lookup", url)
        settings.require_authorized(url, datetime.now(UTC))
        pipeline.robots.require_welcome(target, url, deadline)
    with pipeline.visits.start(job, name) as visit:
        return search.run(visit.signed_in_fetcher(deadline), deadline)
