"""Whether a rule holds."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote, unquote_plus

from captcha_pipeline.config import Rule, Target
from captcha_pipeline.config.reply_rules import Rules, alternatives
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.answer import Answer, Baseline, parameters
from captcha_pipeline.sites.judging.echoes import OwnValues
from captcha_pipeline.sites.judging.evidence import Evidence
from captcha_pipeline.sites.judging.page_content import Reading

_FLAGS = ("", "true", "false", "yes", "no", "on", "off", "y", "n", "x")


class Conditions:
    """Tests rules against one answer."""

    def __init__(self, answer: Answer, baseline: Baseline, target: Target) -> None:
        self.answer, self.baseline, self.target = answer, baseline, target
        reading = answer.reading
        self.evidence = Evidence(reading, baseline.readings, baseline.own_values) if reading else None

    def match(self, rules: Rules | None, *, exact: bool = False) -> bool | None:
        """None if it turns on a page that was not read."""
        results = [self._holds(rule, exact) for rule in alternatives(rules)]
        return True if any(results) else None if None in results else False

    @cached_property
    def new_parameters(self) -> list[tuple[str, str]]:
        """Of the redirects inside the target."""
        before = {pair for page in self.baseline.pages for pair in parameters(page.url)}
        pairs = (pair for url in self.answer.redirects if self.target.allows(url) for pair in parameters(url))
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

    def _holds(self, rule: Rule, exact: bool) -> bool | None:
        if rule.status and self.answer.own.status not in rule.status:
            return False
        inside = filter(self.target.allows, self.answer.redirects)
        if rule.redirect and not any(url.path.startswith(rule.redirect) for url in inside):
            return False
        if not all(self._has_parameter(*pair) for pair in rule.query.items()):
            return False
        if not all(self._has_cookie(*pair) for pair in rule.cookie.items()):
            return False
        if not rule.reads_the_page:
            return True
        if self.evidence:
            with suppress(Permanent):  # too many elements for the selector
                is_echo = any(self.is_echo(path.rpartition(".")[2], value) for path, value in rule.json.items())
                return not is_echo and _page_holds(rule, self.evidence, exact)
        return None

    def _has_parameter(self, name: str, wanted: str) -> bool:
        return any(key == name and wanted in ("", value) for key, value in self.new_parameters)

    def _has_cookie(self, name: str, wanted: str) -> bool:
        before = [Reading(unquote_plus(old.value), "text/plain") for old in self.baseline.cookies if old.name == name]
        return any(
            Evidence(Reading(value, "text/plain"), before, self.baseline.own_values).says(wanted)
            if wanted.strip()
            else not self.is_echo(name, value)
            for value in self.new_cookies(name)
        )


def page_meets(rules: Rules | None, page: Page) -> bool:
    """Whether a loaded page, taken by itself, has the `text`, `selector` and `json` of a rule that gives any."""
    evidence = Evidence(Reading(page.html), (), OwnValues(()))
    for rule in alternatives(rules):
        with suppress(Permanent):
            if rule.reads_the_page and _page_holds(rule, evidence, exact=False):
                return True
    return False


def _page_holds(rule: Rule, evidence: Evidence, exact: bool) -> bool:
    return (
        all(_is_same(_value_at(evidence.reply.json, path), wanted) for path, wanted in rule.json.items())
        and (not rule.text or evidence.says(rule.text, exact=exact))
        and (not rule.selector or evidence.has(rule.selector, exact=exact))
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
