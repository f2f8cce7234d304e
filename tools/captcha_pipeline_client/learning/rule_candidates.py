"""Rules that might stand for a meaning, the surest first. None is tested yet.

One reply is all that there is to go by. A rule that is too narrow only leaves a later job unknown, but one that is too
wide gives a wrong result. So each joins what the page says to how the reply came.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.sites.html.document import attributes_of
from captcha_pipeline.sites.judging import Conditions
from captcha_pipeline.sites.judging import suggested_rules as suggested
from captcha_pipeline.sites.judging.page_text import Rank
from captcha_pipeline.sites.judging.suggested_rules import BAD_WORDS, GOOD_WORDS, RuleTable
from captcha_pipeline_client.learning.meanings import Meaning

Lines = list[tuple[str, Rank]]
Notes = dict[str, str]  # the text of some elements, by their selector

_MOST_LINES = 60
_GOOD_NOTE = re.compile(r"success|confirm|thank|(?<![a-z])ok(?![a-z])", re.IGNORECASE)
_BAD_NOTE = re.compile(r"error|invalid|danger|not-valid|fail", re.IGNORECASE)
_STEP_NUMBER = re.compile(r"\D{2,40}\d(\D{1,10}\d)?\D{0,40}")
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z_-]*")


def varies(words: str, conditions: Conditions, meaning: Meaning, varying: Sequence[str]) -> bool:
    if meaning == "next_step" and _STEP_NUMBER.fullmatch(words):  # as in "Step 2 of 3"
        words = re.sub(r"\d", "", words)
    return "\0" in suggested.without_varying_parts(words, conditions, varying)


def how_it_came(conditions: Conditions, meaning: Meaning, varying: Sequence[str]) -> RuleTable:
    if meaning == "filed" and (prefix := suggested.redirect_prefix(conditions, varying)):
        return {"redirect": prefix}
    status = conditions.answer.own.status
    return {} if meaning == "next_step" or (meaning == "filed" and status == 200) else {"status": status}


def candidates(conditions: Conditions, meaning: Meaning, varying: Sequence[str]) -> Iterator[RuleTable]:
    is_a_refusal = meaning in ("refused", "try_again")
    good, bad = _new_notes(conditions, _GOOD_NOTE), _new_notes(conditions, _BAD_NOTE)
    notes, contrary = (bad, good) if is_a_refusal else (good, bad)
    if contrary and not notes:  # the page itself says otherwise, so this takes words that a person has chosen
        return
    came = how_it_came(conditions, meaning, varying)
    yield from (rule | came for rule in suggested.json_rules(conditions))
    if meaning == "refused" and conditions.target.type is not CaptchaType.IMAGE:
        yield suggested.MARKED_INVALID | came
    lines = [line for line in suggested.new_lines(conditions) if not _note_of(line[0], contrary)][:_MOST_LINES]
    if meaning == "next_step":
        yield from _step_rules(conditions, lines, varying)
    elif is_a_refusal:
        yield from (rule | came for rule in _complaints(conditions, lines, notes))
    else:
        yield from (rule | came for rule in _confirmations(conditions, lines, notes, varying, "redirect" in came))
    if meaning != "next_step":
        yield from ({"selector": selector} | came for selector in notes)
        queries = suggested.query_rules(conditions)
        yield from (rule | came for rule in queries if is_a_refusal == bool(BAD_WORDS.search(str(rule["query"]))))
    if "redirect" in came or (is_a_refusal and conditions.answer.own.status >= 400):
        yield came


def _step_rules(conditions: Conditions, lines: Lines, varying: Sequence[str]) -> Iterator[RuleTable]:
    for line, _ in sorted(lines, key=lambda line: line[1] is not Rank.HEADING):
        if len(line) <= 80 and not varies(line, conditions, "next_step", varying):
            yield {"text": line}
        yield from ({"text": phrase} for phrase in suggested.general_phrases(line, conditions, varying)[:1])


def _complaints(conditions: Conditions, lines: Lines, notes: Notes) -> Iterator[RuleTable]:
    """A refusal's title or layout may be the confirmation's too, so only a complaint is offered for one."""
    for line, rank in sorted(lines, key=lambda line: not _note_of(line[0], notes)):
        for phrase in suggested.general_phrases(line, conditions):
            note = _note_of(line, notes)
            if BAD_WORDS.search(phrase) or (rank is Rank.ALERT and not GOOD_WORDS.search(line)):
                yield {"text": phrase} | ({"selector": note} if note and _is_short(phrase) else {})


def _confirmations(
    conditions: Conditions, lines: Lines, notes: Notes, varying: Sequence[str], has_its_own_address: bool
) -> Iterator[RuleTable]:
    """Where the address does not tell, a title or a caption is not enough, since a refusal may have it too."""
    redirects = conditions.answer.redirects
    complains = any(BAD_WORDS.search(line) for line, _ in lines) and not redirects
    found = []
    for (line, rank), (after, _) in pairwise([*lines, ("", Rank.PLAIN)]):
        if not (note := _note_of(line, notes)) and BAD_WORDS.search(line):
            continue
        for phrase in suggested.general_phrases(line, conditions, varying):
            may_be_negated = phrase.islower() and " " not in phrase  # "created" is also in "could not be created"
            names_it = bool(GOOD_WORDS.search(phrase) and (note or redirects or not may_be_negated))
            says_enough = not complains and (not _is_short(phrase) or after in varying)
            if note or names_it or says_enough or has_its_own_address:
                rule = {"text": phrase} | ({"selector": note} if note and (_is_short(phrase) or not names_it) else {})
                found.append(((bool(note), names_it, says_enough, rank), rule))
    return (rule for _, rule in sorted(found, key=lambda scored: scored[0], reverse=True))


def _is_short(phrase: str) -> bool:
    """Scripts without spaces say as much in fewer characters."""
    return len(phrase.split()) < 3 and (len(phrase) < 6 or max(phrase) < "\u0e00")


def _note_of(line: str, notes: Notes) -> str | None:
    return next((selector for selector, text in notes.items() if line in text), None)


def _new_notes(conditions: Conditions, naming: re.Pattern[str]) -> Notes:
    """The new elements whose class or id is named so. Buttons have such classes too."""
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
