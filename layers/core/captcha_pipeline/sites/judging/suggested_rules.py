"""A rule that a reply would have matched, to paste into the settings."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

from pydantic import ValidationError

from captcha_pipeline.config import Rule
from captcha_pipeline.sites.judging.conditions import Conditions
from captcha_pipeline.sites.judging.messages import json_leaves, new_texts
from captcha_pipeline.sites.judging.page_text import Rank

MAX_WORDS = 8
_MAX_TRIED = 20
_SENTENCE_END = re.compile(r"(?<=[.!?\u3002])\s")
_OUTCOME_KEY = re.compile(r"(^|\.)(status|state|result|success|ok|code)$", re.IGNORECASE)
_CONSTANT = re.compile(r"[A-Za-z_ -]{1,30}|\d")


def suggested_rule(stages: Sequence[Conditions]) -> str | None:
    """As a TOML table. It holds none of the job's values and no number, so it should suit the other jobs too."""
    for stage in reversed(stages):
        for candidate in islice(_candidates(stage), _MAX_TRIED):
            toml = _toml(candidate)
            shows_a_secret = any(secret and secret[:20] in toml for secret in stage.baseline.secrets)
            if toml.isprintable() and len(toml) < 200 and not shows_a_secret and _matches(candidate, stage):
                return toml
    return None


def _matches(candidate: dict[str, Any], conditions: Conditions) -> bool:
    try:
        return bool(conditions.match(Rule.model_validate(candidate)))
    except ValidationError:
        return False


def _candidates(conditions: Conditions) -> Iterator[dict[str, Any]]:
    """The surest kinds first."""
    answer, evidence = conditions.answer, conditions.evidence
    data = evidence.reply.json if evidence else None
    for path, value in json_leaves(data):
        if _OUTCOME_KEY.search(path) and (isinstance(value, int) or _CONSTANT.fullmatch(str(value))):
            yield {"json": {path: value}}
    lines = [line for line in evidence.changed_lines if line[1] > Rank.HIDDEN] if evidence else []
    if evidence and data is not None:
        lines = [(text, Rank.PLAIN) for text in new_texts(evidence)]
    yield from _texts([line for line, rank in lines if rank is Rank.ALERT], conditions)
    if answer.redirects and not conditions.baseline.is_form_page(answer.final_url):
        segments = answer.final_url.path.split("/")
        fixed = list(takewhile(lambda segment: _is_general(segment, conditions), segments))
        prefix = "/".join(fixed) + "/" * (fixed != segments)
        if not any(page.url.path.startswith(prefix) for page in conditions.baseline.pages):
            yield {"redirect": prefix}
    yield from _texts([line for line, _ in sorted(lines, key=lambda line: -line[1])], conditions)
    for name, value in conditions.new_parameters:
        yield {"query": {name: value if _CONSTANT.fullmatch(value) else ""}}


def _texts(lines: list[str], conditions: Conditions) -> Iterator[dict[str, Any]]:
    for line in lines[: _MAX_TRIED // 4]:
        for sentence in _SENTENCE_END.split(line[:500])[:2]:
            if phrase := _general_phrase(sentence, conditions):
                yield {"text": phrase}


def _general_phrase(sentence: str, conditions: Conditions) -> str:
    """The longest run of words between the job's values and any numbers."""
    for value in sorted(conditions.baseline.own_values.given, key=len, reverse=True):
        if value.strip() and len(value) <= len(sentence):
            sentence = re.sub(rf"(?<!\w){re.escape(value.strip())}(?!\w)", "0", sentence, flags=re.IGNORECASE)
    runs = [" ".join(run.split()[:MAX_WORDS]).strip(" ,:;-#") for run in re.split(r"\S*\d\S*", sentence)]
    phrase = max(runs, key=len)
    return phrase if len(phrase) > 1 and not conditions.baseline.own_values.hold(phrase) else ""


def _is_general(segment: str, conditions: Conditions) -> bool:
    return not re.search(r"\d", segment) and not conditions.baseline.own_values.appear_in(segment)


def _toml(value: Any) -> str:
    """JSON's strings, numbers and booleans are also TOML's."""
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = (f"{key if re.fullmatch('[A-Za-z_]+', key) else _toml(key)} = {_toml(item)}" for key, item in value.items())
    return f"{{ {', '.join(pairs)} }}"
