"""What a failure means for its job."""

from captcha_pipeline.model.failures import Failure, Permanent, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules.job_events import AttemptFailed, Event, FailedForGood, Postponed, Unconfirmed

_REASONS = {Verdict.REFUSED: Reason.POST_REFUSED, Verdict.NOT_SENT: Reason.POST_NOT_SENT}


def failure_from(result: PostResult) -> Failure:
    """A post that was not accepted, in the terms of every other step."""
    if result.verdict is Verdict.THROTTLED:
        return Wait(Reason.TARGET_BUSY, result.detail, seconds=result.retry_after)
    if result.verdict is Verdict.INVALID:
        return Permanent(Reason.POST_INVALID, result.detail)
    if result.verdict is Verdict.REFUSED and not result.retry_may_help:
        return Permanent(Reason.POST_REFUSED, result.detail)
    reason = _REASONS.get(result.verdict, Reason.POST_UNCONFIRMED)
    failure = Transient(reason, result.detail, outage=result.outage, seconds=result.retry_after)
    failure.is_rate_limited = result.http_status == 429
    return failure


def event_for(failure: Failure, *, is_probe: bool) -> Event:
    if failure.reason is Reason.POST_UNCONFIRMED:
        return Unconfirmed(failure.reason, failure.detail, is_probe)
    if isinstance(failure, Permanent):
        return FailedForGood(failure.reason, failure.detail)
    if isinstance(failure, Wait):
        return Postponed(failure.reason, failure.detail)
    return AttemptFailed(failure.reason, failure.detail, is_probe)
