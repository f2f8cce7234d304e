"""The rules that could stand for a meaning, the surest first.

One reply is all that there is to go by. A rule that is too narrow only leaves a later job unknown, but one that is too
wide gives a wrong result. So each joins what the page says to how the reply came.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Rule, Target
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline.sites.html.document import attributes_of
from captcha_pipeline.sites.judging import Conditions, page_meets
from captcha_pipeline.sites.judging import suggested_rules as suggested
from captcha_pipeline.sites.judging.page_text import Rank
from captcha_pipeline.sites.judging.suggested_rules import RuleTable
from captcha_pipeline_client.learning.meanings import Meaning, is_read_as, judged, with_rule

MOST_CHOICES = 4
_MOST_LINES = 12
_GOOD_NOTE = re.compile(r"success|confirm|thank|(?<![a-z])ok(?![a-z])", re.IGNORECASE)
_BAD_NOTE = re.compile(r"error|invalid|danger|not-valid|fail", re.IGNORECASE)
_GOOD_WORDS = re.compile(
    r"thank|receiv|success|creat|submitted|saved|filed|danke|erhalten|merci|gracias", re.IGNORECASE
)
_BAD_WORDS = re.compile(r"\bnot\b|n't|error|invalid|required|fail|wrong|incorrect|must|fehler|erreur", re.IGNORECASE)
_STEP_NUMBER = re.compile(r"\D{2,40}\d(\D{1,10}\d)?\D{0,40}")
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z_-]*")


def rule_choices(reply: KeptReply, target: Target, meaning: Meaning, varying: Sequence[str] = ()) -> list[RuleTable]:
    """`varying` is what else changes from job to job, such as the reference."""
    conditions = reply.conditions(target)
    if _asks_for_a_sign_in(conditions):
        return []
    tried = islice(_candidates(conditions, meaning, varying), 10 * MOST_CHOICES)
    distinct = {repr(rule): rule for rule in tried}.values()
    return list(islice((rule for rule in distinct if not _flaw(rule, reply, target, meaning)), MOST_CHOICES))


def rule_for_words(reply: KeptReply, target: Target, meaning: Meaning, words: str, varying: Sequence[str]) -> RuleTable:
    """For words that a person chose. Raises UserError."""
    conditions, words = reply.conditions(target), " ".join(words.split())
    rule = {"text": words} | _how_it_came(conditions, meaning, varying)
    content = conditions.answer.content
    if _asks_for_a_sign_in(conditions):
        flaw = "the reply is the sign-in page, which a site may show whether or not it has the post"
    elif not (words and content and content.says(words)):
        flaw = "the reply does not have them. Copy them as the site spells them"
    elif _varies(words, conditions, meaning, varying):
        flaw = "they hold a number, a date or a value of this job, which the next reply will not have"
    else:
        flaw = _flaw(rule, reply, target, meaning)
    if flaw:
        raise UserError(f'"{printable(words)}" cannot be the rule: {flaw}.')
    return rule


def in_words(rule: RuleTable) -> str:
    parts = {
        "text": 'the reply says "{}"',
        "selector": "the reply has a new {} element",
        "redirect": "the post leads to {}",
        "json": "its JSON has {}",
        "query": "the address has {}",
        "status": "the status is {}",
    }
    if rule.get("selector") == suggested.MARKED_INVALID["selector"]:
        parts["selector"] = "the form comes back with a field marked as invalid"
    texts = {key: _pairs(value) if isinstance(value, dict) else value for key, value in rule.items()}
    return "When " + ", and ".join(parts[key].format(text) for key, text in texts.items())


def _pairs(table: RuleTable) -> str:
    return ", ".join(name if value == "" else f"{name} = {value}" for name, value in table.items())


def _flaw(rule: RuleTable, reply: KeptReply, target: Target, meaning: Meaning) -> str:
    if not (taught := with_rule(target, meaning, rule)):
        return "the target's settings would not take it"
    if any(page_meets(Rule.model_validate(rule), page) for page in reply.conditions(target).baseline.pages):
        return "the form's page has that before anything is posted"
    return "" if is_read_as(meaning, reply, taught) else f"even with it, {judged(reply, taught).detail}"


def _asks_for_a_sign_in(conditions: Conditions) -> bool:
    content, blanks = conditions.answer.content, conditions.baseline.contents
    is_new = content and content.has_password_box and not any(blank.has_password_box for blank in blanks)
    return conditions.was_sent_to_sign_in or bool(is_new and conditions.target.sign_in)


def _varies(words: str, conditions: Conditions, meaning: Meaning, varying: Sequence[str]) -> bool:
    if meaning == "next_step" and _STEP_NUMBER.fullmatch(words):  # as in "Step 2 of 3"
        words = re.sub(r"\d", "", words)
    return "\0" in suggested.without_varying_parts(words, conditions, varying)


def _how_it_came(conditions: Conditions, meaning: Meaning, varying: Sequence[str]) -> RuleTable:
    if meaning == "filed" and (prefix := suggested.redirect_prefix(conditions, varying)):
        return {"redirect": prefix}
    status = conditions.answer.own.status
    return {} if meaning == "next_step" or (meaning == "filed" and status == 200) else {"status": status}


def _candidates(conditions: Conditions, meaning: Meaning, varying: Sequence[str]) -> Iterator[RuleTable]:
    is_a_refusal = meaning in ("refused", "try_again")
    good, bad = _new_notes(conditions, _GOOD_NOTE), _new_notes(conditions, _BAD_NOTE)
    notes, contrary = (bad, good) if is_a_refusal else (good, bad)
    if contrary and not notes:  # the page itself says otherwise, so this takes words that a person has chosen
        return
    came = _how_it_came(conditions, meaning, varying)
    yield from (rule | came for rule in suggested.json_rules(conditions))
    if meaning == "refused" and conditions.target.type is not CaptchaType.IMAGE:
        yield suggested.MARKED_INVALID | came
    for line in _telling_lines(conditions, meaning, notes, contrary):
        if meaning == "next_step" and len(line) <= 80 and not _varies(line, conditions, meaning, varying):
            yield {"text": line}
        for phrase in suggested.general_phrases(line, conditions, varying):
            note = next((selector for selector, text in notes.items() if line in text), None)
            is_short = len(phrase.split()) < 3  # "created" is also in "could not be created"
            yield {"text": phrase} | ({"selector": note} if note and is_short else {}) | came
    if meaning != "next_step":
        yield from ({"selector": selector} | came for selector in notes)
        queries = suggested.query_rules(conditions)
        yield from (rule | came for rule in queries if is_a_refusal == bool(_BAD_WORDS.search(_pairs(rule["query"]))))
    if "redirect" in came or (is_a_refusal and conditions.answer.own.status >= 400):
        yield came


def _telling_lines(
    conditions: Conditions, meaning: Meaning, notes: dict[str, str], contrary: dict[str, str]
) -> list[str]:
    """A refusal's title or layout may be the confirmation's too, so only a complaint is offered for one."""
    lines = dict(
        line for line in suggested.new_lines(conditions) if not any(line[0] in text for text in contrary.values())
    )
    in_a_note = {line for line in lines if any(line in text for text in notes.values())}
    if meaning == "next_step":
        return sorted(lines, key=lambda line: lines[line] is not Rank.HEADING)[:_MOST_LINES]
    if meaning == "filed":
        fitting = [line for line in lines if line in in_a_note or not _BAD_WORDS.search(line)]
        if len(fitting) < len(lines) and not (in_a_note or any(map(_GOOD_WORDS.search, fitting))):
            fitting = [line for line in fitting if conditions.answer.redirects]
        words = _GOOD_WORDS
    else:
        fitting = [line for line in lines if line in in_a_note or lines[line] is Rank.ALERT or _BAD_WORDS.search(line)]
        words = _BAD_WORDS
    ranks = {line: (line in in_a_note, lines[line] > Rank.PLAIN, bool(words.search(line))) for line in fitting}
    return sorted(fitting, key=lambda line: (ranks[line][0], sum(ranks[line]), ranks[line][2]), reverse=True)[
        :_MOST_LINES
    ]


def _new_notes(conditions: Conditions, naming: re.Pattern[str]) -> dict[str, str]:
    """By its selector, the text of each new element whose class or id is named so. Buttons have such classes too."""
    evidence, selectors = conditions.evidence, list[str]()
    if not (evidence and evidence.reply.is_a_web_page):
        return {}
    for node in evidence.reply.document.select(":is([class], [id]):not(a, button, input, select, textarea, form)"):
        given = attributes_of(node)
        names = [f"#{given.get('id', '')}", *(f".{name}" for name in given.get("class", "").split())]
        selectors += (name for name in names if _PLAIN_NAME.fullmatch(name[1:]) and naming.search(name))
    texts = {
        one: " ".join(new.text for new in evidence.new_elements(one)) for one in list(dict.fromkeys(selectors))[:20]
    }
    return {selector: text for selector, text in texts.items() if text.strip()}
