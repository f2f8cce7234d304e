"""Sends one post, follows its reply, and has it judged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import quote

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.http.session import HttpError, Reply, TooLarge
from captcha_pipeline.model.failures import Failure, Transient
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.sites.forms import form_choice, steps
from captcha_pipeline.sites.forms.entries import texts_of
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.html.links import resolve
from captcha_pipeline.sites.judging import Answer, Baseline, Conditions, Matches, judge
from captcha_pipeline.sites.judging.form_shapes import FormShape
from captcha_pipeline.sites.post_plan import Plan
from captcha_pipeline.sites.site_session import ACCEPT_PAGES, ASK_AGAIN_ELSEWHERE, SEE_ELSEWHERE, Fetcher, location

MAX_REFRESHES = 3
_SESSION_COOKIE_NAME = re.compile("sess|sid|auth|token|[cx]srf", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class NextStep(PostResult):
    """The result whose verdict is NEXT_STEP."""

    page: Page = field(kw_only=True, repr=False)


def send_post(
    fetcher: Fetcher, so_far: Sequence[tuple[Page, Plan]], job: Job, token: str | None, deadline: Deadline
) -> PostResult:
    """Posts the last of the steps `so_far`; the others are posted already. Never raises."""
    *earlier, (page, plan) = so_far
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
        fetcher.job_values = plan.own_values
        fetcher.job_secrets = [*fetcher.job_secrets, token or "", *_typed_passwords(plan)]
        baseline = Baseline(
            pages=[page for page, _ in so_far],
            values=plan.own_values,
            fields=job.fields,
            cookies=fetcher.take_new_cookies(),
            secrets=fetcher.secrets,
            posted=[FormShape.of(page, plan.submission.form) for page, plan in so_far],
            pageurl=Url.parse(job.pageurl),
            next_form=partial(_next_form, job, plan.progress),
        )
        own = fetcher.post(plan.action, deadline, headers, body)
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
    # Other new cookies stay readable, since a site may put its message in one.
    sessions = [cookie.value for cookie in answer.cookies if _SESSION_COOKIE_NAME.search(cookie.name)]
    baseline = replace(baseline, secrets=[*baseline.secrets, *set(sessions).intersection(fetcher.secrets)])
    stages = [Matches.of(Conditions(answer, baseline, fetcher.target))]
    while len(stages) <= MAX_REFRESHES and stages[-1].name == "neither" and (url := _refresh(stages[-1].conditions)):
        answer = _continued(answer, url, fetcher, deadline, str(answer.final_url))
        stages.append(Matches.of(Conditions(answer, baseline, fetcher.target)))
    if stages[-1].next_step and answer.form_page:
        answer.form_page.where = fetcher.address(answer.form_page.url)
    result = judge(stages)
    if result.verdict is Verdict.NEXT_STEP and answer.form_page:
        return NextStep(**vars(result), page=answer.form_page)
    return result


def _typed_passwords(plan: Plan) -> list[str]:
    boxes = (control for control in plan.submission.form.controls if control.kind == "password")
    return [text for box in boxes for text in texts_of(plan.submission.fields.get(box.name, ()))]


def _next_form(job: Job, progress: steps.Progress, page: Page) -> FormShape:
    form = steps.next_form(page, job, progress)
    unsent = [*progress.unplaced_fields, *progress.unplaced_files]
    return FormShape.of(page, form, takes_unsent_values=bool(form_choice.held(page, form, unsent)))


def _refresh(conditions: Conditions) -> Url | None:
    """Where a page sends the browser on to. One that only reloads itself would have the post sent again."""
    page, evidence = conditions.answer.page, conditions.evidence
    if not (page and evidence and page.status < 300):
        return None
    header = page.headers.get("Refresh", "")
    if header and all(blank.refresh_header != header for blank in conditions.baseline.pages):  # else it is a timer
        match, base = _REFRESH.match(header), ""
    else:
        match, base = _REFRESH.match(evidence.new_refresh() or ""), evidence.reply.base
    reference = (match[1] or match[2] or match[3] or "").strip() if match else ""
    try:
        return resolve(resolve(page.url, base), reference) if reference else None
    except ValueError:
        return None
