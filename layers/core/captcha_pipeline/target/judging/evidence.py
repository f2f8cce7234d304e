"""What is new in a reply: neither on the blank page already, nor an echo of the job's own values."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice

from captcha_pipeline.target.judging.echoes import OwnValues
from captcha_pipeline.target.judging.outline import Rank
from captcha_pipeline.target.judging.reading import Element, Reading, single_spaced

MAX_CLOSE_LOOKS = 200  # places on changed lines that are compared closely; the others are taken for old
_REACH = 400  # characters on each side of a place
_CLAUSE_END = re.compile(r"""[.!?:;|()\[\]{}"\u00b7\u2013\u2014\u3002\uff01\uff1f]""")


class Evidence:
    """`exact` is for a form's steps, where a changed number or attribute is the news. Elsewhere it is a clock."""

    def __init__(self, reply: Reading, blanks: Sequence[Reading], values: OwnValues) -> None:
        self.reply = reply
        self._blanks = blanks
        self._values = values
        self._old_lines: dict[Rank, set[str]] = {}
        self._old_words: dict[tuple[Rank, bool], _OldWords] = {}

    def says(self, phrase: str, *, exact: bool = False) -> bool:
        phrase = single_spaced(phrase)
        if phrase not in self.reply.words:
            return (
                self.reply.has_in_markup(phrase)
                and not self._values.hold(phrase)
                and not any(blank.says(phrase) for blank in self._blanks)
            )
        keep_digits = exact or any(map(str.isdigit, phrase))
        was_there = any(phrase in blank.words for blank in self._blanks)
        places = islice(self._places_on_changed_lines(phrase), MAX_CLOSE_LOOKS)
        return any(self._is_new(phrase, start, lines, was_there, keep_digits) for start, lines in places)

    def has(self, selector: str, *, exact: bool = False) -> bool:
        """Raises Permanent for a page of too many elements."""
        return next(self.new_elements(selector, exact=exact), None) is not None

    def new_elements(self, selector: str, *, exact: bool = False) -> Iterator[Element]:
        found = self.reply.select(selector)
        if not found or any(echo.may_have(selector) for echo in self._echoed_markup):
            return
        before = {element for blank in self._blanks for element in blank.select(selector)}
        shown = {element for element in before if not element.is_hidden}
        changed = (element for element in found if element not in before)
        old_words: dict[bool, _OldWords] = {}
        for element in islice(changed, MAX_CLOSE_LOOKS):
            rivals = before if element.is_hidden else shown
            if element.is_hidden not in old_words:
                texts = {rival.text for rival in rivals}
                old_words[element.is_hidden] = _OldWords(texts, self._values, keep_digits=exact or not any(texts))
            is_another_tag = exact and all(rival.attributes != element.attributes for rival in rivals)
            if not rivals or is_another_tag or not old_words[element.is_hidden].make_up(element.text):
                yield element

    def changed_lines(self) -> Iterator[tuple[str, Rank]]:
        """Echoes included."""
        return ((line, rank) for line, rank in self.reply.lines if line not in self._lines_shown_as(rank))

    def new_refresh(self) -> str | None:
        """One that the blank page has too is the session's timer, and says nothing of the post."""
        for content in self.reply.outline.refreshes:
            if not any(content in page.outline.refreshes for page in (*self._blanks, *self._echoed_markup)):
                return content
        return None

    def _places_on_changed_lines(self, phrase: str) -> Iterator[tuple[int, range]]:
        lines, starts = self.reply.lines, self._line_starts
        for match in re.finditer(re.escape(phrase), self.reply.words):
            covered = range(bisect_right(starts, match.start()) - 1, bisect_right(starts, match.end() - 1))
            if any(lines[number][0] not in self._lines_shown_as(lines[number][1]) for number in covered):
                yield match.start(), covered

    def _is_new(self, phrase: str, start: int, lines: range, was_there: bool, keep_digits: bool) -> bool:
        words, end = self.reply.words, start + len(phrase)
        first, last = self._line_starts[lines.start], self._line_starts[lines.stop] - 1
        left, right = words[max(first, start - _REACH) : start], words[end : min(last, end + _REACH)]
        echo = self._values.share_of(phrase, words[max(0, start - _REACH) : start], words[end : end + _REACH], right)
        if echo == 1:
            return False
        if not (was_there or echo):
            return True
        rank = min(self.reply.lines[number][1] for number in lines)
        if (rank, keep_digits) not in self._old_words:
            self._old_words[rank, keep_digits] = _OldWords(self._lines_shown_as(rank), self._values, keep_digits)
        old = self._old_words[rank, keep_digits]
        before = "" if _CLAUSE_END.match(phrase[0]) else _CLAUSE_END.split(left)[-1]
        after = "" if _CLAUSE_END.match(phrase[-1]) else _CLAUSE_END.split(right)[0]
        return not (old.make_up(before + phrase + after) or old.make_up(words[first:last]))

    def _lines_shown_as(self, rank: Rank) -> set[str]:
        """The blank pages' lines that were at least as plain to see."""
        if rank not in self._old_lines:
            self._old_lines[rank] = {line for blank in self._blanks for line, its in blank.lines if its >= rank}
        return self._old_lines[rank]

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line, _ in self.reply.lines), initial=0))

    @cached_property
    def _echoed_markup(self) -> list[Reading]:
        return [Reading(value) for value in self._values.given if "<" in value and value in self.reply.source]


class _OldWords:
    """The job's values are removed from both sides, so it does not matter where a site puts them."""

    def __init__(self, texts: Iterable[str], values: OwnValues, keep_digits: bool) -> None:
        self._values, self._keep_digits = values, keep_digits
        whole = "\0".join(texts)
        self._parts = set(self._reduced(whole + "\0" + _CLAUSE_END.sub("\0", whole)).split("\0"))
        self._lengths = {len(part) for part in self._parts} - {0}
        self._known: dict[str, bool] = {}

    def make_up(self, text: str) -> bool:
        """Whether the text is nothing but whole old lines and clauses, and the job's values."""
        if text not in self._known:
            self._known[text] = self._tile(self._reduced(text))
        return self._known[text]

    def _tile(self, text: str) -> bool:
        if text in self._parts or len(text) > _REACH:
            return text in self._parts
        ends = {0}
        for start in range(len(text)):
            if start in ends:
                ends.update(start + length for length in self._lengths if text[start : start + length] in self._parts)
        return len(text) in ends

    def _reduced(self, text: str) -> str:
        return self._values.removed_from(text, keep_digits=self._keep_digits)
