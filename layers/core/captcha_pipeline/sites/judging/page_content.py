"""What one page or reply says: its words, its elements and its JSON."""

import html
import json
import re
from functools import cached_property
from typing import Any, NamedTuple, Self

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.sites.html.document import Document, Node, ancestors, attributes_of, select
from captcha_pipeline.sites.judging.markup import markup_has
from captcha_pipeline.sites.judging.page_text import Line, PageText, Rank
from captcha_pipeline.sites.judging.phrases import places, single_spaced, stands_alone, without_break_hints

_WORD = re.compile(r"\w+")
_SEEN_WITHOUT_WORDS = "img, svg, input, select, textarea"
_REFRESH = "meta[http-equiv*=refresh i]"


class Element(NamedTuple):
    text: str
    attributes: tuple[tuple[str, str], ...]
    is_hidden: bool
    is_in_a_hidden_note: bool  # as opposed to a hidden part of a form


class PageContent:
    """Each part is read when it is first asked for."""

    def __init__(self, document: Document, content_type: str = "text/html") -> None:
        self.document, self.source = document, document.html
        media_type = content_type.partition(";")[0].strip().lower()
        self.is_html = not media_type or "html" in media_type
        self._selected: dict[str, list[Element]] = {}

    @classmethod
    def of_text(cls, text: str, content_type: str = "text/html") -> Self:
        return cls(Document(text), content_type)

    @cached_property
    def trouble(self) -> str:
        """Why it cannot be read, if so. It then has no words and no elements."""
        try:
            if self.is_html:
                _ = self.document.root
        except Permanent as failure:
            return failure.detail
        return ""

    @cached_property
    def text(self) -> PageText:
        return PageText(self._root)

    @cached_property
    def lines(self) -> list[Line]:
        """It leaves out scripts, styles, comments, templates, and the values of inputs and textareas."""
        if self.is_html:
            return self.text.lines()
        unescaped = json.dumps(self.json, ensure_ascii=False) if self.json is not None else ""
        lines = map(single_spaced, [*self.source.replace("\0", " ").splitlines(), unescaped])
        return [Line(line, Rank.PLAIN, False, [line]) for line in lines if line]

    @cached_property
    def words(self) -> str:
        return " ".join(line.text for line in self.lines)

    @cached_property
    def json(self) -> Any:
        """None if it is no JSON. The declared type is not asked, since many scripts send JSON as text/html."""
        try:
            return json.loads(self.source)
        except (ValueError, RecursionError):
            return None

    @property
    def is_a_web_page(self) -> bool:
        return self.is_html and bool(self.source.strip()) and not isinstance(self.json, dict | list)

    @cached_property
    def has_password_box(self) -> bool:
        return self._root.css_first("input[type=password i]") is not None

    @property
    def base(self) -> str:
        base = self._root.css_first("base[href]")
        return "" if base is None else attributes_of(base)["href"]

    @cached_property
    def refreshes(self) -> list[str]:
        """The `content` of each <meta http-equiv="refresh">."""
        tags = self._root.css(_REFRESH)
        for source in (noscript.text() for noscript in self._root.css("noscript")):
            tags += Document(source).select(_REFRESH) if "refresh" in source.lower() else []
        return [attributes_of(tag).get("content", "") for tag in tags]

    def says(self, phrase: str) -> bool:
        """Anywhere, hidden or not."""
        phrase = single_spaced(phrase)
        if self.may_say(phrase) and phrase in self.words:
            return any(stands_alone(self.words, start) for start in places(phrase, self.words))
        return self.has_in_markup(phrase, shown_only=False)

    def may_say(self, phrase: str) -> bool:
        """A quick test of its words, which errs toward True and spares most pages the reading of their lines."""
        return not self.is_html or all(word in self._all_text for word in _WORD.findall(phrase))

    def has_in_markup(self, phrase: str, *, shown_only: bool) -> bool:
        return self.is_html and not self.trouble and markup_has(self.source, phrase, shown_only=shown_only)

    def has(self, selector: str) -> bool:
        return self._root.css_first(selector) is not None

    def select(self, selector: str) -> list[Element]:
        """The matches that hold no other match, so that no text is read twice."""
        if selector not in self._selected:
            self._selected[selector] = list(map(self._element, _innermost(select(self._root, selector))))
        return self._selected[selector]

    def first_matches(self, selector: str, limit: int) -> list[Element]:
        return list(map(self._element, select(self._root, selector)[:limit]))

    def _element(self, node: Node) -> Element:
        attributes = tuple(sorted(attributes_of(node).items()))
        is_hidden = self.text.is_hidden(node)
        is_in_a_hidden_note = is_hidden and self.text.is_in_a_hidden_note(node)
        text = self.text.text_of(node)
        hides_all_it_has = not text and bool(self.text.lines(node)) and node.css_first(_SEEN_WITHOUT_WORDS) is None
        return Element(text, attributes, is_hidden or hides_all_it_has, is_in_a_hidden_note)

    @cached_property
    def _root(self) -> Node:
        return self.document.root if self.is_html and not self.trouble else Document("").root

    @cached_property
    def _all_text(self) -> str:
        return without_break_hints(html.unescape(self._root.text()))  # <noscript> keeps its character references


def _innermost(nodes: list[Node]) -> list[Node]:
    holders: set[int] = set()
    for node in nodes:
        for parent in ancestors(node):
            if parent.mem_id in holders:
                break
            holders.add(parent.mem_id)
    return [node for node in nodes if node.mem_id not in holders]
