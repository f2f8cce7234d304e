"""Recognises the blank page's words in a reply, though regrouped, with other numbers, or around the job's values."""

import re
from collections.abc import Iterable

from captcha_pipeline.target.judging.echoes import OwnValues

CLAUSE_END = re.compile(r"""[.!?:;|()\[\]{}"\u00b7\u2013\u2014\u3002\uff01\uff1f]""")
_SHORTEST_PIECE = 3  # characters; from an index of letters, anything could be pieced together
_LONGEST_PIECED = 400


class OldWords:
    """The job's values are removed from both sides, so it does not matter where a site puts them."""

    def __init__(self, texts: Iterable[str], values: OwnValues, keep_digits: bool) -> None:
        self._values, self._keep_digits = values, keep_digits
        whole = "\0".join(texts)
        self._parts = set(self._reduced(whole + "\0" + CLAUSE_END.sub("\0", whole)).split("\0"))
        self._lengths = {len(part) for part in self._parts if _SHORTEST_PIECE <= len(part) <= _LONGEST_PIECED}
        self._known: dict[str, bool] = {}

    def make_up(self, text: str) -> bool:
        """Whether the text is nothing but whole old lines and clauses, and the job's values."""
        if text not in self._known:
            self._known[text] = self._can_be_pieced(self._reduced(text))
        return self._known[text]

    def _can_be_pieced(self, text: str) -> bool:
        if text in self._parts or len(text) > _LONGEST_PIECED:
            return text in self._parts
        ends = {0}
        for start in range(len(text)):
            if start in ends:
                ends.update(start + length for length in self._lengths if text[start : start + length] in self._parts)
        return len(text) in ends

    def _reduced(self, text: str) -> str:
        return self._values.removed_from(text, keep_digits=self._keep_digits)
