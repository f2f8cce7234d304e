"""CSS selectors. Only they need a tree, so most pages never get one, nor is this module imported."""

from collections.abc import Callable, Iterable
from typing import Any

import bs4
from bs4.builder import HTMLTreeBuilder

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.html.markup import UNSHOWN, Tag, resolve_references
from captcha_pipeline.sites.html.nesting import walk

MAX_ELEMENTS = 100_000  # each takes more than a kilobyte
MAX_DEPTH = 128  # deeper elements become siblings, since a selector may climb from each element to the top


def select(html: str, selector: str, name: str | None = None) -> list[bs4.Tag]:
    """The matching elements, of one name or of any. Each one's `sourcepos` is its `Tag.position`.

    Raises Permanent if the selector needs a tree of too many elements.
    """
    needs_only_ancestors = not set(selector) & set("+~:")
    tree = _tree(lambda soup: walk(html, _Planter(soup, name if needs_only_ancestors else None)))
    return [element for element in tree.select(selector) if name in (None, element.name)]


def numbers_in_page(html: str, selector: str) -> list[int]:
    """Of each matching element, how many elements start before it. Raises as `select` does."""
    return [element.sourceline or 0 for element in select(html, selector)]


def numbers_among(tags: Iterable[tuple[Tag, int]], selector: str) -> list[int]:
    """The positions of those that match. Each tag comes after its parent, and with that parent's position."""

    def plant(soup: bs4.BeautifulSoup) -> None:
        planter, path = _Planter(soup, None), list[Tag]()
        for tag, parent in tags:
            while path and path[-1].position != parent:
                planter.end(path.pop().name)
            planter.start(tag, None)
            path.append(tag)

    return [element.sourcepos or 0 for element in _tree(plant).select(selector)]


def _tree(plant: Callable[[bs4.BeautifulSoup], None]) -> bs4.BeautifulSoup:
    return bs4.BeautifulSoup("", builder=_Builder(plant))


class _Builder(HTMLTreeBuilder):
    def __init__(self, plant: Callable[[bs4.BeautifulSoup], None]) -> None:
        super().__init__(multi_valued_attributes={})
        self._plant = plant

    def feed(self, markup: Any) -> None:
        assert self.soup is not None
        self._plant(self.soup)


class _Planter:
    """Puts the wanted elements and their ancestors in the tree; with none named, everything."""

    def __init__(self, soup: bs4.BeautifulSoup, wanted: str | None) -> None:
        self._soup = soup
        self._wanted = wanted
        self._count = 0
        self._depth = 0
        self._path: list[Tag] = []
        self._planted = 0  # how much of the path is in the tree

    def start(self, tag: Tag, unended_form: int | None) -> None:
        self._depth += 1
        if len(self._path) == MAX_DEPTH:
            self._leave()
        self._path.append(tag)
        if self._wanted in (None, tag.name):
            for element in self._path[self._planted :]:
                self._plant(element)

    def end(self, name: str) -> None:
        if len(self._path) == min(self._depth, MAX_DEPTH):
            self._leave()
        self._depth -= 1

    def text(self, source: str) -> None:
        if not self._wanted:
            self._soup.handle_data(resolve_references(source))

    def _plant(self, tag: Tag) -> None:
        self._count += 1
        if self._count > MAX_ELEMENTS:
            raise Permanent(
                Reason.BAD_FORM,
                f"the selector would have to search more than {MAX_ELEMENTS:,} elements of the page. "
                "Use one without +, ~ or a colon, or a smaller page.",
            )
        attributes: Any = tag.attributes()
        self._soup.handle_starttag(tag.name, None, None, attributes, sourceline=self._count - 1, sourcepos=tag.position)
        self._planted += 1
        if tag.content and tag.name not in UNSHOWN:
            self.text(tag.content)

    def _leave(self) -> None:
        tag = self._path.pop()
        if self._planted > len(self._path):
            self._planted -= 1
            self._soup.handle_endtag(tag.name)
