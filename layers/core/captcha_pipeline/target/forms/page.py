"""A loaded page, read once however many jobs ask about it."""

from contextlib import suppress
from functools import cached_property

from captcha_pipeline.base.urls import Url
from captcha_pipeline.target.forms.collecting import collect
from captcha_pipeline.target.forms.controls import Form
from captcha_pipeline.target.html import charsets, links


class Page:
    def __init__(self, url: Url, body: bytes, content_type: str) -> None:
        self.url = url
        self._html, self.charset = charsets.decode(body, content_type)
        self._contents = collect(self._html)
        self._selected: dict[tuple[str, str], list[tuple[int, str]]] = {}
        self.forms = list(self._contents.forms.values())
        self.widgets = self._contents.signs.widgets()

    def resolve(self, reference: str) -> Url:
        """Raises ValueError."""
        return links.resolve(self._base, reference, self.charset)

    def select_forms(self, selector: str) -> list[Form]:
        return [self._contents.forms[position] for position, _ in self._select(selector, "form")]

    def select_images(self, selector: str) -> list[tuple[str, Form | None]]:
        """The src of each image that matches, and the form that it lies in."""
        return [(src, self._contents.image_owners.get(position)) for position, src in self._select(selector, "img")]

    def _select(self, selector: str, name: str) -> list[tuple[int, str]]:
        from captcha_pipeline.target.html.selecting import select  # late: the import is slow

        if (selector, name) not in self._selected:
            found = select(self._html, selector, name)
            self._selected[selector, name] = [(tag.sourcepos or 0, str(tag.get("src", ""))) for tag in found]
        return self._selected[selector, name]

    @cached_property
    def _base(self) -> Url:
        with suppress(ValueError):  # browsers, too, pass over a base that is no URL
            return links.resolve(self.url, self._contents.base or "", self.charset)
        return self.url
