"""A loaded page, read once however many jobs ask about it."""

from contextlib import suppress
from functools import cache, cached_property, partial

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.http.session import Reply
from captcha_pipeline.sites.forms.captions import Captions
from captcha_pipeline.sites.forms.control_names import Names
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.page_forms import collect
from captcha_pipeline.sites.html import links
from captcha_pipeline.sites.html.document import Document
from captcha_pipeline.sites.html.nearness import shared_depths


class Page:
    def __init__(self, url: Url, body: bytes, content_type: str, refresh_header: str = "") -> None:
        self.url, self.body, self.content_type, self.refresh_header = url, body, content_type, refresh_header
        self.where = printable(url.public)  # its address, for a message
        self.document = Document.decode(body, content_type)
        self.html, self.charset = self.document.html, self.document.charset
        self._contents = collect(self.html)
        self._selected: dict[tuple[str, str | None], list[tuple[int, dict[str, str]]]] = {}
        self.forms = list(self._contents.forms.values())
        self.widgets = self._contents.signs.widgets()
        self.vendors = self._contents.signs.vendors
        # None of these refers back to the page, so its memory is freed as soon as it is dropped.
        self._captions = captions = cache(partial(Captions, self.html))
        self.names_in = cache(partial(Names, read_captions=captions))
        self.shared_depths = cache(partial(shared_depths, self.html))
        self.actions_for = cache(partial(self._contents.signs.actions.of, self.forms))

    @classmethod
    def of(cls, reply: Reply) -> "Page":
        return cls(reply.url, reply.body, reply.headers.get("Content-Type", ""), reply.headers.get("Refresh", ""))

    @property
    def captions(self) -> Captions:
        return self._captions()

    @cached_property
    def heading(self) -> str:
        return self.captions.heading

    def resolve(self, reference: str) -> Url:
        """Raises ValueError."""
        return links.resolve(self._base, reference, self.charset)

    def select_forms(self, selector: str) -> list[Form]:
        return [self._contents.forms[position] for position, _ in self._select(selector, "form")]

    def select_images(self, selector: str) -> list[tuple[str, Form | None]]:
        """The src of each image that matches, and the form that it lies in."""
        owners = self._contents.image_owners
        return [(found.get("src", ""), owners.get(position)) for position, found in self._select(selector, "img")]

    def select_attributes(self, selector: str) -> list[dict[str, str]]:
        return [attributes for _, attributes in self._select(selector, None)]

    def _select(self, selector: str, name: str | None) -> list[tuple[int, dict[str, str]]]:
        from captcha_pipeline.sites.html.selectors import select  # late: the import is slow

        if (selector, name) not in self._selected:
            found = select(self.html, selector, name)
            self._selected[selector, name] = [
                (tag.sourcepos or 0, {key: str(value) for key, value in tag.attrs.items()}) for tag in found
            ]
        return self._selected[selector, name]

    @cached_property
    def _base(self) -> Url:
        with suppress(ValueError):  # browsers, too, pass over a base that is no URL
            return links.resolve(self.url, self._contents.base or "", self.charset)
        return self.url
