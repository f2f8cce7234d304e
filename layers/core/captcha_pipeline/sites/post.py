"""Sends one post, follows its reply, and has it judged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.http.session import HttpError, Reply, TooLarge
from captcha_pipeline.model.failures import Failure, Transient
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.html.links import resolve
from captcha_pipeline.sites.judging import Answer, Baseline, Conditions, Matches, judge
from captcha_pipeline.sites.post_plan import Plan
from captcha_pipeline.sites.site_session import ACCEPT_PAGES, ASK_AGAIN_ELSEWHERE, SEE_ELSEWHERE, Fetcher, location

MAX_REFRESHES = 3
_SHORTEST_SESSION_COOKIE = 16  # shorter ones are settings, such as a language
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class NextStep(PostResult):
    """The result whose verdict is NEXT_STEP."""

    page: Page = field(kw_only=True, repr=False)


def send_post(
    fetcher: Fetcher,
    page: Page,
    plan: Plan,
    job: Job,
    token: str | None,
    deadline: Deadline,
    earlier: Sequence[Page] = (),
) -> PostResult:
    """Never raises. `earlier` are the pages of the steps that are posted already."""
    own = None
    try:
        own_headers, body = plan.encode(token)
        headers = {
            "Accept": ACCEPT_PAGES,
            "Idempotency-Key": quote(job.job_id, safe="") + (f"/{len(earlier) + 1}" if earlier else ""),
            "Origin": page.url.origin,
            "Referer": str(page.url),
            **own_headers,
        }
        cookies = fetcher.take_new_cookies()
        secrets = [token or "", *(value for value in fetcher.cookie_values if len(value) >= _SHORTEST_SESSION_COOKIE)]
        own = fetcher.post(plan.action, deadline, headers, body)
        baseline = Baseline([*earlier, page], plan.own_values, job.fields, cookies, secrets)
        return _follow_and_judge(fetcher, follow(fetcher, own, deadline, str(page.url)), baseline, deadline)
    except HttpError as error:
        verdict, what = (
            (Verdict.UNCONFIRMED, "got no whole reply") if error.sent else (Verdict.NOT_SENT, "was not sent")
        )
        return PostResult(verdict, f"the post {what}: {error}", outage=not isinstance(error, TooLarge))
    except Exception as error:  # its text may hold a field's value
        log_unexpected("a post could not be judged", error)
        detail = (
            f"the post could not be judged, for a bug in captcha-pipeline ({type(error).__name__}); the log says where"
        )
        return PostResult(Verdict.UNCONFIRMED, detail, http_status=own.status if own else None)


def follow(fetcher: Fetcher, own: Reply, deadline: Deadline, referer: str) -> Answer:
    """Follows the redirects after a post, by GET."""
    answer = Answer(own, own, cookies=fetcher.take_new_cookies())
    if own.status in ASK_AGAIN_ELSEWHERE:
        return replace(
            answer, page=None, trouble="it asks for the post to be sent again elsewhere, which is never done"
        )
    if own.status not in SEE_ELSEWHERE or "Location" not in own.headers:
        return answer
    try:
        return _continued(answer, location(own), fetcher, deadline, referer)
    except Failure as failure:
        return replace(answer, page=None, trouble=failure.detail)


def _continued(answer: Answer, url: Url, fetcher: Fetcher, deadline: Deadline, referer: str) -> Answer:
    trail = list(answer.redirects)
    page, trouble, outage = None, "", False
    try:
        page = fetcher.get("the next page", url, deadline, {"Accept": ACCEPT_PAGES, "Referer": referer}, trail)
    except Failure as failure:
        trouble, outage = failure.detail, isinstance(failure, Transient) and failure.outage
    return Answer(answer.own, page, tuple(trail), trouble, outage, answer.cookies + fetcher.take_new_cookies())


def _follow_and_judge(fetcher: Fetcher, answer: Answer, baseline: Baseline, deadline: Deadline) -> PostResult:
    stages = [Matches.of(Conditions(answer, baseline, fetcher.target))]
    while len(stages) <= MAX_REFRESHES and stages[-1].name == "neither" and (url := _refresh(stages[-1].conditions)):
        answer = _continued(answer, url, fetcher, deadline, str(answer.final_url))
        stages.append(Matches.of(Conditions(answer, baseline, fetcher.target)))
    result = judge(stages)
    if result.verdict is Verdict.NEXT_STEP and (reply := answer.page):
        return NextStep(**vars(result), page=Page.of(reply))
    return result


def _refresh(conditions: Conditions) -> Url | None:
    """Where a page sends the browser on to. One that only reloads itself would have the post sent again."""
    page, evidence = conditions.answer.page, conditions.evidence
    if not (page and evidence and page.status < 300):
        return None
    header = page.headers.get("Refresh", "")
    if header and all(blank.refresh_header != header for blank in conditions.baseline.pages):  # else it is a timer
        match, base = _REFRESH.match(header), ""
    else:
        match, base = _REFRESH.match(evidence.new_refresh() or ""), evidence.reply.outline.base or ""
    reference = (match[1] or match[2] or match[3] or "").strip() if match else ""
    try:
        return resolve(resolve(page.url, base), reference) if reference else None
    except ValueError:
        return None
