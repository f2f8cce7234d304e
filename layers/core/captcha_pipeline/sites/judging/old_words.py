"""Recognises the blank page's words in a reply, though regrouped, with other numbers, or around the job's values."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from captcha_pipeline.sites.judging.echoes import OwnValues, fold

CLAUSE_END = re.compile(r"""[.!?:;|()\[\]{}"\u00b7\u2013\u2014\u3002\uff01\uff1f]""")
_DIGITS = re.compile(r"\d+")
_SHORTEST_PIECE = 3  # characters; from an index of letters, anything could be pieced together
_LONGEST_PIECED = 400
_MAX_VARIANTS = 10


class OldWords:
    def __init__(self, texts: Iterable[str], values: OwnValues, keep_digits: bool) -> None:
        self._values, self._keep_digits = values, keep_digits
        self._folded = fold("\0".join({piece for text in texts for piece in (text, *CLAUSE_END.split(text))}))
        self._without_values = _Pieces(self._plain(values.removed_from(self._folded)))
        self._known: dict[str, bool] = {}

    def make_up(self, text: str) -> bool:
        """Whether the text is nothing but whole old lines and clauses, and the job's values.

        A value between two old pieces is one more piece. One inside a piece is removed: either all values
        from both sides, or, since they may overlap the old words, one at a time.
        """
        if text not in self._known:
            folded = fold(text)
            variants = [folded, *islice(self._values.each_removed_from(folded), _MAX_VARIANTS)]
            self._known[text] = self._without_values.form(self._plain(self._values.removed_from(folded))) or any(
                self._with_values.form(self._plain(variant)) for variant in variants
            )
        return self._known[text]

    @cached_property
    def _with_values(self) -> "_Pieces":
        return _Pieces(self._plain("\0".join([self._folded, *self._values.folded])))

    def _plain(self, text: str) -> str:
        return text if self._keep_digits else _DIGITS.sub("", text)


class _Pieces:
    def __init__(self, joined: str) -> None:
        self._pieces = {"", *joined.split("\0")}
        self._lengths = {len(piece) for piece in self._pieces if _SHORTEST_PIECE <= len(piece) <= _LONGEST_PIECED}

    def form(self, text: str) -> bool:
        if text in self._pieces or len(text) > _LONGEST_PIECED:
            return text in self._pieces
        ends = {0}
        for start in range(len(text)):
            if start in ends:
                ends.update(start + length for length in self._lengths if text[start : start + length] in self._pieces)
        return len(text) in ends
