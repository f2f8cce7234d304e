"""Knows the job's own values when a site repeats them, though escaped, wrapped, cut short or in another case."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from string import punctuation
from urllib.parse import quote

from captcha_pipeline.sites.judging.phrases import places

_NO_PUNCTUATION = dict.fromkeys([*map(ord, punctuation), 0xAB, 0xBB, *range(0x2000, 0x2070), *range(0x3000, 0x3004)])
_TAG = re.compile(r"<[^<>]*>")
_ELLIPSIS = re.compile(r"\.\.\.|\u2026")
# How much of a value must stand before or after the words, in folded characters, for them to be that value's.
_BEFORE, _AFTER = 8, 24
_MAX_PLACES = 100  # in one value


def fold(text: str) -> str:
    """Without case, spaces and punctuation, which sites change when they show a value."""
    return "".join(text.casefold().split()).translate(_NO_PUNCTUATION)


class OwnValues:
    def __init__(self, values: Iterable[str]) -> None:
        self.given = set(values)
        self.most_lines = 1 + max((value.count("\n") for value in self.given), default=0)

    @cached_property
    def folded(self) -> list[str]:
        """The longest first, so that removing a short one does not break a longer one up."""
        spellings = {fold(spelling.replace("\0", "")) for value in self.given for spelling in _spellings(value)}
        return sorted(filter(None, spellings), key=lambda value: (-len(value), value))

    def hold(self, phrase: str) -> bool:
        if folded := fold(phrase):
            return any(folded in value for value in self.folded)
        return any(phrase in value for value in self.given)

    def appear_in(self, text: str) -> bool:
        """Very short ones are in any text by chance."""
        folded = fold(text)
        return any(value in folded if len(value) > 2 else value == folded for value in self.folded)

    def removed_from(self, folded_text: str) -> str:
        for value in self.folded:
            folded_text = folded_text.replace(value, "")
        return folded_text

    def each_removed_from(self, folded_text: str) -> Iterator[str]:
        for value in self.folded:
            for start in places(value, folded_text):
                yield folded_text[:start] + folded_text[start + len(value) :]

    def share_of(self, phrase: str, before: str, after: str, rest_of_line: str) -> float:
        """How much of a phrase, standing between these texts, is values of the job's: from 0 to 1."""
        folded = fold(phrase)
        if not folded:
            return float(self.hold(phrase))
        if self._begin_a_value_cut_short(folded, rest_of_line):
            return 1
        reach = len(folded) + _AFTER
        left = fold(before)[-reach:]
        window = left + folded + fold(after)[:reach]
        covered: set[int] = set()
        for value in self.folded:
            for fragment in _fragments(value, folded):
                for start in places(fragment, window):
                    covered.update(range(start, start + len(fragment)))
        return len(covered.intersection(range(len(left), len(left) + len(folded)))) / len(folded)

    def _begin_a_value_cut_short(self, folded: str, rest_of_line: str) -> bool:
        rest, *beyond = _ELLIPSIS.split(rest_of_line, maxsplit=1)
        return bool(beyond or fold(rest)) and any(value.startswith(folded + fold(rest)) for value in self.folded)


def _spellings(value: str) -> set[str]:
    escaped = (
        html.escape(value),
        json.dumps(value),
        json.dumps(value, ensure_ascii=False),
        quote(value, errors="replace"),
    )
    return {value, _TAG.sub("", value), html.unescape(value), *escaped}


def _fragments(value: str, phrase: str) -> set[str]:
    """The parts of a value that tell it from the site's own use of the phrase."""
    reach = len(phrase) + _AFTER
    fragments = {value[:reach], value[-reach:]}
    for start in islice(places(phrase, value), _MAX_PLACES):
        end = start + len(phrase)
        if start:
            fragments.add(value[max(0, start - _BEFORE) : end])
        if len(value) - end >= _BEFORE:
            fragments.add(value[start : end + _AFTER])
    return fragments
