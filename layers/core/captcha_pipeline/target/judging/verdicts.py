"""From what a target answered to what became of the post."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Rule, Target
from captcha_pipeline.http.session import Reply
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.target.html.reading import Reading

MAX_RECEIPT_LENGTH = 200
_MATCHED = {(True, False): "success", (False, True): "failure", (True, True): "both", (False, False): "neither"}
_IN_WORDS = {"success": "the success rule", "failure": "the failure rule", "both": "both rules", "neither": "no rule"}


@dataclass(frozen=True)
class Answer:
    """The post's own reply, and what came of following it."""

    own: Reply
    page: Reply | None  # what `text` and `receipt` read; None if a redirect led to no page
    redirects: tuple[Url, ...] = ()  # each place that was named, whether or not it loaded or may be loaded
    trouble: str = ""  # why there is no page
    outage: bool = False

    @cached_property
    def reading(self) -> Reading | None:
        return Reading(self.page.body, self.page.headers.get("Content-Type", "")) if self.page else None


def judge(answer: Answer, target: Target) -> PostResult:
    status = answer.own.status
    success = _holds(target.success, answer, target)
    failure = _holds(target.failure, answer, target) if target.failure else False
    matched = _MATCHED[bool(success), bool(failure)]
    final_url = (answer.redirects[-1] if answer.redirects else answer.own.url).without_query
    doubt = _doubt(answer, target.success, failure) if matched == "success" else ""
    if status == 429:
        verdict = Verdict.THROTTLED
    elif 400 <= status < 500 or (200 <= status < 300 and matched == "failure"):
        verdict = Verdict.REFUSED
    elif status < 400 and matched == "success" and not doubt:
        verdict = Verdict.ACCEPTED
    else:
        verdict = Verdict.UNCONFIRMED
    led = f", leading to {printable(final_url)}" if answer.redirects else ""
    detail = f"the post was answered {status}{led}; {_IN_WORDS[matched]} matched"
    return PostResult(
        verdict,
        "; ".join(filter(None, (detail, doubt, answer.trouble))),
        http_status=status,
        final_url=final_url,
        matched=matched,
        receipt=_receipt(answer, target) if verdict is Verdict.ACCEPTED else None,
        retry_after=answer.own.retry_after if status in (429, 503) else None,
        outage=verdict is Verdict.UNCONFIRMED and (status >= 500 or answer.outage),
    )


def _holds(rule: Rule, answer: Answer, target: Target) -> bool | None:
    """None if it turns on a page that was not read."""
    if rule.status and answer.own.status not in rule.status:
        return False
    if rule.redirect and not any(target.allows(url) and url.path.startswith(rule.redirect) for url in answer.redirects):
        return False
    if not rule.text:
        return True
    return answer.reading.says(rule.text) if answer.reading else None


def _doubt(answer: Answer, success: Rule, failure: bool | None) -> str:
    """A redirect's status is the same wherever it leads, so by itself it is weak evidence."""
    if success.text or success.redirect:
        return ""
    if failure is None:
        return "the failure text could not be looked for"
    if answer.redirects and answer.reading and answer.reading.asks_for_a_password():
        return "that page asks for a password. If it follows every accepted post, name it in success.redirect"
    return ""


def _receipt(answer: Answer, target: Target) -> str | None:
    if target.receipt and answer.reading:
        with suppress(Permanent):  # a page too large for a selector does not undo the success
            text = answer.reading.text_at(target.receipt) or ""
            return "".join(filter(str.isprintable, text[:MAX_RECEIPT_LENGTH])) or None
    return None
