"""Decides where each element ends, by those of the standard's tree rules that bear on forms and selectors.

It builds no tree and never searches the open elements, so depth costs no time.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from sys import intern
from typing import Protocol

from captcha_pipeline.sites.html.markup import Tag, tokens


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VOID = _names("area base br col embed frame hr img input keygen link meta param source track wbr")
_BLOCKS = _names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure footer form "
    "h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p pre search section summary table ul"
)
_TABLE_FRAME = _names("table tbody tfoot thead tr")
_TABLE_PARTS = _TABLE_FRAME | _names("caption colgroup td th")
_WALLS = _names("applet caption marquee object select table td th")  # an end tag inside one ends nothing outside it
STRUCTURAL = _BLOCKS | _TABLE_PARTS | _WALLS | _names("body button head html")  # and an inline one's ends none of these
_ENDED_BY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_BLOCKS, ("p",)),
    "a": ("a",),
    "body": ("head",),
    "button": ("button",),
    "input": ("select",),
    "option": ("option",),
    "optgroup": ("option", "optgroup"),
    "hr": ("p", "option", "optgroup"),
}
_ROW_PARENTS = {"tr": _TABLE_FRAME - {"tr"}, "td": _TABLE_FRAME, "th": _TABLE_FRAME}
_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_LIST_ITEMS = {"li": ("li",), "dd": ("dd", "dt"), "dt": ("dd", "dt")}


class Listener(Protocol):
    def start(self, tag: Tag, unended_form: int | None) -> None:
        """`unended_form` is the position of the form whose end tag is still to come, though a parent's may have."""

    def end(self, name: str) -> None: ...

    def text(self, source: str) -> None: ...


def walk(html: str, listener: Listener) -> None:
    """Reports the page's elements in order, each with exactly one end."""
    elements = _OpenElements(listener)
    templates = 0
    for token in tokens(html):
        if isinstance(token, str):
            if not templates:
                listener.text(token)
        elif token.name == "template":
            templates = max(0, templates + (-1 if token.is_end else 1))
        elif templates:
            continue
        elif token.is_end:
            elements.end_tag(token.name)
        else:
            elements.start_tag(token)
    elements.close_to(0)


class _OpenElements:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._stack: list[str] = []
        self._depths: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._walls = array("i", [-1])
        self._structural = array("i", [-1])
        self._form: int | None = None
        self._ended_forms: set[int] = set()  # depths of forms that stay open only for an unclosed child

    def start_tag(self, tag: Tag) -> None:
        name = tag.name
        if (name == "form" and self._form is not None) or (name in ("html", "body") and name in self._depths):
            return
        if name == "select" and self._close("select"):
            return
        if name in _TABLE_PARTS and name != "table":
            if "table" not in self._depths:
                return
            self.close_to(self._innermost(_ROW_PARENTS.get(name, ("table",))) + 1)
        elif name == "table" and "table" in self._depths and self._walls[-1] == self._innermost(("table",)):
            self._close("table")  # it is in no cell of the open table
        elif name in _HEADINGS and self._top in _HEADINGS:
            self.close_to(len(self._stack) - 1)
        for other in _ENDED_BY.get(name, ()):
            self._close(other)
        if name in _LIST_ITEMS and self._structural[-1] >= 0 and self._stack[self._structural[-1]] in _LIST_ITEMS[name]:
            self.close_to(self._structural[-1])
        if name in ("tr", "td", "th") and self._top == "table":
            self._open(Tag("tbody"))
        if name in ("td", "th") and self._top in ("tbody", "tfoot", "thead"):
            self._open(Tag("tr"))
        if name == "form":
            self._form = tag.position
        if self._is_empty(tag):
            self._listener.start(tag, self._form)
            self._listener.end(name)
        else:
            self._open(tag)

    def end_tag(self, name: str) -> None:
        if name == "form":
            if self._form is not None and (depth := self._reachable("form")) is not None:
                self._ended_forms.add(depth)
                while self._top in ("p", "li", "dd", "dt") and len(self._stack) > depth:
                    self.close_to(len(self._stack) - 1)
                self.close_to(len(self._stack))
            self._form = None
        elif name in _HEADINGS and (heading := self._innermost(_HEADINGS)) >= 0:
            self._close(self._stack[heading])
        elif name not in ("html", "body"):
            self._close(name)

    def close_to(self, depth: int) -> None:
        stack = self._stack
        while len(stack) > depth or len(stack) - 1 in self._ended_forms:
            name = stack.pop()
            self._ended_forms.discard(len(stack))
            self._depths[name].pop()
            if not self._depths[name]:
                del self._depths[name]
            if name in STRUCTURAL:
                self._structural.pop()
                if name in _WALLS:
                    self._walls.pop()
            self._listener.end(name)

    @property
    def _top(self) -> str | None:
        return self._stack[-1] if self._stack else None

    def _is_empty(self, tag: Tag) -> bool:
        if tag.name == "form":
            return self._top in _TABLE_FRAME
        if tag.source.endswith("/") and tag.name not in STRUCTURAL and (tag.name == "svg" or "svg" in self._depths):
            return True
        return tag.name in _VOID or tag.content is not None

    def _open(self, tag: Tag) -> None:
        depth = len(self._stack)
        self._stack.append(intern(tag.name))
        self._depths[tag.name].append(depth)
        if tag.name in STRUCTURAL:
            self._structural.append(depth)
            if tag.name in _WALLS:
                self._walls.append(depth)
        self._listener.start(tag, self._form)

    def _close(self, name: str) -> bool:
        depth = self._reachable(name)
        if depth is not None:
            self.close_to(depth)
        return depth is not None

    def _innermost(self, names: Iterable[str]) -> int:
        return max((self._depths[name][-1] for name in names if name in self._depths), default=-1)

    def _reachable(self, name: str) -> int | None:
        """The depth of the innermost open element of this name, if an end tag would end it from here."""
        if name not in self._depths:
            return None
        depth = self._depths[name][-1]
        if name in _TABLE_PARTS:
            floor = self._depths["table"][-1]
        else:
            floor = self._walls[-1] if name in STRUCTURAL else self._structural[-1]
        return depth if depth >= floor else None
