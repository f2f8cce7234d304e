"""One pass over a page that keeps its words, line by line, and where each element lies in them."""

import re
from array import array
from bisect import bisect_left
from collections import Counter
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, islice
from sys import intern

from captcha_pipeline.sites.html.markup import Tag, resolve_references, tokens
from captcha_pipeline.sites.html.nesting import STRUCTURAL, walk

MAX_DEPTH = 128  # deeper elements become siblings, since a selector may climb from each element to the top
_BREAK = "\0"  # the tokenizer lets none through
_BREAKING = STRUCTURAL | {"br", "title", "option", "noscript"}
_HEADINGS = ("h1", "h2", "h3", "title")
_CONTROLS = ("input", "select", "textarea")
_NEVER_RANKED = frozenset({*_CONTROLS, "html", "body", "main"})
_SPECIAL = frozenset({*_CONTROLS, "base", "meta", "noscript", "title", "xmp"})
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "invisible"})
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_ALERT_WORDS = (
    "error|invalid|not-valid|danger|warning|alert|notice|flash|message|success|feedback|response|help-block|text-red"
)
_ALERT = re.compile(_ALERT_WORDS, re.IGNORECASE)
_WORTH_PARSING = re.compile(f"hid|none|invisible|status|aria-live|{_ALERT_WORDS}")
_MARKED_INVALID = re.compile(r"""\bis-invalid|aria-invalid=["']?true""")
_MOST_NOTES = 20
_NOTE_WITHIN = 1000  # elements, since a select's options lie between


class Rank(IntEnum):
    """How plainly a page shows a line. Words that a reply shows more plainly than the blank page did are new."""

    HIDDEN = 0
    PLAIN = 1
    HEADING = 2
    ALERT = 3


class Outline:
    """Elements are numbered in document order and kept in columns, since a 10 MB page may have two million."""

    def __init__(self, html: str) -> None:
        self.names: list[str] = []
        self.sources: list[str] = []
        self.parents = array("i")
        self.refreshes: list[str] = []
        self.base: str | None = None
        self.has_password_box = False
        self._pieces: list[str] = []
        self._starts, self._ends, self._breaks = array("i"), array("i"), array("i")  # places among the pieces
        self._open = [-1]
        self._marked: dict[int, Rank] = {}
        self._ranks_by_source: dict[str, Rank | None] = {}  # a long page repeats most of its tags
        self._last_control = -1
        self._edges = {rank: Counter[int]() for rank in (Rank.HIDDEN, Rank.ALERT, Rank.HEADING)}
        self._textareas: dict[int, str] = {}
        walk(html, self)
        self._ranks = self._rank_lines()

    def lines(self) -> list[tuple[str, Rank]]:
        return [(self._all_lines[line].strip(), self._ranks[line]) for line in self._filled_lines]

    def runs(self, number: int) -> list[str]:
        """The texts between one tag and the next on that one of `lines`, spaced as on the page."""
        line = self._filled_lines[number]
        start = self._breaks[line - 1] + 1 if line else 0
        return self._pieces[start : self._breaks[line] if line < len(self._breaks) else None]

    @cached_property
    def _all_lines(self) -> list[str]:
        return " ".join("".join(self._pieces).split()).split(_BREAK)

    @cached_property
    def _filled_lines(self) -> list[int]:
        return [number for number, line in enumerate(self._all_lines) if line not in ("", " ")]

    def text_of(self, element: int) -> str:
        text = self._textareas.get(element) or "".join(self._pieces[self._starts[element] : self._ends[element]])
        return " ".join(text.replace(_BREAK, " ").split())

    def is_hidden(self, element: int) -> bool:
        return self._ranks[self._line_at(self._starts[element])] is Rank.HIDDEN

    def notes_on_invalid_controls(self) -> list[str]:
        """Bootstrap and its like keep a note after each control, which their styles show once it is marked."""
        tags = enumerate(zip(self.names, self.sources, strict=True))
        marked = (element for element, (name, source) in tags if name in _CONTROLS and _MARKED_INVALID.search(source))
        return [note for control in islice(marked, _MOST_NOTES) if (note := self._note_after(control))]

    def _note_after(self, control: int) -> str:
        parent = self.parents[control]
        for element in range(control + 1, min(control + _NOTE_WITHIN, len(self.names))):
            if self.parents[element] < parent or self.names[element] in _CONTROLS:
                break
            if self.parents[element] == parent and self._ranks_by_source[self.sources[element]] is Rank.ALERT:
                return self.text_of(element)
        return ""

    def start(self, tag: Tag, unended_form: int | None) -> None:
        element, name, source, path = len(self.names), tag.name, tag.source, self._open
        self.names.append(intern(name))
        self.sources.append(source)
        self.parents.append(path[-1 if len(path) <= MAX_DEPTH else MAX_DEPTH - 1])
        path.append(element)
        if source not in (known := self._ranks_by_source):
            known[source] = _rank_by_attributes(tag) if _WORTH_PARSING.search(source.lower()) else None
        rank = None if name in _NEVER_RANKED else known[source]
        if rank is not None or name in _HEADINGS:
            self._marked[element] = Rank.HEADING if rank is None else rank
        if name in _BREAKING or rank is not None:
            self._break()
        self._starts.append(len(self._pieces))
        self._ends.append(0)
        if name in _SPECIAL:
            self._read_special(element, tag)

    def end(self, name: str) -> None:
        element = self._open.pop()
        self._ends[element] = len(self._pieces)
        rank = self._marked.pop(element, None)
        if name in _BREAKING or rank is not None:
            self._break()
        # What holds controls is a part of the form, such as a dialog or a group with an error, and not a note.
        if rank is not None and self._last_control <= element:
            self._edges[rank][self._line_at(self._starts[element])] += 1
            self._edges[rank][len(self._breaks)] -= 1

    def text(self, source: str) -> None:
        self._pieces.append(resolve_references(source) if "&" in source else source)

    def _break(self) -> None:
        self._breaks.append(len(self._pieces))
        self._pieces.append(_BREAK)

    def _line_at(self, piece: int) -> int:
        return bisect_left(self._breaks, piece)

    def _read_special(self, element: int, tag: Tag) -> None:
        if tag.name in _CONTROLS:
            source = tag.source.lower()
            kind = tag.attributes().get("type", "").lower() if "password" in source or "hidden" in source else ""
            self.has_password_box |= kind == "password"
            if kind != "hidden":
                self._last_control = element
            if tag.content:
                self._textareas[element] = resolve_references(tag.content)
        elif tag.name == "base":
            self.base = tag.attributes().get("href") if self.base is None else self.base
        elif tag.name == "meta":
            attributes = tag.attributes()
            if attributes.get("http-equiv", "").strip().lower() == "refresh":
                self.refreshes.append(attributes.get("content", ""))
        elif tag.name == "noscript":
            self._read_noscript(element, tag.content or "")
        else:
            self.text(tag.content or "")

    def _read_noscript(self, element: int, content: str) -> None:
        for token in tokens(content):
            if isinstance(token, str):
                self.text(token)
            elif token.name == "meta":
                self._read_special(element, token)
            elif token.name in _BREAKING:
                self._break()

    def _rank_lines(self) -> list[Rank]:
        count = len(self._breaks) + 1
        ranks = [Rank.PLAIN] * count
        for rank in (Rank.HEADING, Rank.ALERT, Rank.HIDDEN):
            if edges := self._edges[rank]:
                depths = accumulate(edges.get(line, 0) for line in range(count))
                ranks = [rank if depth else before for depth, before in zip(depths, ranks, strict=True)]
        return ranks


def _rank_by_attributes(tag: Tag) -> Rank | None:
    attributes = tag.attributes()
    classes = attributes.get("class", "")
    if (
        "hidden" in attributes
        or _HIDING_STYLE.search(attributes.get("style", ""))
        or not _HIDING_CLASSES.isdisjoint(classes.split())
    ):
        return Rank.HIDDEN
    announces = attributes.get("role") in ("alert", "status") or "aria-live" in attributes
    return Rank.ALERT if announces or _ALERT.search(f"{classes} {attributes.get('id', '')}") else None
