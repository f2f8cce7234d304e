"""Sends one post, follows its reply, and has it judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.http.session import HttpError, Reply, TooLarge
from captcha_pipeline.model.failures import Failure, Transient
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.target.fetching import ACCEPT_PAGES, ASK_AGAIN_ELSEWHERE, SEE_ELSEWHERE, Fetcher, location
from captcha_pipeline.target.forms.page import Page
from captcha_pipeline.target.judging import Answer, judge
from captcha_pipeline.target.planning import Plan


@dataclass(frozen=True)
class NextStep(PostResult):
    """The result whose verdict is NEXT_STEP."""

    page: Page = field(kw_only=True, repr=False)


def send_post(
    fetcher: Fetcher, page: Page, plan: Plan, job: Job, token: str, deadline: Deadline, earlier: Sequence[Page] = ()
) -> PostResult:
    """Never raises."""
    own = None
    try:
        content_type, body = plan.submission.encode({plan.token_field: token})
        headers = {
            "Accept": ACCEPT_PAGES,
            "Content-Type": content_type,
            "Idempotency-Key": quote(job.job_id, safe=""),
            "Origin": page.url.origin,
            "Referer": str(page.url),
        }
        own = fetcher.post(plan.submission.action, deadline, headers, body)
        return judge(_follow(fetcher, own, deadline, headers["Referer"]), fetcher.target)
    except HttpError as error:
        verdict, what = (
            (Verdict.UNCONFIRMED, "got no whole reply") if error.sent else (Verdict.NOT_SENT, "was not sent")
        )
        return PostResult(verdict, f"the post {what}: {error}", outage=not isinstance(error, TooLarge))
    except Exception as error:  # its text may hold a field's value
        detail = f"the post could not be judged: {type(error).__name__}"
        return PostResult(Verdict.UNCONFIRMED, detail, http_status=own.status if own else None)


def _follow(fetcher: Fetcher, own: Reply, deadline: Deadline, referer: str) -> Answer:
    if own.status in ASK_AGAIN_ELSEWHERE:
        return Answer(own, None, trouble="it asks for the post to be sent again elsewhere, which is never done")
    if own.status not in SEE_ELSEWHERE or "Location" not in own.headers:
        return Answer(own, own)
    trail: list[Url] = []
    try:
        headers = {"Accept": ACCEPT_PAGES, "Referer": referer}
        page = fetcher.get("the next page", location(own), deadline, headers, trail)
    except Failure as failure:
        return Answer(own, None, tuple(trail), failure.detail, isinstance(failure, Transient) and failure.outage)
    return Answer(own, page, tuple(trail))
