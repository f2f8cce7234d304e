"""Finds the site's reference in a reply, and a `receipt` rule that reads it there and will read the next job's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from pydantic import TypeAdapter

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.config.receipt_rule import Receipt
from captcha_pipeline.sites.filing.kept_reply import KeptReply
from captcha_pipeline.sites.html.document import attributes_of
from captcha_pipeline.sites.judging import Conditions
from captcha_pipeline.sites.judging.messages import json_leaves
from captcha_pipeline.sites.judging.suggested_rules import DATE_WORD, is_general, new_lines, without_varying_parts

MOST_REFERENCES = 6
_WORD = r"\w+(?:[-/.]\w+)*"
_WORD_WITH_A_DIGIT = r"[\w/.-]*\d(?:[\w/.-]*\w)?"
_DATE_OR_TIME = re.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d\S*|\d\d?([./])\d\d?\1\d{{2,4}}|\d\d?:\d\d\S*"
    rf"|\d\d?\w{{0,2}}\.? (?:{DATE_WORD})\.?,? \d{{4}}"
    rf"|(?:{DATE_WORD})\.? \d\d?\w{{0,2}},? \d{{4}})\b",
    re.IGNORECASE,
)
_NAMES_A_REFERENCE = re.compile(
    r"ref|receipt|number|nummer|num[eé]ro|confirm|ticket|case|code|zeichen|#|(?<![a-z])(id|no|nr)(?![a-z])",
    re.IGNORECASE,
)
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z_-]*")
_RECEIPT = TypeAdapter[Receipt](Receipt)
_LONGEST, _CONTEXT = 100, 300  # characters
_CHANCE = 4  # a shorter text may stand in several places, and mean something else in each


@dataclass(frozen=True)
class Place:
    value: str
    where: str  # for a person
    rule: str | dict[str, str]
    is_in_the_address: bool = False
    is_named_so: bool = False


def likely_references(reply: KeptReply, target: Target) -> list[Place]:
    conditions = reply.conditions(target)
    lines = [_DATE_OR_TIME.sub(" ", line) for line in _lines(conditions)]
    in_page = [word for line in lines for word in re.findall(_WORD, line)]
    in_address = [word for address in _addresses(conditions) for word in re.findall(r"[^/?&=]+", unquote(address))]
    own = {word for value in conditions.baseline.values for word in re.findall(_WORD, value)}
    words = [
        word
        for word in dict.fromkeys(in_page + in_address)
        if len(word) <= _LONGEST and re.search(r"\d", word) and re.fullmatch(_WORD, word)
    ]
    found = []
    for word in [word for word in words if not re.fullmatch(r"\d+\.\d\d?", word)][:40]:  # less amounts and sizes
        places = _places(word, reply, target)
        if word in own:  # a short number may be both a value and the reference
            places = [
                place for place in places if len(word) < _CHANCE and (place.is_named_so or place.is_in_the_address)
            ]
        found += places[:1] if len(word) >= _CHANCE else places

    def likelihood(place: Place) -> tuple[int, bool]:
        return place.is_named_so + place.is_in_the_address + (len(place.value) >= _CHANCE), place.value in in_page

    return sorted(found, key=likelihood, reverse=True)[:MOST_REFERENCES]


def place_of(value: str, reply: KeptReply, target: Target) -> Place:
    """Of a reference that a person gave. Raises UserError."""
    places, shown = _places(value := " ".join(value.split()), reply, target), printable(value)
    if not places:
        raise UserError(f'No rule can find "{shown}" in the reply. Copy the reference alone, as the site spells it.')
    if len(value) < _CHANCE and len(places) > 1 and not places[0].is_in_the_address:
        where = "; ".join(printable(place.where) for place in places)
        raise UserError(f'The reply has "{shown}" in several places ({where}). Give it with the word before it.')
    return places[0]


def _places(value: str, reply: KeptReply, target: Target) -> list[Place]:
    """Only those whose rule reads exactly this value."""
    conditions = reply.conditions(target)
    candidates = [*_in_the_address(value, conditions), *_in_json(value, conditions), *_in_the_text(value, conditions)]
    candidates.insert(len(candidates) if len(value) < _CHANCE else 0, _as_an_element(value, conditions))
    distinct = {repr(place.rule): place for place in candidates if place}.values()
    return [place for place in distinct if value and reply.receipt(_RECEIPT.validate_python(place.rule)) == value]


def _lines(conditions: Conditions) -> list[str]:
    data = conditions.evidence.reply.json if conditions.evidence else None
    return [str(value) for _, value in json_leaves(data)] if data else [line for line, _ in new_lines(conditions)]


def _addresses(conditions: Conditions) -> list[str]:
    answer = conditions.answer
    addresses = [str(url).removeprefix(url.origin) for url in reversed(answer.redirects)]
    return [*addresses, re.sub("^https?://[^/]*", "", answer.own.headers.get("Location", ""))]


def _as_an_element(value: str, conditions: Conditions) -> Place | None:
    content = conditions.answer.content
    for node in content.document.select("[id], [class]") if content and content.is_a_web_page else ():
        given = attributes_of(node)
        classes = (f".{name}" for name in given.get("class", "").split() if _NAMES_A_REFERENCE.search(name))
        names = [name for name in (f"#{given.get('id', '')}", *classes) if _PLAIN_NAME.fullmatch(name[1:])]
        if names and " ".join(node.text().split()) == value:
            return Place(value, "on the page", names[0], is_named_so=bool(_NAMES_A_REFERENCE.search(names[0][1:])))
    return None


def _in_the_address(value: str, conditions: Conditions) -> Iterator[Place | None]:
    for address in _addresses(conditions):
        path, _, query = address.partition("?")
        before = ""
        for segment in path.split("/")[1:]:
            numbered = re.fullmatch(r"([a-z]{3,}[-_]?)(\d+)", segment)
            where = f"in the address {path}"
            if unquote(segment) == value:
                shape = rf"({_literal(numbered[1])}\d+)\b" if numbered and not before else "([^/?]+)"
                yield Place(value, where, {"url": f"{before or '//[^/]+' * (not numbered)}/{shape}"}, True)
            elif numbered and numbered[2] == value:
                yield Place(value, where, {"url": rf"{before}/{_literal(numbered[1])}(\d+)\b"}, True)
            before += "/" + (_literal(segment) if is_general(segment, conditions) else "[^/]+")
        for name, _, text in (pair.partition("=") for pair in query.split("&")):
            if unquote(text) == value:
                rule = {"url": f"[?&]{_literal(name)}=([^&]+)"}
                yield Place(value, f"in the address, as {name}", rule, True, bool(_NAMES_A_REFERENCE.search(name)))


def _in_json(value: str, conditions: Conditions) -> Iterator[Place]:
    for path, leaf in json_leaves(conditions.evidence.reply.json if conditions.evidence else None):
        if str(leaf) == value:
            key = path.rpartition(".")[2]
            rule = {"pattern": rf'"{_literal(key)}"\s*:\s*"?([^",}}\s]+)'}
            yield Place(value, f"in the JSON, as {path}", rule, is_named_so=bool(_NAMES_A_REFERENCE.search(key)))


def _in_the_text(value: str, conditions: Conditions) -> Iterator[Place]:
    """By the words before it, which may end the line above. Else by those after it, or by its own shape."""
    content = conditions.answer.content
    shown, new = [line.text for line in content.lines] if content else [], set(_lines(conditions))
    *words, last = value.split(" ")
    shape = "".join(f"{_shape_of(word)} " for word in words)
    shape += _WORD_WITH_A_DIGIT if re.search(r"\d", last) else _WORD
    for above, line in zip(["", *shown], shown, strict=False):
        for found in re.finditer(rf"(?<![\w/.-]){re.escape(value)}(?![-/.]?\w)", line) if line in new else ():
            start, end = (line[: found.start()] or f"{above} ")[-_CONTEXT:], line[found.end() :][:_CONTEXT]
            before = "".join(re.findall(r"\S+\s*", without_varying_parts(start, conditions).rpartition("\0")[2])[-3:])
            after = "".join(re.findall(r"\s*\S+", without_varying_parts(end, conditions).partition("\0")[0])[:2])
            if any(map(str.isalpha, before)) or "#" in before:
                pattern = f"{_literal(before)}({shape})"
            elif any(map(str.isalpha, after)):
                pattern = f"({shape}){_literal(after)}"
            elif re.search(r"\d", value) and re.search(r"[^\W\d]", value):
                pattern = rf"\b({_shape_of(value)})\b"
            else:
                continue
            where = f'in "{start[-40:]}{value}{end[:20]}"'.replace('" ', '"', 1)
            yield Place(value, where, {"pattern": pattern}, is_named_so=bool(_NAMES_A_REFERENCE.search(before)))


def _shape_of(value: str) -> str:
    return r"\d+".join(map(_literal, re.split(r"\d+", value)))


def _literal(text: str) -> str:
    """Unlike re.escape, it leaves spaces and dashes readable."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)
