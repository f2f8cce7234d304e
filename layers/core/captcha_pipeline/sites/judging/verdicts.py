"""From the rules that an answer matches to what became of the post.

A success needs proof that the site has the post, and a refusal needs proof that it has not. All else is in doubt.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from captcha_pipeline.base.validation import printable
from captcha_pipeline.config.reply_rules import alternatives
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.sites.judging import advice
from captcha_pipeline.sites.judging.conditions import Conditions
from captcha_pipeline.sites.judging.error_signs import reports_an_error
from captcha_pipeline.sites.judging.evidence import Purpose
from captcha_pipeline.sites.judging.messages import site_message
from captcha_pipeline.sites.judging.receipts import receipt
from captcha_pipeline.sites.judging.suggested_rules import suggested_rule
from captcha_pipeline.sites.redaction import shown_address

MAX_POSTS = 5  # of a form in steps
# A web server gives these before any application has seen the post.
_BEFORE_ANY_APPLICATION = {
    401: "the server asks for credentials",
    405: "that address takes no posts. Check the form's action, or submit_url",
    411: "the server wants another framing of the post",
    413: "the post is too large for the server. Send smaller files or shorter texts",
    414: "the form's address is too long for the server",
    415: "the server does not take this encoding. Check post_as",
    431: "the post's headers or cookies are too large for the server",
}
_MENDED_BY_A_NEW_SIGN_IN = (401, 431)


@dataclass(frozen=True)
class Matches:
    """None where a rule turns on a page that was not read."""

    conditions: Conditions
    success: bool | None
    failure: bool | None
    invalid: bool | None
    next_step: bool

    @classmethod
    def of(cls, conditions: Conditions) -> "Matches":
        answer, target = conditions.answer, conditions.target
        # Turbo draws a post's reply only under an error status, so its wizards send each step as 422.
        is_a_page = (answer.own.status < 400 or answer.own.status == 422) and answer.page is not None
        next_step = is_a_page and bool(conditions.match(target.next_step, Purpose.STEP))
        success = conditions.proves(target.success)
        return cls(conditions, success, conditions.match(target.failure), conditions.match(target.invalid), next_step)

    @property
    def refusal(self) -> str | None:
        return "invalid" if self.invalid else "failure" if self.failure else None

    @property
    def other(self) -> str | None:
        """The rule that matched, if any, apart from `success`."""
        return self.refusal or ("next_step" if self.next_step else None)

    @property
    def name(self) -> str:
        if self.success:
            return "both" if self.other else "success"
        return self.other or "neither"


def judge(stages: Sequence[Matches]) -> PostResult:
    """`stages` are the post's answer, and that answer as each refresh continued it. The last one decides."""
    matches, read = stages[-1], [stage.conditions for stage in stages]
    conditions = matches.conditions
    answer, baseline, target = conditions.answer, conditions.baseline, conditions.target
    status = answer.own.status
    final_url = shown_address(answer.final_url, target, baseline.secrets, baseline.values, baseline.pageurl)
    verdict, why = _verdict(matches)
    led = f", leading to {printable(final_url)}" if answer.redirects else ""
    rules = {"neither": "no rule", "both": f"both the success and the {matches.other} rule"}
    summary = f"the post was answered {status}{led}; {rules.get(matches.name, f'the {matches.name} rule')} matched"
    trouble = answer.trouble or (answer.content.trouble if answer.content else "")
    needs_a_person = verdict in (Verdict.REFUSED, Verdict.INVALID, Verdict.UNCONFIRMED)
    needs_a_rule = needs_a_person and matches.name == "neither" and status < 500
    sessions = advice.on_ended_sessions(conditions) if needs_a_person else ""
    is_futile = verdict is Verdict.REFUSED and not matches.refusal and status in _BEFORE_ANY_APPLICATION
    return PostResult(
        verdict,
        "; ".join(filter(None, (summary, why, trouble, sessions))),
        http_status=status,
        final_url=final_url,
        matched=matches.name,
        receipt=receipt(conditions) if verdict is Verdict.ACCEPTED else None,
        retry_after=answer.own.retry_after if status in (429, 503) else None,
        outage=verdict is Verdict.UNCONFIRMED and (status >= 500 or answer.outage),
        retry_may_help=not is_futile or bool(target.sign_in and status in _MENDED_BY_A_NEW_SIGN_IN),
        site_message=site_message(read) if needs_a_person else None,
        suggested_rule=suggested_rule(read) if needs_a_rule else None,
        answer=conditions,
    )


def _verdict(matches: Matches) -> tuple[Verdict, str]:
    """And why, where the rules that matched do not say."""
    conditions = matches.conditions
    status = conditions.answer.own.status
    if status >= 500:
        return Verdict.UNCONFIRMED, ""
    if matches.name == "both":
        return Verdict.UNCONFIRMED, f"choose for {matches.other} something that the confirmation lacks"
    if status >= 400 and _shows_success_whatever_the_status(conditions):
        return Verdict.UNCONFIRMED, "the page shows success under an error status"
    if status == 429:
        return _unless(_why_throttle_is_unproven(matches), Verdict.THROTTLED)
    if matches.refusal:
        return _unless(_why_refusal_is_unproven(matches), Verdict.INVALID if matches.invalid else Verdict.REFUSED)
    if matches.next_step:
        why = _why_it_is_no_next_step(conditions)
        if not (why and status == 422 and conditions.shows_a_posted_form):
            return _unless(why, Verdict.NEXT_STEP)
    if status >= 400:
        return _verdict_of_an_unexplained_error(conditions)
    if matches.success:
        return _unless(_why_success_is_unproven(matches), Verdict.ACCEPTED)
    return Verdict.UNCONFIRMED, advice.on_no_match(conditions)


def _unless(doubt: str, verdict: Verdict) -> tuple[Verdict, str]:
    return Verdict.UNCONFIRMED if doubt else verdict, doubt


def _shows_success_whatever_the_status(conditions: Conditions) -> bool:
    telling = [rule for rule in alternatives(conditions.target.success) if not rule.is_bare_status]
    return bool(conditions.proves(tuple(rule.model_copy(update={"status": ()}) for rule in telling)))


def _verdict_of_an_unexplained_error(conditions: Conditions) -> tuple[Verdict, str]:
    status = conditions.answer.own.status
    if cause := _BEFORE_ANY_APPLICATION.get(status):
        return Verdict.INVALID if status == 413 else Verdict.REFUSED, cause
    if status in (400, 422) and conditions.shows_a_posted_form:
        return Verdict.REFUSED, "the site shows the form again"
    return Verdict.UNCONFIRMED, advice.on_an_error_status(status)


def _why_throttle_is_unproven(matches: Matches) -> str:
    """An application may store a post, and then pass on the 429 of its mail service."""
    conditions = matches.conditions
    asks_again = conditions.answer.own.retry_after is not None
    if asks_again or matches.refusal or conditions.target.idempotent or conditions.shows_a_posted_form:
        return ""
    return f"it has no Retry-After, and {advice.on_an_error_status(429)}"


def _why_it_is_no_next_step(conditions: Conditions) -> str:
    baseline, page = conditions.baseline, conditions.answer.form_page
    assert page
    try:
        form = baseline.next_form(page)
    except Permanent as failure:
        return failure.detail.rstrip(".")
    fix = "next_step must match neither the confirmation nor a page that shows errors"
    if any(map(form.repeats, baseline.posted)):
        return f"its form is one that was posted already. {fix}"
    return f"there was still a next step after {MAX_POSTS} posts. {fix}" if len(baseline.pages) >= MAX_POSTS else ""


def _why_refusal_is_unproven(matches: Matches) -> str:
    """Most sites redirect because they have stored the post, and the next page may complain of anything."""
    conditions = matches.conditions
    answer = conditions.answer
    if not (answer.redirects or 300 <= answer.own.status < 400):
        return ""
    if conditions.was_sent_to_sign_in and not matches.invalid:
        return ""
    if not answer.redirects or not conditions.baseline.is_form_page(answer.final_url):
        return "after a redirect, only the form's own page can refuse"
    return "success could not be looked for" if matches.success is None else ""


def _why_success_is_unproven(matches: Matches) -> str:
    """A redirect's status is the same wherever it leads, so by itself it is weak evidence."""
    conditions = matches.conditions
    telling = tuple(rule for rule in alternatives(conditions.target.success) if not rule.is_bare_status)
    if None in (matches.failure, matches.invalid) and not conditions.proves(telling):
        return f"the {'failure' if matches.failure is None else 'invalid'} text could not be looked for"
    content, beyond_words = conditions.answer.content, tuple(rule for rule in telling if rule.json or not rule.text)
    if content and reports_an_error(content.json) and not conditions.proves(beyond_words):
        return "the reply's JSON reports an error, so its words confirm nothing. Name the value that means success"
    return ""
