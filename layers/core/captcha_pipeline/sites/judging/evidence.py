"""What is new in a reply: neither on the blank page already, nor an echo of the job's own values."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate, islice, product

from captcha_pipeline.sites.judging.echoes import OwnValues
from captcha_pipeline.sites.judging.old_words import CLAUSE_END, OldWords
from captcha_pipeline.sites.judging.page_content import Element, PageContent
from captcha_pipeline.sites.judging.page_text import Line, Rank
from captcha_pipeline.sites.judging.phrases import places, single_spaced, stands_alone
from captcha_pipeline.sites.redaction import hide_secrets

MAX_CLOSE_LOOKS = 200  # places on changed lines that are compared closely; the others are taken for old
_REACH = 400  # characters on each side of a place
_MAX_SPREAD = 4  # lines
_WORD = re.compile(r"[^\W_]+")


class Purpose(Enum):
    """A hidden note is evidence of nothing."""

    REFUSAL = auto()  # errors count in a hidden part of the form too, such as a dialog that a script opens again
    PROOF = auto()  # nothing hidden counts
    STEP = auto()  # as PROOF, and a changed number or attribute is news. Elsewhere it is a clock


class Evidence:
    def __init__(
        self, reply: PageContent, blanks: Sequence[PageContent], values: OwnValues, secrets: Sequence[str] = ()
    ) -> None:
        self.reply = reply
        self._blanks, self._values, self._secrets = blanks, values, secrets
        self._said: dict[tuple[str, Purpose], bool] = {}
        self._had: dict[tuple[str, Purpose], bool] = {}
        self._old_lines: dict[Rank, set[str]] = {}
        self._old_words: dict[tuple[Rank, bool], OldWords] = {}

    def says(self, phrase: str, purpose: Purpose = Purpose.REFUSAL) -> bool:
        if (phrase, purpose) not in self._said:
            self._said[phrase, purpose] = self._says(single_spaced(phrase), purpose)
        return self._said[phrase, purpose]

    def has(self, selector: str, purpose: Purpose = Purpose.REFUSAL) -> bool:
        if (selector, purpose) not in self._had:
            self._had[selector, purpose] = next(self.new_elements(selector, purpose), None) is not None
        return self._had[selector, purpose]

    def new_elements(self, selector: str, purpose: Purpose = Purpose.REFUSAL) -> Iterator[Element]:
        found = [element for element in self.reply.select(selector) if not _is_out_of_sight(element, purpose)]
        if not found or any(echo.has(selector) for echo in self._echoed_markup):
            return
        rivals = {old for blank in self._blanks for old in blank.select(selector) if not old.is_in_a_hidden_note}
        exact, texts = purpose is Purpose.STEP, {rival.text for rival in rivals}
        old_words = OldWords(texts, self._values, keep_digits=exact or not any(texts))
        for element in islice((element for element in found if element not in rivals), MAX_CLOSE_LOOKS):
            is_another_tag = exact and all(rival.attributes != element.attributes for rival in rivals)
            if not rivals or is_another_tag or not old_words.make_up(element.text):
                yield element

    @cached_property
    def changed_lines(self) -> list[tuple[str, Rank]]:
        """Echoes included, and secrets hidden."""
        changed = [line for line in self.reply.lines if self._is_changed(line)]
        texts = hide_secrets("\n".join(line.text for line in changed), self._secrets).split("\n")
        return [(text, line.rank) for text, line in zip(texts, changed, strict=False)]

    def new_refresh(self) -> str | None:
        """One that the blank page has too is the session's timer, and says nothing of the post."""
        for content in self.reply.refreshes:
            if not any(content in page.refreshes for page in (*self._blanks, *self._echoed_markup)):
                return content
        return None

    def _says(self, phrase: str, purpose: Purpose) -> bool:
        if self._is_plainly_new(phrase):
            return True
        if not (self.reply.may_say(phrase) and phrase in self.reply.words):
            return (
                self.reply.has_in_markup(phrase, shown_only=True)
                and not (self._values.hold(phrase) or self._values.appear_in(phrase))
                and not any(blank.says(phrase) for blank in self._blanks)
            )
        keep_digits = purpose is Purpose.STEP or any(map(str.isdigit, phrase))
        found = self._places(phrase, purpose)
        was_there = False
        if any(blank.may_say(phrase) for blank in self._blanks):
            was_there = any(phrase in blank.words for blank in self._blanks)
            found = (place for place in found if any(self._is_changed(self.reply.lines[at]) for at in place[1]))
        closely = islice(found, MAX_CLOSE_LOOKS)
        return any(self._is_new(phrase, start, lines, was_there, keep_digits) for start, lines in closely)

    def _is_plainly_new(self, phrase: str) -> bool:
        """A quick test for the usual case, in which neither the blank page nor the job has such words."""
        word = max(_WORD.findall(phrase), key=len, default="")
        if not (word and self.reply.is_html and word in self.reply.source) or self._values.hold(word):
            return False
        if any(blank.may_say(word) for blank in self._blanks):
            return False
        lines = self.reply.text.shown_lines_with(word)
        return any(
            stands_alone(line.text, start, _shown_before(lines, number))
            for number, line in enumerate(lines)
            if not line.text[0].islower()  # else its sentence may have begun outside these lines
            for start in places(phrase, line.text)
        )

    def _places(self, phrase: str, purpose: Purpose) -> Iterator[tuple[int, range]]:
        """Where a person would read it: its start in the reply's words, and the lines that it covers."""
        starts, lines = self._line_starts, self.reply.lines
        for start in places(phrase, self.reply.words):
            covered = range(bisect_right(starts, start) - 1, bisect_right(starts, start + len(phrase) - 1))
            is_in_sight = not any(_is_out_of_sight(lines[number], purpose) for number in covered)
            first = covered.start
            if is_in_sight and stands_alone(lines[first].text, start - starts[first], _shown_before(lines, first)):
                yield start, covered

    def _is_changed(self, line: Line) -> bool:
        return line.text not in self._lines_shown_as(line.rank)

    def _is_new(self, phrase: str, start: int, lines: range, was_there: bool, keep_digits: bool) -> bool:
        words, end = self.reply.words, start + len(phrase)
        first, last = self._line_starts[lines.start], self._line_starts[lines.stop] - 1
        left, right = words[max(first, start - _REACH) : start], words[end : min(last, end + _REACH)]
        echo = self._values.share_of(phrase, words[max(0, start - _REACH) : start], words[end : end + _REACH], right)
        if echo == 1:
            return False
        if not (was_there or echo or len(lines) > 1):
            return True
        rank = min(self.reply.lines[number].rank for number in lines)
        old = self._words_shown_as(rank, keep_digits)
        runs = map(single_spaced, self.reply.lines[lines.start].runs)
        holders = [run for run in runs if phrase in run]  # their neighbours may have changed
        if all(map(old.make_up, holders or [self.reply.lines[number].text for number in lines])):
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
            self._old_lines[rank] = {line.text for blank in self._blanks for line in blank.lines if line.rank >= rank}
        return self._old_lines[rank]

    def _words_shown_as(self, rank: Rank, keep_digits: bool) -> OldWords:
        if (rank, keep_digits) not in self._old_words:
            runs = {run for blank in self._blanks for line in blank.lines if line.rank >= rank for run in line.runs}
            self._old_words[rank, keep_digits] = OldWords(self._lines_shown_as(rank) | runs, self._values, keep_digits)
        return self._old_words[rank, keep_digits]

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line.text) + 1 for line in self.reply.lines), initial=0))

    @cached_property
    def _echoed_markup(self) -> list[PageContent]:
        echoed = (value for value in self._values.given if "<" in value and value in self.reply.source)
        return list(map(PageContent.of_text, echoed))


def _shown_before(lines: Sequence[Line], number: int) -> str:
    return " ".join(line.text for line in lines[max(0, number - _MAX_SPREAD) : number] if not line.is_hidden)


def _is_out_of_sight(part: Line | Element, purpose: Purpose) -> bool:
    return part.is_in_a_hidden_note if purpose is Purpose.REFUSAL else part.is_hidden
