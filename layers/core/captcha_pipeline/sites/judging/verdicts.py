"""From the rules that an answer matches to what became of the post."""

from collections.abc import Sequence
from dataclasses import dataclass

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config.reply_rules import alternatives
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.sites.judging.answer import leads_to
from captcha_pipeline.sites.judging.conditions import Conditions
from captcha_pipeline.sites.judging.messages import receipt, site_message
from captcha_pipeline.sites.judging.suggested_rules import suggested_rule

MAY_FOLLOW_A_STORED_POST = (404, 408, 409, 410)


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
        is_a_page = answer.own.status < 400 and answer.page is not None
        next_step = is_a_page and bool(conditions.match(target.next_step, exact=True))
        success = not next_step and conditions.match(target.success)
        return cls(conditions, success, conditions.match(target.failure), conditions.match(target.invalid), next_step)

    @property
    def refusal(self) -> str | None:
        return "invalid" if self.invalid else "failure" if self.failure else None

    @property
    def name(self) -> str:
        if self.success:
            return "both" if self.refusal else "success"
        return self.refusal or ("next_step" if self.next_step else "neither")


def judge(stages: Sequence[Matches]) -> PostResult:
    """`stages` are the post's answer, and that answer as each refresh continued it. The last one decides."""
    matches, read = stages[-1], [stage.conditions for stage in stages]
    answer = matches.conditions.answer
    status, final_url = answer.own.status, answer.final_url.without_query
    verdict, doubt = _verdict(matches)
    led = f", leading to {printable(final_url)}" if answer.redirects else ""
    rules = {"neither": "no rule", "both": f"both the success and the {matches.refusal} rule"}
    detail = f"the post was answered {status}{led}; {rules.get(matches.name, f'the {matches.name} rule')} matched"
    needs_a_person = verdict in (Verdict.REFUSED, Verdict.INVALID, Verdict.UNCONFIRMED)
    needs_a_rule = needs_a_person and matches.name == "neither" and status < 500
    return PostResult(
        verdict,
        "; ".join(filter(None, (detail, doubt, answer.trouble))),
        http_status=status,
        final_url=final_url,
        matched=matches.name,
        receipt=receipt(matches.conditions) if verdict is Verdict.ACCEPTED else None,
        retry_after=answer.own.retry_after if status in (429, 503) else None,
        outage=verdict is Verdict.UNCONFIRMED and (status >= 500 or answer.outage),
        site_message=site_message(read) if needs_a_person else None,
        suggested_rule=suggested_rule(read) if needs_a_rule else None,
    )


def _verdict(matches: Matches) -> tuple[Verdict, str]:
    """And why it is in doubt, where the rules that matched do not say."""
    status = matches.conditions.answer.own.status
    if status == 429:
        return Verdict.THROTTLED, ""
    if status >= 500 or matches.name == "both":
        return Verdict.UNCONFIRMED, ""
    refused = Verdict.INVALID if matches.invalid else Verdict.REFUSED
    if status >= 400:
        doubt = _doubt_of_an_error(matches)
        return Verdict.UNCONFIRMED if doubt else refused, doubt
    if matches.refusal:
        doubt = _doubt_of_a_refusal(matches)
        return Verdict.UNCONFIRMED if doubt else refused, doubt
    if matches.next_step:
        return Verdict.NEXT_STEP, ""
    if matches.success:
        doubt = _doubt_of_a_success(matches)
        return Verdict.UNCONFIRMED if doubt else Verdict.ACCEPTED, doubt
    return Verdict.UNCONFIRMED, _why_nothing_matched(matches.conditions)


def _doubt_of_an_error(matches: Matches) -> str:
    conditions = matches.conditions
    telling = [rule for rule in alternatives(conditions.target.success) if not rule.is_bare_status]
    if conditions.match(tuple(rule.model_copy(update={"status": ()}) for rule in telling)):
        return "the page shows success under an error status"
    if not matches.refusal and conditions.answer.own.status in MAY_FOLLOW_A_STORED_POST:
        return "some sites store a post and then answer so. If this one does not, name the status in failure"
    return ""


def _doubt_of_a_refusal(matches: Matches) -> str:
    """Most sites redirect because they have stored the post, and the next page may complain of anything."""
    conditions = matches.conditions
    answer = conditions.answer
    if answer.own.status < 300 and not answer.redirects:
        return ""
    if _was_sent_to_sign_in(conditions):
        return ""
    if not answer.redirects or not conditions.baseline.is_form_page(answer.final_url):
        return "after a redirect, only the form's own page can refuse"
    return "success could not be looked for" if matches.success is None else ""


def _doubt_of_a_success(matches: Matches) -> str:
    """A redirect's status is the same wherever it leads, so by itself it is weak evidence."""
    conditions = matches.conditions
    answer = conditions.answer
    if conditions.match(tuple(rule for rule in alternatives(conditions.target.success) if not rule.is_bare_status)):
        return ""
    if None in (matches.failure, matches.invalid):
        return f"the {'failure' if matches.failure is None else 'invalid'} text could not be looked for"
    if answer.redirects and answer.reading and answer.reading.outline.has_password_box:
        return "that page asks for a password. If it follows every accepted post, name it in success.redirect"
    return ""


def _why_nothing_matched(conditions: Conditions) -> str:
    evidence = conditions.evidence
    if _was_sent_to_sign_in(conditions):
        rule = f'failure = {{ redirect = "{printable(conditions.answer.redirects[0].path)}" }}'
        return f"the session may have ended. If such a post is never filed, add {rule}"
    phrases = [rule.text for rule in alternatives(conditions.target.success) if rule.text]
    if evidence and any(evidence.reply.says(phrase) and not evidence.says(phrase) for phrase in phrases):
        return "the success text is there, but only as the blank page or the job's own values had it"
    return ""


def _was_sent_to_sign_in(conditions: Conditions) -> bool:
    """Only by the post's own reply: a later redirect may come from the page that follows a stored post."""
    answer, sign_in = conditions.answer, conditions.target.sign_in
    if not (sign_in and answer.redirects and answer.own.status >= 300):
        return False
    return leads_to(answer.redirects[0], Url.parse(sign_in.pageurl))
