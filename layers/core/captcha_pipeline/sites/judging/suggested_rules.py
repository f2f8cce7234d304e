"""Rules that a reply would match, and that should suit the target's other jobs too."""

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

RuleTable = dict[str, Any]  # as the settings spell it

# The standard sign of refused data. A widget is marked so for its token, which says nothing of the data.
MARKED_INVALID = {"selector": '[aria-invalid="true"]:not([data-sitekey])'}
GOOD_WORDS = re.compile(
    r"thank|receiv|success|\b(creat|submitt|sav|fil|accept|register|record|stor|open|add)ed\b|\bsent\b"
    r"|danke|erhalten|eingegangen|merci|reçu|gracias|recibid",
    re.IGNORECASE,
)
BAD_WORDS = re.compile(
    r"\b(not|cannot|unable|unsuccessful|sorry|nicht)\b|n['\u2019]t|error|invalid|required|fail|wrong|incorrect|must"
    r"|rejected|refused|denied|fehler|erreur",
    re.IGNORECASE,
)
MAX_WORDS = 20
_MAX_TRIED = 20
_SENTENCE_END = re.compile(r"(?<=[.!?\u3002])\s")
_OUTCOME_KEY = re.compile(r"(^|\.)(status|state|result|success|ok|code)$", re.IGNORECASE)
_FLAG_NAME = re.compile("sent|done|saved|submitted|thank|err|fail|status|result|success|ok", re.IGNORECASE)
_CONSTANT = re.compile(r"[A-Za-z_ -]{1,30}|\d")
# In English, German, French and Spanish, whole or cut short.
DATE_WORD = (
    r"(?:jan|ene|f[eé][bv]|m[aä]r|a[pvb]r|ma[iy]|jun|jul|jui|aug|ao[uû]|ago|sep|o[ck]t|nov|d[eéi][cz])[^\W\d]{0,7}"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|[ap]\.?m"
)
# Not compiled here: that takes 10 ms of a cold start, and a job that succeeds never needs it.
_WITH_A_NUMBER = (
    rf"(?i)(?:\b(?:{DATE_WORD})\b[.,]*\s+)*(?<!\S)\S*\d\S*"
    rf"(?:\s+(?:(?:of|de)\s+)?(?:{DATE_WORD})\b\S*)*|\S*\[hidden\]\S*"
)
_TIME_IN_WORDS = re.compile(r"\b(?:(?:just )?now|today|yesterday|(?:an?|a few|\d+) \w+ ago)\b", re.IGNORECASE)
_CODE = re.compile(r"\b[A-Z]{5,}\b")


def suggested_rule(stages: Sequence[Conditions]) -> str | None:
    """As a TOML table. It holds none of the job's values and no number."""
    for stage in reversed(stages):
        for candidate in islice(_candidates(stage), _MAX_TRIED):
            toml = _toml(candidate)
            if (
                toml.isprintable()
                and len(toml) < 200
                and stage.baseline.hide(toml) == toml
                and _holds(candidate, stage)
            ):
                return toml
    return None


def json_rules(conditions: Conditions) -> Iterator[RuleTable]:
    for path, value in json_leaves(conditions.evidence.reply.json if conditions.evidence else None):
        if _OUTCOME_KEY.search(path) and ((isinstance(value, int) and value < 600) or _CONSTANT.fullmatch(str(value))):
            yield {"json": {path: value}}


def query_rules(conditions: Conditions) -> Iterator[RuleTable]:
    for name, value in conditions.new_parameters:
        is_an_id = value.isdecimal() and not _FLAG_NAME.search(name)  # the first filing's may well be 1
        yield {"query": {name: value if _CONSTANT.fullmatch(value) and not is_an_id else ""}}


def new_lines(conditions: Conditions) -> list[tuple[str, Rank]]:
    """Those that are shown; of JSON, its messages."""
    if not (evidence := conditions.evidence):
        return []
    if evidence.reply.json is not None:
        return [(text, Rank.PLAIN) for text in new_texts(evidence)]
    return [line for line in evidence.changed_lines if line[1] > Rank.HIDDEN]


def redirect_prefix(conditions: Conditions, varying: Sequence[str] = ()) -> str | None:
    """The start of the last redirect's path that is the same for every job, unless the form's page has it too."""
    answer, baseline = conditions.answer, conditions.baseline
    if not answer.redirects or baseline.is_form_page(answer.final_url):
        return None
    segments = answer.final_url.public.removeprefix(answer.final_url.origin).split("/")
    fixed = list(takewhile(lambda segment: segment not in varying and is_general(segment, conditions), segments))
    prefix = "/".join(fixed) + "/" * (fixed != segments)
    return None if any(page.url.path.startswith(prefix) for page in baseline.pages) else prefix


def general_phrases(line: str, conditions: Conditions, varying: Sequence[str] = ()) -> list[str]:
    """The runs of words between the job's values, numbers, dates and codes, longest first.

    Of a sentence that names an outcome, only the runs that do: "Your claim 17 was accepted" starts as a refusal does.
    """
    phrases = []
    for sentence in _SENTENCE_END.split(without_varying_parts(line[:500], conditions, varying))[:3]:
        runs = [" ".join(run.split()[:MAX_WORDS]).strip(" ,:;-#[]()") for run in sentence.split("\0")]
        telling = [run for run in runs if GOOD_WORDS.search(run) or BAD_WORDS.search(run)]
        phrases += sorted(telling or runs, key=len, reverse=True)
    is_an_echo = conditions.baseline.own_values.hold
    return [one for one in phrases if len(one) > 1 and any(map(str.isalpha, one)) and not is_an_echo(one)]


def without_varying_parts(text: str, conditions: Conditions, varying: Sequence[str] = ()) -> str:
    """With a NUL in the place of each part that another job's reply may not have."""
    account = conditions.target.sign_in.user if conditions.target.sign_in else ""
    for value in sorted([*conditions.baseline.own_values.given, *varying, account], key=len, reverse=True):
        if (value := " ".join(value.split())) and len(value) <= len(text):
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "0", text, flags=re.IGNORECASE)
    text = _TIME_IN_WORDS.sub("0", text)
    text = text if text.isupper() else _CODE.sub("0", text)
    return re.sub(_WITH_A_NUMBER, lambda found: "\0" + found[0][-1] * (found[0][-1] in ".!?"), text)


def is_general(segment: str, conditions: Conditions) -> bool:
    return not re.search(r"\d|hidden", segment) and not conditions.baseline.own_values.appear_in(segment)


def _holds(candidate: RuleTable, conditions: Conditions) -> bool:
    try:
        rule = Rule.model_validate(candidate)
    except ValidationError:
        return False
    return bool(conditions.match(rule)) and not conditions.why_it_cannot_confirm(rule)


def _candidates(conditions: Conditions) -> Iterator[RuleTable]:
    """The surest kinds first."""
    lines = new_lines(conditions)
    yield from json_rules(conditions)
    yield from _texts([line for line, rank in lines if rank is Rank.ALERT], conditions)
    if prefix := redirect_prefix(conditions):
        yield {"redirect": prefix}
    yield from _texts([line for line, _ in sorted(lines, key=lambda line: -line[1])], conditions)
    yield from query_rules(conditions)


def _texts(lines: list[str], conditions: Conditions) -> Iterator[RuleTable]:
    return ({"text": phrase} for line in lines[: _MAX_TRIED // 4] for phrase in general_phrases(line, conditions))


def _toml(value: Any) -> str:
    """JSON's strings, numbers and booleans are also TOML's."""
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = (f"{key if re.fullmatch('[A-Za-z_]+', key) else _toml(key)} = {_toml(item)}" for key, item in value.items())
    return f"{{ {', '.join(pairs)} }}"
