"""Reads the site's own reference for a filing from its confirmation."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from captcha_pipeline.config.receipt_rule import ReceiptRule
from captcha_pipeline.sites.judging.conditions import Conditions
from captcha_pipeline.sites.judging.messages import fit_to_store

MAX_RECEIPT_LENGTH = 200
_MOST_MATCHES = 50  # of a selector
_LONGEST_SEARCHED = 20_000  # characters, since a user's pattern may be slow


def receipt(conditions: Conditions) -> str | None:
    """By the target's `receipt`. It needs no session, so it also reads a confirmation that was kept."""
    rule = conditions.target.receipt
    if rule is None:
        return None
    if isinstance(rule, str):
        rule = ReceiptRule.model_construct(selector=rule)
    pattern = rule.url or rule.pattern
    for text in _addresses(conditions) if rule.url else _texts(rule, conditions):
        if pattern:
            found = re.search(pattern, text[:_LONGEST_SEARCHED])
            text = found[1] or "" if found else ""
        if stored := fit_to_store(unquote(text) if rule.url else text, conditions.baseline, MAX_RECEIPT_LENGTH):
            return stored
    return None


def _addresses(conditions: Conditions) -> Iterator[str]:
    """The last first. An API names what it created in the Location of a 201."""
    answer = conditions.answer
    for url in reversed(answer.redirects):
        yield f"{url.public}?{url.query}" if url.query else url.public
    yield answer.own.headers.get("Location", "") if answer.own.status == 201 else ""
    yield answer.own.url.public


def _texts(rule: ReceiptRule, conditions: Conditions) -> Iterator[str]:
    """What is shown and new comes first: a page may also list the filing before, or hide an empty pattern."""
    evidence = conditions.evidence
    if not evidence:
        return
    if not rule.selector:
        shown = [line.text for line in evidence.reply.lines if not line.is_hidden]
        changed = {text for text, _ in evidence.changed_lines}
        yield from (text for text in shown if text in changed)
        yield " ".join(shown)  # a label and its value may be on two lines
        return
    matches = evidence.reply.first_matches(rule.selector, _MOST_MATCHES)
    blanks = conditions.baseline.contents if len(matches) > 1 else []
    old = {element.text for blank in blanks for element in blank.first_matches(rule.selector, _MOST_MATCHES)}
    yield from (element.text for element in sorted(matches, key=lambda match: (match.is_hidden, match.text in old)))
