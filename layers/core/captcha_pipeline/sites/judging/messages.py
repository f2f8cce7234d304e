"""What the site said, for the person who must act on it."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from captcha_pipeline.config.reply_rules import Rule, alternatives
from captcha_pipeline.sites.judging.answer import Baseline
from captcha_pipeline.sites.judging.conditions import Conditions
from captcha_pipeline.sites.judging.evidence import Evidence
from captcha_pipeline.sites.judging.page_text import Rank
from captcha_pipeline.sites.judging.phrases import single_spaced

MAX_MESSAGE_LENGTH = 500
_MOST_ELEMENTS = 20
_MESSAGE_KEY = re.compile("message|msg|error|detail|reason|description|title", re.IGNORECASE)


def site_message(stages: Sequence[Conditions]) -> str | None:
    """Of every page from the post's reply to the last refresh."""
    texts = dict.fromkeys(text for stage in stages for text in _texts(stage))
    return fit_to_store(single_spaced(" ".join(texts)), stages[-1].baseline, MAX_MESSAGE_LENGTH)


def new_texts(evidence: Evidence, marked: Collection[str] = ()) -> list[str]:
    """`marked` lines count as alerts."""
    data = evidence.reply.json
    if isinstance(data, dict | list):
        leaves = json_leaves(data)
        messages = [value for path, value in leaves if isinstance(value, str) and value and _MESSAGE_KEY.search(path)]
        return messages or [evidence.reply.source]
    lines = evidence.changed_lines
    alerts = [line for line, rank in lines if rank is Rank.ALERT or line in marked]
    alerts = alerts or evidence.reply.text.notes_on_invalid_controls()
    return alerts or [line for line, rank in lines if rank is not Rank.HIDDEN] or [line for line, _ in lines]


def json_leaves(data: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The first and shallowest values, each with its dotted path."""
    if not isinstance(data, dict | list):
        yield ".".join(path), data
    elif len(path) < 4:
        for key, value in islice(data.items() if isinstance(data, dict) else enumerate(data), 20):
            yield from json_leaves(value, (*path, str(key)))


def _texts(conditions: Conditions) -> list[str]:
    evidence, target = conditions.evidence, conditions.target
    if evidence and target.message:
        chosen = [element.text for element in evidence.new_elements(target.message) if element.text]
        if chosen:
            return chosen
    refusals = [
        rule for rule in (*alternatives(target.invalid), *alternatives(target.failure)) if conditions.match(rule)
    ]
    notes = _notes_named_by(refusals, conditions)
    return notes + new_texts(evidence, _lines_named_by(refusals, evidence)) if evidence else notes


def _lines_named_by(rules: list[Rule], evidence: Evidence) -> set[str]:
    """A site need not style its reason as an alert."""
    phrases = [single_spaced(rule.text) for rule in rules if rule.text]
    found = (islice(evidence.new_elements(rule.selector), _MOST_ELEMENTS) for rule in rules if rule.selector)
    inside = "\0".join(element.text[:MAX_MESSAGE_LENGTH] for elements in found for element in elements)
    shown = (line for line, rank in evidence.changed_lines if rank is not Rank.HIDDEN) if rules else ()
    return {line for line in shown if line in inside or any(phrase in line for phrase in phrases)}


def _notes_named_by(rules: list[Rule], conditions: Conditions) -> list[str]:
    """Where a refusal comes in a parameter or a cookie, so do its words."""
    notes: list[str] = []
    for rule in rules:
        notes += [value for name, value in conditions.new_parameters if name in rule.query]
        notes += [next(conditions.new_cookies(name)) for name in rule.cookie]
    return [note for note in notes if not note.isdecimal()]


def fit_to_store(text: str, baseline: Baseline, limit: int) -> str | None:
    return "".join(filter(str.isprintable, baseline.hide(text)[:limit])).strip() or None
