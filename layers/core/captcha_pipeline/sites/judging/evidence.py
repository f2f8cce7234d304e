"""What is new in a reply: neither on the blank page already, nor an echo of the job's own values."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice, product

from captcha_pipeline.sites.judging.echoes import OwnValues
from captcha_pipeline.sites.judging.old_words import CLAUSE_END, OldWords
from captcha_pipeline.sites.judging.outline import Rank
from captcha_pipeline.sites.judging.page_content import Element, Reading, single_spaced

MAX_CLOSE_LOOKS = 200  # places on changed lines that are compared closely; the others are taken for old
_REACH = 400  # characters on each side of a place
_MAX_SPREAD = 4  # lines


class Evidence:
    """`exact` is for a form's steps, where a changed number or attribute is the news. Elsewhere it is a clock."""

    def __init__(self, reply: Reading, blanks: Sequence[Reading], values: OwnValues) -> None:
        self.reply = reply
        self._blanks = blanks
        self._values = values
        self._said: dict[tuple[str, bool], bool] = {}
        self._had: dict[tuple[str, bool], bool] = {}
        self._old_lines: dict[Rank, set[str]] = {}
        self._old_words: dict[tuple[Rank, bool], OldWords] = {}

    def says(self, phrase: str, *, exact: bool = False) -> bool:
        if (phrase, exact) not in self._said:
            self._said[phrase, exact] = self._says(single_spaced(phrase), exact)
        return self._said[phrase, exact]

    def has(self, selector: str, *, exact: bool = False) -> bool:
        """Raises Permanent for a page of too many elements."""
        if (selector, exact) not in self._had:
            self._had[selector, exact] = next(self.new_elements(selector, exact=exact), None) is not None
        return self._had[selector, exact]

    def new_elements(self, selector: str, *, exact: bool = False) -> Iterator[Element]:
        found = self.reply.select(selector)
        if not found or any(echo.may_have(selector) for echo in self._echoed_markup):
            return
        before = {element for blank in self._blanks for element in blank.select(selector)}
        shown = {element for element in before if not element.is_hidden}
        changed = (element for element in found if element not in before)
        old_words: dict[bool, OldWords] = {}
        for element in islice(changed, MAX_CLOSE_LOOKS):
            rivals = before if element.is_hidden else shown
            if element.is_hidden not in old_words:
                texts = {rival.text for rival in rivals}
                old_words[element.is_hidden] = OldWords(texts, self._values, keep_digits=exact or not any(texts))
            is_another_tag = exact and all(rival.attributes != element.attributes for rival in rivals)
            if not rivals or is_another_tag or not old_words[element.is_hidden].make_up(element.text):
                yield element

    @cached_property
    def changed_lines(self) -> list[tuple[str, Rank]]:
        """Echoes included."""
        return [line for line in self.reply.lines if line[0] not in self._lines_shown_as(line[1])]

    def new_refresh(self) -> str | None:
        """One that the blank page has too is the session's timer, and says nothing of the post."""
        for content in self.reply.outline.refreshes:
            if not any(content in page.outline.refreshes for page in (*self._blanks, *self._echoed_markup)):
                return content
        return None

    def _says(self, phrase: str, exact: bool) -> bool:
        if phrase not in self.reply.words:
            return (
                self.reply.has_in_markup(phrase)
                and not (self._values.hold(phrase) or self._values.appear_in(phrase))
                and not any(blank.says(phrase) for blank in self._blanks)
            )
        keep_digits = exact or any(map(str.isdigit, phrase))
        places = self._places(phrase)
        was_there = False
        if any(blank.may_say(phrase) for blank in self._blanks):
            was_there = any(phrase in blank.words for blank in self._blanks)
            places = (place for place in places if self._has_a_changed_line(place[1]))
        closely = islice(places, MAX_CLOSE_LOOKS)
        return any(self._is_new(phrase, start, lines, was_there, keep_digits) for start, lines in closely)

    def _places(self, phrase: str) -> Iterator[tuple[int, range]]:
        """Where it starts in the reply's words, and the lines that it covers."""
        starts = self._line_starts
        for match in re.finditer(re.escape(phrase), self.reply.words):
            yield match.start(), range(bisect_right(starts, match.start()) - 1, bisect_right(starts, match.end() - 1))

    def _has_a_changed_line(self, numbers: range) -> bool:
        lines = self.reply.lines[numbers.start : numbers.stop]
        return any(line not in self._lines_shown_as(rank) for line, rank in lines)

    def _is_new(self, phrase: str, start: int, lines: range, was_there: bool, keep_digits: bool) -> bool:
        words, end = self.reply.words, start + len(phrase)
        first, last = self._line_starts[lines.start], self._line_starts[lines.stop] - 1
        left, right = words[max(first, start - _REACH) : start], words[end : min(last, end + _REACH)]
        echo = self._values.share_of(phrase, words[max(0, start - _REACH) : start], words[end : end + _REACH], right)
        if echo == 1:
            return False
        if not (was_there or echo or len(lines) > 1):
            return True
        rank = min(self.reply.lines[number][1] for number in lines)
        old = self._words_shown_as(rank, keep_digits)
        runs = map(single_spaced, self.reply.runs(lines.start))
        holders = [run for run in runs if phrase in run]  # their neighbours may have changed
        if all(map(old.make_up, holders or [self.reply.lines[number][0] for number in lines])):
            return False
        before = "" if CLAUSE_END.match(phrase[0]) else CLAUSE_END.split(left)[-1]
        after = "" if CLAUSE_END.match(phrase[-1]) else CLAUSE_END.split(right)[0]
        return not (old.make_up(before + phrase + after) or any(map(old.make_up, self._passages_around(lines))))

    def _passages_around(self, lines: range) -> Iterator[str]:
        """These lines, and then with their neighbours: the echo of a value of several lines splits an old line."""
        starts = self._line_starts
        spread = range(min(self._values.most_lines, _MAX_SPREAD))
        for back, on in product(spread, spread):
            if back <= lines.start and lines.stop + on < len(starts):
                yield self.reply.words[starts[lines.start - back] : starts[lines.stop + on]]

    def _lines_shown_as(self, rank: Rank) -> set[str]:
        """The blank pages' lines that were at least as plain to see."""
        if rank not in self._old_lines:
            self._old_lines[rank] = {line for blank in self._blanks for line, its in blank.lines if its >= rank}
        return self._old_lines[rank]

    def _words_shown_as(self, rank: Rank, keep_digits: bool) -> OldWords:
        if (rank, keep_digits) not in self._old_words:
            lines = ((blank, at) for blank in self._blanks for at, (_, its) in enumerate(blank.lines) if its >= rank)
            runs = {run for blank, at in lines for run in blank.runs(at)}
            self._old_words[rank, keep_digits] = OldWords(self._lines_shown_as(rank) | runs, self._values, keep_digits)
        return self._old_words[rank, keep_digits]

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line, _ in self.reply.lines), initial=0))

    @cached_property
    def _echoed_markup(self) -> list[Reading]:
        return [Reading(value) for value in self._values.given if "<" in value and value in self.reply.source]
