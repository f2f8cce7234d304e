"""What one page or reply says: its words, its elements and its JSON."""

import json
import re
from functools import cached_property
from typing import Any, NamedTuple

from captcha_pipeline.http.session import Reply
from captcha_pipeline.sites.html import charsets
from captcha_pipeline.sites.html.markup import Tag, resolve_references, tokens
from captcha_pipeline.sites.judging import elements
from captcha_pipeline.sites.judging.outline import Outline, Rank

_PLAIN_WORD = re.compile("[A-Za-z]+")
_TAG = re.compile("<[^<>]*>")


class Element(NamedTuple):
    text: str
    is_hidden: bool
    attributes: str  # as the page spells them


class Reading:
    """Each part is read when it is first asked for."""

    def __init__(self, source: str, content_type: str = "text/html") -> None:
        self.source = source
        self._media_type = content_type.partition(";")[0].strip().lower()
        self.is_html = not self._media_type or "html" in self._media_type
        self._selected: dict[str, list[int]] = {}

    @classmethod
    def of(cls, reply: Reply) -> "Reading":
        content_type = reply.headers.get("Content-Type", "")
        return cls(charsets.decode(reply.body, content_type)[0], content_type)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.source if self.is_html else "")

    @cached_property
    def lines(self) -> list[tuple[str, Rank]]:
        """It leaves out scripts, styles, comments, templates, and the values of inputs and textareas."""
        if self.is_html:
            return self.outline.lines()
        unescaped = json.dumps(self.json, ensure_ascii=False) if self.json is not None else ""
        lines = map(single_spaced, [*self.source.replace("\0", " ").splitlines(), unescaped])
        return [(line, Rank.PLAIN) for line in lines if line]

    def runs(self, line: int) -> list[str]:
        """That line's texts between one tag and the next."""
        return self.outline.runs(line) if self.is_html else [self.lines[line][0]]

    @cached_property
    def words(self) -> str:
        return " ".join(line for line, _ in self.lines)

    @cached_property
    def json(self) -> Any:
        """None if it is no JSON. The declared type is not asked, since many scripts send JSON as text/html."""
        try:
            return json.loads(self.source)
        except (ValueError, RecursionError):
            return None

    def says(self, phrase: str) -> bool:
        return single_spaced(phrase) in self.words or self.has_in_markup(phrase)

    def may_say(self, phrase: str) -> bool:
        """A quick test of its words that needs no outline, and errs toward True."""
        missing = [word for word in _PLAIN_WORD.findall(phrase) if word not in self.source]
        return not self.is_html or all(word in self._without_tags for word in missing)

    def has_in_markup(self, phrase: str) -> bool:
        phrase = single_spaced(phrase)
        # The quick answers spare most pages a second pass over their tags.
        if not self.is_html or not all(word in self.source for word in _PLAIN_WORD.findall(phrase)):
            return False
        tags = zip(self.outline.names, self.outline.sources, strict=True)
        if any(phrase in source and name != "input" for name, source in tags):
            return True
        return any(phrase in version for version in self._sources) and any(
            phrase in version for version in self._markup
        )

    def may_have(self, selector: str) -> bool:
        return self.is_html and any(elements.has_clue(self._lower_source, clue) for clue in elements.clues(selector))

    def select(self, selector: str) -> list[Element]:
        """The matches that hold no other match. Raises Permanent for a page of too many elements."""
        if not (found := self._select(selector)):
            return []
        outline = self.outline
        return [
            Element(outline.text_of(element), outline.is_hidden(element), outline.sources[element])
            for element in elements.innermost(outline, found)
        ]

    def text_at(self, selector: str) -> str | None:
        """The text of the first match. Raises as `select` does."""
        found = self._select(selector)
        return self.outline.text_of(found[0]) if found else None

    def _select(self, selector: str) -> list[int]:
        if selector not in self._selected:
            is_possible = self.may_have(selector)
            self._selected[selector] = elements.matching(self.outline, self.source, selector) if is_possible else []
        return self._selected[selector]

    @cached_property
    def _without_tags(self) -> str:
        return resolve_references(_TAG.sub("", self.source))

    @cached_property
    def _lower_source(self) -> str:
        return self.source.lower()

    @cached_property
    def _sources(self) -> list[str]:
        return _both_spellings(self.source)

    @cached_property
    def _markup(self) -> list[str]:
        return _both_spellings(_shown_markup(self.source))


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def _both_spellings(markup: str) -> list[str]:
    markup = single_spaced(markup)
    return [markup, single_spaced(resolve_references(markup))] if "&" in markup else [markup]


def _shown_markup(html: str) -> str:
    markup: list[str] = []
    templates = 0
    for token in tokens(html):
        if isinstance(token, Tag) and token.name == "template":
            templates = max(0, templates + (-1 if token.is_end else 1))
        elif not templates:
            markup.append(token if isinstance(token, str) else _source(token))
    return "".join(markup)


def _source(tag: Tag) -> str:
    if tag.name != "input":
        content = tag.content or "" if tag.name in ("title", "noscript") else ""
        return f"<{'/' if tag.is_end else ''}{tag.name}{tag.source}>{content}"
    return "<input{}>".format("".join(f' {key}="{value}"' for key, value in tag.attributes().items() if key != "value"))
