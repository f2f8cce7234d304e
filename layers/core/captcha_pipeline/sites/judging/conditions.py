"""Whether a rule holds."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote, unquote_plus

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Rule, Target
from captcha_pipeline.config.reply_rules import Rules, alternatives
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.answer import Answer, Baseline, leads_to, parameters
from captcha_pipeline.sites.judging.error_signs import reports_an_error, shows_a_new_error
from captcha_pipeline.sites.judging.evidence import Evidence, Purpose
from captcha_pipeline.sites.judging.form_shapes import shows_again
from captcha_pipeline.sites.judging.page_content import PageContent
from captcha_pipeline.sites.judging.redirects import (
    ends_signed_out,
    is_another_page,
    names_an_error,
    path_of,
    way_back,
)

_FLAGS = ("", "true", "false", "yes", "no", "on", "off", "y", "n", "x")


class Conditions:
    """Tests rules against one answer. A test gives None if it turns on a page that was not read."""

    def __init__(self, answer: Answer, baseline: Baseline, target: Target) -> None:
        self.answer, self.baseline, self.target = answer, baseline, target
        self.evidence: Evidence | None = None
        if answer.content and not answer.content.trouble:
            self.evidence = Evidence(answer.content, baseline.contents, baseline.own_values, baseline.secrets)

    def match(self, rules: Rules | None, purpose: Purpose = Purpose.REFUSAL) -> bool | None:
        results = [self._holds(rule, purpose) for rule in alternatives(rules)]
        return True if any(results) else None if None in results else False

    def proves(self, rules: Rules | None) -> bool | None:
        """Whether these rules, as the target's `success`, say that the site has the post."""
        able = tuple(rule for rule in alternatives(rules) if not self.why_it_cannot_confirm(rule))
        return self.match(able, Purpose.PROOF)

    def why_it_cannot_confirm(self, rule: Rule) -> str:
        """A refusal often has the status of a success, or leads to a page under the same prefix."""
        answer = self.answer
        has_no_other_proof = not (rule.reads_the_page or rule.query or rule.cookie)
        if rule.is_bare_status and answer.own.status == 200 and (answer.redirects or self._is_a_web_page):
            return "a status alone confirms no web page, since refusals come with 200 too. Name the page's words"
        if rule.is_bare_status and self._led_back:
            return f"a status alone confirms no redirect to {self._led_back}"
        if rule.redirect and self._led_back and rule.redirect not in map(path_of, self._inside):
            return f"success.redirect, as a prefix, does not cover {self._led_back}"
        if has_no_other_proof and any(map(names_an_error, answer.redirects)):
            return "the redirect's address names an error. If the post is filed all the same, name the page's words"
        if has_no_other_proof and rule.redirect and self._only_starts_like(rule.redirect):
            return "the redirect's path only starts like success.redirect. If it means success, give that whole path"
        if has_no_other_proof and answer.redirects and self._shows_a_new_error and self.shows_a_posted_form:
            return "the redirect leads to the form again, with an error"
        if rule.selector and not rule.text and self._finds_no_words(rule.selector) and self._shows_a_new_error:
            return "the element that success names is empty, and the page shows an error. Name the page's words"
        if rule.is_bare_status and answer.content and reports_an_error(answer.content.json):
            return "a status alone confirms no JSON that reports an error. Name the value that means success"
        if rule.reads_the_page and not rule.redirect and ends_signed_out(answer, self.baseline, self.target):
            return "the reply is the sign-in page, whose words confirm nothing. The session may have ended"
        return ""

    @cached_property
    def was_sent_to_sign_in(self) -> bool:
        """Only by the post's own reply: a later redirect may come from the page that follows a stored post."""
        answer, sign_in = self.answer, self.target.sign_in
        if not (sign_in and answer.redirects and answer.own.status >= 300):
            return False
        return leads_to(answer.redirects[0], Url.parse(sign_in.pageurl))

    @cached_property
    def shows_a_posted_form(self) -> bool:
        page, evidence = self.answer.form_page, self.evidence
        return bool(page and evidence and evidence.reply.is_html and shows_again(page, self.baseline.posted))

    @cached_property
    def new_parameters(self) -> list[tuple[str, str]]:
        """Of the redirects inside the target."""
        before = {pair for page in self.baseline.pages for pair in parameters(page.url)}
        pairs = (pair for url in self._inside for pair in parameters(url))
        return [pair for pair in pairs if pair not in before and not self.is_echo(*pair)]

    def new_cookies(self, name: str) -> Iterator[str]:
        """Decoded both ways, since PHP writes a space as +."""
        for cookie in self.answer.cookies:
            if cookie.name == name and cookie not in self.baseline.cookies:
                yield from dict.fromkeys((unquote_plus(cookie.value), unquote(cookie.value)))

    def is_echo(self, name: str, value: Any) -> bool:
        """A flag or a number is one only under its field's name: sent=1 is no echo of a quantity of 1."""
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if name in self.baseline.fields and self.baseline.fields[name] in (value, text, (text,)):
            return True
        return not (text.lower() in _FLAGS or text.isdecimal()) and text in self.baseline.own_values.given

    @cached_property
    def _inside(self) -> list[Url]:
        return list(filter(self.target.allows, self.answer.redirects))

    @property
    def _is_a_web_page(self) -> bool:
        return self.answer.content is not None and self.answer.content.is_a_web_page

    @cached_property
    def _led_back(self) -> str:
        return way_back(self.answer, self.baseline, self.target)

    @cached_property
    def _shows_a_new_error(self) -> bool:
        return self.evidence is not None and shows_a_new_error(self.evidence)

    def _finds_no_words(self, selector: str) -> bool:
        found = list(self.evidence.new_elements(selector, Purpose.PROOF)) if self.evidence else []
        return bool(found) and not any(element.text for element in found)

    def _only_starts_like(self, prefix: str) -> bool:
        under = self._under(prefix)
        return bool(under) and all(is_another_page(prefix, url) for url in under)

    def _under(self, prefix: str) -> list[Url]:
        return [url for url in self._inside if path_of(url).startswith(prefix)]

    def _holds(self, rule: Rule, purpose: Purpose) -> bool | None:
        if rule.status and self.answer.own.status not in rule.status:
            return False
        if rule.redirect and not self._under(rule.redirect):
            return False
        if not all(self._has_parameter(*pair) for pair in rule.query.items()):
            return False
        if not all(self._has_cookie(*pair) for pair in rule.cookie.items()):
            return False
        if not rule.reads_the_page:
            return True
        if not self.evidence:
            return None
        return (
            not any(self.is_echo(path.rpartition(".")[2], value) for path, value in rule.json.items())
            and all(_is_same(_value_at(self.evidence.reply.json, path), wanted) for path, wanted in rule.json.items())
            and (not rule.text or self.evidence.says(rule.text, purpose))
            and (not rule.selector or self.evidence.has(rule.selector, purpose))
        )

    def _has_parameter(self, name: str, wanted: str) -> bool:
        return any(key == name and wanted in ("", value) for key, value in self.new_parameters)

    def _has_cookie(self, name: str, wanted: str) -> bool:
        olds = (unquote_plus(old.value) for old in self.baseline.cookies if old.name == name)
        before = [PageContent.of_text(old, "text/plain") for old in olds]
        return any(
            Evidence(PageContent.of_text(value, "text/plain"), before, self.baseline.own_values).says(wanted)
            if wanted.strip()
            else not self.is_echo(name, value)
            for value in self.new_cookies(name)
        )


def page_meets(rules: Rules | None, page: Page) -> bool:
    """Whether a page, taken by itself, has the `text` and `selector` of a rule that gives any.

    What is hidden counts here, since a sign-out link often lies in a closed menu.
    """
    content = PageContent(page.document)
    return any(
        (not rule.selector or content.has(rule.selector)) and (not rule.text or content.says(rule.text))
        for rule in alternatives(rules)
        if rule.text or rule.selector
    )


def _value_at(data: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(data, list) and key.isdecimal() and int(key) < len(data):
            data = data[int(key)]
        else:
            data = data.get(key) if isinstance(data, dict) else None
    return data


def _is_same(value: Any, wanted: Any) -> bool:
    """In Python, True equals 1."""
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)
