"""What the operator can do about a reply that proves nothing. It is logged, so it holds none of the site's words."""

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.config.reply_rules import alternatives
from captcha_pipeline.sites.judging.conditions import Conditions, page_meets
from captcha_pipeline.sites.judging.evidence import Purpose
from captcha_pipeline.sites.judging.redirects import path_of


def on_an_error_status(status: int) -> str:
    key = "invalid" if status in (400, 422) else "failure"
    return f"some sites store a post and then answer so. If this one never does, add {key} = {{ status = {status} }}"


def on_no_match(conditions: Conditions) -> str:
    target, evidence = conditions.target, conditions.evidence
    if target.sign_in and conditions.was_sent_to_sign_in:
        fix = f'failure = {{ redirect = "{printable(path_of(Url.parse(target.sign_in.pageurl)))}" }}'
        return f"the session may have ended. If such a post is never filed, add {fix}"
    for rule in alternatives(target.success):
        if conditions.match(rule, Purpose.PROOF):
            return conditions.why_it_cannot_confirm(rule)
    phrases = [rule.text for rule in alternatives(target.success) if rule.text]
    if evidence and any(evidence.reply.says(phrase) and not evidence.says(phrase, Purpose.PROOF) for phrase in phrases):
        return "the success text is there, but hidden, or only as the blank page or the job's own values had it"
    return ""


def on_ended_sessions(conditions: Conditions) -> str:
    answer, sign_in = conditions.answer, conditions.target.sign_in
    if not (sign_in and (advice := on_shared_account(conditions.target))) or answer.own.status >= 500:
        return ""
    is_signed_out = answer.form_page is not None and not page_meets(sign_in.signed_in, answer.form_page)
    return advice if is_signed_out or conditions.was_sent_to_sign_in else ""


def on_shared_account(target: Target) -> str:
    """For whatever looks like an ended session."""
    if target.jobs_at_once == 1:
        return ""
    return (
        f"max_concurrent is {target.jobs_at_once}, so the jobs' sessions may be ending each other: many sites allow "
        "an account only one. Set max_concurrent = 1"
    )
