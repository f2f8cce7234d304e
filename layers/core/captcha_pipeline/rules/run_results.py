"""What the end of a check's run says about the site."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.model.verdict import PostResult, Verdict


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # the site's fault
    INCONCLUSIVE = "inconclusive"  # the provider's, or the pipeline's


class Step(StrEnum):
    START = "start"
    PAGE = "page"
    FORM = "form"
    SOLVE = "solve"
    POST = "post"
    LOOKUP = "lookup"


SITE_FAULTS = {
    Reason.PAGE_ERROR: Step.PAGE,
    Reason.TARGET_BUSY: Step.PAGE,
    Reason.UNDECLARED_TARGET: Step.PAGE,  # the settings cover the check's own URLs, so the site led elsewhere
    Reason.BAD_FORM: Step.FORM,
    Reason.BAD_FIELD: Step.FORM,
    Reason.WRONG_TYPE: Step.FORM,
    Reason.BAD_SITEKEY: Step.FORM,
    Reason.BAD_IMAGE: Step.FORM,
    Reason.POST_NOT_SENT: Step.POST,
    Reason.POST_REFUSED: Step.POST,
    Reason.POST_INVALID: Step.POST,
    Reason.POST_UNCONFIRMED: Step.POST,
}


@dataclass(frozen=True)
class Run:
    run_id: str
    started_at: datetime
    ended_at: datetime | None
    result: Result | None
    reason: Reason  # until it has ended, what it waits for or is doing
    detail: str = ""
    step: Step | None = None  # the one that failed
    site_message: str | None = None
    http_status: int | None = None
    page_seconds: float | None = None
    solve_seconds: float | None = None
    post_seconds: float | None = None
    paused: bool = False  # it ran during a pause, so it counts toward no status and no uptime


class Finding(NamedTuple):
    """A result that the job's own end does not show, such as an accepted post that was never stored."""

    result: Result
    reason: Reason
    detail: str
    step: Step | None = None


def result_of(state: State, cause: Reason, previous: Run | None) -> Result | None:
    """None until the run's job has ended. `cause` is its reason, or, if it waited in vain, what it waited for."""
    if not state.ended:
        return None
    if state is State.SUCCEEDED:
        return Result.PASSED
    if state is State.CANCELLED and cause is Reason.TARGET_BUSY:
        # It waited out a Retry-After. Unless this check was given that, it was another form's, and this one may work.
        return previous.result if previous and previous.reason is cause else Result.INCONCLUSIVE
    return Result.FAILED if cause in SITE_FAULTS else Result.INCONCLUSIVE


def failed_step(cause: Reason, reached: State) -> Step:
    """`reached` is the last of `waiting`, `solving` and `posting` that the run's job got to."""
    if reached is State.POSTING:
        return Step.POST
    return SITE_FAULTS.get(cause) or (Step.SOLVE if reached is State.SOLVING else Step.START)


def too_slow(max_seconds: float | None, page_seconds: float, post_seconds: float) -> Finding | None:
    seconds, step = max((page_seconds, Step.PAGE), (post_seconds, Step.POST))
    if max_seconds is None or seconds <= max_seconds:
        return None
    detail = f"the {step} took {seconds:.2f} s, and max_seconds is {max_seconds:g}"
    return Finding(Result.FAILED, Reason.TOO_SLOW, detail, step)


def bad_token_finding(post: PostResult, *, was_posted: bool, has_failure_rule: bool) -> Finding | None:
    """None where the post says nothing about the token, and so counts as it would for any check.

    Where a target tells `invalid` from `failure`, a refusal of the data is no refusal of the token.
    """
    is_refused = post.verdict is Verdict.REFUSED or (post.verdict is Verdict.INVALID and not has_failure_rule)
    if is_refused and was_posted:
        return Finding(Result.PASSED, Reason.POST_REFUSED, "the site refused the bad token, as it should")
    if post.verdict is Verdict.ACCEPTED:
        detail = f"the site accepted a post with {'a bad' if was_posted else 'no'} token"
    elif post.verdict is Verdict.UNCONFIRMED and was_posted:
        detail = f"the site was not seen to refuse a bad token: {post.detail}"
    else:
        return None
    return Finding(Result.FAILED, Reason.CAPTCHA_NOT_CHECKED, detail, Step.POST)


def uptime(passed: int, failed: int) -> float | None:
    """A percentage of the conclusive runs, rounded down so that 100 means that none failed."""
    return 10_000 * passed // (passed + failed) / 100 if passed + failed else None
