"""A reply in a form that can be stored, and judged again later by other rules. It holds no secret."""

import json
import re
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from pydantic import BaseModel, ConfigDict

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.config.receipt_rule import Receipt
from captcha_pipeline.http.session import Reply
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.sites.filing.confirmation_text import confirmation_text, shortened
from captcha_pipeline.sites.filing.skeleton import MAX_LENGTH, skeleton
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.answer import Answer, Baseline, parameters
from captcha_pipeline.sites.judging.conditions import Conditions
from captcha_pipeline.sites.judging.form_shapes import FormShape
from captcha_pipeline.sites.judging.page_content import PageContent
from captcha_pipeline.sites.judging.receipts import receipt
from captcha_pipeline.sites.redaction import HIDDEN, hide_secrets

_HTML = "text/html; charset=utf-8"
_NAMES_A_SECRET = re.compile(
    r"token|secret|passw|sess|[cx]srf|nonce|signature|(key|sig|auth|sid|state)$", re.IGNORECASE
)
_LOOKS_RANDOM = re.compile(r"\S{16,}")  # a shorter "key" is more likely the reference


class KeptPage(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    url: str
    source: str
    content_type: str = _HTML
    posted_fields: list[str] = []  # of a blank page: the names in the form that was posted

    def as_reply(self) -> Reply:
        return Reply(Url.parse(self.url), 200, {"Content-Type": self.content_type}, self.source.encode())


class KeptReply(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    status: int
    url: str  # that was posted to
    location: str  # of a 201
    redirects: list[str]
    page: KeptPage | None
    blanks: list[KeptPage]  # the page of each step, before it was posted
    pageurl: str | None
    values: list[str]  # the job's, by which its echoes are known

    def conditions(self, target: Target) -> Conditions:
        return Conditions(self._answer, self._baseline, target)

    def receipt(self, rule: Receipt | None) -> str | None:
        found = receipt(self.conditions(Target.model_construct(origins=(), authorization="", receipt=rule)))
        return None if found and HIDDEN in found else found

    @property
    def text(self) -> list[str]:
        """What the site newly said."""
        if self.page and self.page.content_type == _HTML:
            return confirmation_text(self.page.source, [blank.source for blank in self.blanks])
        return shortened([line for line in self.page.source.splitlines() if line.strip()]) if self.page else []

    @cached_property
    def _answer(self) -> Answer:
        own = Reply(Url.parse(self.url), self.status, {"Location": self.location}, b"")
        return Answer(own, self.page.as_reply() if self.page else None, tuple(map(Url.parse, self.redirects)))

    @cached_property
    def _baseline(self) -> Baseline:
        pages = [Page.of(blank.as_reply()) for blank in self.blanks]
        shapes = (
            (FormShape.of(page, form), blank)
            for page, blank in zip(pages, self.blanks, strict=True)
            for form in page.forms
        )
        posted = [shape for shape, blank in shapes if shape.fields == set(blank.posted_fields)]
        return Baseline(pages, self.values, posted=posted, pageurl=Url.parse(self.pageurl) if self.pageurl else None)


def keep_reply(result: PostResult) -> str | None:
    """As JSON, if the target keeps confirmations or no rule explained this reply. It never raises."""
    conditions: Conditions | None = result.answer
    is_unexplained = result.verdict is Verdict.UNCONFIRMED or result.suggested_rule is not None
    if not conditions or not (is_unexplained or conditions.target.record_days):
        return None
    try:
        return json.dumps(_kept(conditions).model_dump())
    except Exception as error:  # the post's verdict must still be recorded
        log_unexpected("a reply could not be kept", error)
        return None


def _kept(conditions: Conditions) -> KeptReply:
    answer, baseline = conditions.answer, conditions.baseline
    hide = partial(hide_secrets, secrets=[*filter(None, baseline.secrets), *_other_secrets(conditions)])

    def address(url: Url) -> str:
        return url.origin + hide(url.public.removeprefix(url.origin) + f"?{url.query}" * bool(url.query))

    def kept_page(page: Page, content: PageContent, posted: FormShape | None = None) -> KeptPage:
        if not content.is_a_web_page:
            is_text = re.search("^text/|json|xml", page.content_type or "text/")
            source = hide(content.source[:MAX_LENGTH]) if is_text else ""
            return KeptPage(url=address(page.url), source=source, content_type="text/plain; charset=utf-8")
        steps = {pair for form in page.forms for pair in FormShape.of(page, form).step}
        fields = sorted(posted.fields) if posted else []
        source = skeleton(content, hide, steps, with_options=bool(posted))  # so that a chosen default is no news
        return KeptPage(url=address(page.url), source=source, posted_fields=fields)

    page, content = answer.form_page, answer.content
    return KeptReply(
        status=answer.own.status,
        url=address(answer.own.url),
        location=hide(answer.own.headers.get("Location", "")) if answer.own.status == 201 else "",
        redirects=list(map(address, answer.redirects)),
        page=kept_page(page, content) if page and content and not content.trouble else None,
        blanks=list(map(kept_page, baseline.pages, baseline.contents, baseline.posted)),
        pageurl=address(baseline.pageurl) if baseline.pageurl else None,
        values=[value for value in baseline.values if value not in baseline.secrets],
    )


def _other_secrets(conditions: Conditions) -> list[str]:
    """What only its name shows to be one: a ticket's access key in an address, or a form's CSRF token."""
    answer, baseline = conditions.answer, conditions.baseline
    named = [pair for url in (*baseline.addresses, answer.own.url, *answer.redirects) for pair in parameters(url)]
    for page in filter(None, (*baseline.pages, answer.form_page if conditions.evidence else None)):
        controls = (control for form in page.forms for control in form.controls)
        named += ((control.name, control.value) for control in controls if control.kind == "hidden")
    named += _json_texts(answer.content.json if answer.content else None)
    return [value for name, value in named if _NAMES_A_SECRET.search(name) and _LOOKS_RANDOM.fullmatch(value)][:100]


def _json_texts(data: Any) -> Iterator[tuple[str, str]]:
    pending = [("", data)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, dict | list):
            pending += value.items() if isinstance(value, dict) else ((name, item) for item in value)
