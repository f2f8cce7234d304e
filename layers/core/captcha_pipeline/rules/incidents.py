"""Which changes of checks have one cause, and so belong to one incident."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import groupby, takewhile
from typing import NamedTuple

from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.incidents import Blame
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.check_health import Health, Status
from captcha_pipeline.rules.check_schedule import intervals_after
from captcha_pipeline.rules.run_results import Result, Run


class Cause(NamedTuple):
    blame: Blame
    site: str = ""  # an origin, where the cause lies with one
    fault: str = ""  # tells two causes at one site apart


OUTAGE = "outage"
OF_THE_PROVIDER = (
    *(Reason.PROVIDER_BUSY, Reason.PROVIDER_ERROR, Reason.PROVIDER_REFUSED, Reason.SUBMIT_UNKNOWN),
    *(Reason.UNSOLVABLE, Reason.SOLVE_TIMEOUT, Reason.TOKEN_EXPIRED, Reason.TYPE_BREAKER),
)
_OF_THE_KEY = (Reason.ACCOUNT_ERROR, Reason.NO_KEY, Reason.KEY_UNREADABLE)
_OF_THE_SETTINGS = (
    *(Reason.AUTHORIZATION_EXPIRED, Reason.NOT_AFTER, Reason.NO_CONSENT, Reason.NOT_STORED),
    *(Reason.BAD_FILE, Reason.UNSUPPORTED_TYPE),
)
_SAME_IN_ANY_WORDS = (Reason.TOO_SLOW, Reason.NOT_STORED, Reason.CAPTCHA_NOT_CHECKED)
_GATEWAY_ERRORS = (502, 503, 504)
_PAGE_OUTAGE = re.compile(r"did not load|answered 5\d\d")
# An address, and any word with a digit but an HTTP status: times, counts and ids differ from run to run.
_INCIDENTAL = re.compile(r"https?://\S+|(?<!\S)(?![1-5]\d\d\W?(?!\S))\S*\d\S*")
_GATHERING = 0.9  # of an interval. The rest is left for the sweep that sends the notice
STEADY_PASSES = 4  # in a row, to end the incident of a check that flaps
_FLAPS = 3  # times down, with no steady spell between them


def gist(*texts: str | None) -> str:
    """What stays the same in the words about one fault, from run to run and from form to form."""
    return " ".join(_INCIDENTAL.sub("", " ".join(filter(None, texts))).casefold().split())


def cause_of_failure(run: Run, site: str) -> Cause:
    if _is_outage(run):
        return Cause(Blame.SITE, site, OUTAGE)
    words = "" if run.reason in _SAME_IN_ANY_WORDS else gist(run.detail, run.site_message)
    return Cause(Blame.SITE, site, f"{run.reason}:{sha256(words.encode()).hexdigest()[:16]}")


def _is_outage(run: Run) -> bool:
    """A dying site refuses one connection, lets another time out, and has its gateway answer a third."""
    if run.reason is Reason.PAGE_ERROR:
        return bool(_PAGE_OUTAGE.search(run.detail))
    if run.reason is Reason.POST_UNCONFIRMED:
        return run.http_status in (None, *_GATEWAY_ERRORS)
    return run.reason in (Reason.TARGET_BUSY, Reason.POST_NOT_SENT)


def causes_after_failure(causes: set[Cause], health: Health, check: Check, runs: Sequence[Run]) -> set[Cause]:
    """`runs` are the latest, newest first. A further cause must show twice in a row, so that one odd run pages nobody.

    A form that fails in a new way may still have its old fault too. Only an outage is plainly over by then.
    """
    at_the_site = {cause for cause in causes if cause.blame is Blame.SITE}
    counted = [run for run in runs if run.result in (Result.PASSED, Result.FAILED) and not run.paused]
    failed = takewhile(lambda run: run.result is Result.FAILED, counted)
    latest, *earlier = (cause_of_failure(run, check.site) for run in failed)
    if health.status is not Status.DOWN or (at_the_site and earlier[:1] != [latest]):
        return at_the_site
    return {cause for cause in at_the_site if cause.fault != OUTAGE} | {latest}


def is_flapping(check: Check, runs: Sequence[Run]) -> bool:
    """Whether it keeps going down and coming back. Its incident then outlasts a pass, or each relapse would page again.

    `runs` are the latest, newest first.
    """
    results = [run.result for run in runs if run.result in (Result.PASSED, Result.FAILED) and not run.paused]
    times_down = 0
    for result, streak in groupby(results):
        length = len(list(streak))
        if result is Result.PASSED and length >= STEADY_PASSES:
            break
        times_down += result is Result.FAILED and length >= check.failures_before_alarm
    return times_down >= _FLAPS


def is_recent(run: Run, check: Check, now: datetime) -> bool:
    """An older run cannot say why the check is stale now: the runs after it were never made."""
    return run.ended_at is None or now < intervals_after(check, run.ended_at, 2)


def cause_of_staleness(run: Run | None, site: str, *, provider_has_failed: bool) -> Cause:
    """While the provider fails, its tasks hold the threads, so runs that got none are its doing too."""
    if run is None:
        return Cause(Blame.WORKER)
    if run.reason is Reason.TARGET_BUSY:
        return Cause(Blame.SITE, site, OUTAGE)
    if run.reason in _OF_THE_KEY:
        return Cause(Blame.KEY)
    if run.reason is Reason.TARGET_HELD:
        return Cause(Blame.HOLD, site)
    if run.reason in _OF_THE_SETTINGS:
        return Cause(Blame.SETTINGS, site, run.reason)
    return Cause(Blame.PROVIDER if provider_has_failed or run.reason in OF_THE_PROVIDER else Blame.WORKER)


def causes_while_stale(causes: set[Cause], latest: Cause) -> set[Cause]:
    """The site's faults stay, since no run has shown them gone. A lost run or two replaces no known cause."""
    at_the_site = {cause for cause in causes if cause.blame is Blame.SITE}
    if latest.blame is Blame.WORKER and causes != at_the_site:
        return causes
    return at_the_site | {latest}


def may_join(
    cause: Cause, check: Check, last_sound_at: datetime | None, since: datetime, announced_at: datetime | None
) -> bool:
    """A check that was sound while an incident was under way has a trouble of its own, which no notice has told of.

    A provider that fails now and then is one trouble, however many runs it lets through.
    """
    if announced_at is None or last_sound_at is None or cause.blame is Blame.PROVIDER:
        return True
    return last_sound_at < min(announced_at, since + check.interval / 2)


def longest_gathering(check: Check) -> timedelta:
    """How long this check's notice may wait for others with the same cause."""
    return min(check.interval * _GATHERING, timedelta(hours=1))
