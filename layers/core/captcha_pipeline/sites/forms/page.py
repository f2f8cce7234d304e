"""A loaded page. It is parsed once, and each part is read when it is first asked for."""

from contextlib import suppress
from functools import cached_property

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.http.session import Reply
from captcha_pipeline.sites.forms.captions import Captions
from captcha_pipeline.sites.forms.control_names import Names
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.page_forms import PageForms
from captcha_pipeline.sites.forms.widgets import Widget
from captcha_pipeline.sites.html import links
from captcha_pipeline.sites.html.document import Document, Node, attributes_of
from captcha_pipeline.sites.html.words import words_in


class Page:
    """Whatever reads its elements raises Permanent for a page past the parser's limits.

    Nothing that it keeps refers back to it, so its memory is freed as soon as it is dropped.
    """

    def __init__(self, url: Url, body: bytes, content_type: str, refresh_header: str = "") -> None:
        self.url, self.body, self.content_type, self.refresh_header = url, body, content_type, refresh_header
        self.where = printable(url.public)  # its address, for a message
        self.document = Document.decode(body, content_type)
        self.html, self.charset = self.document.html, self.document.charset
        self.captions = Captions(self.document)
        self._names: dict[Form, Names] = {}
        self._actions: dict[Form | None, list[str]] = {}

    @classmethod
    def of(cls, reply: Reply) -> "Page":
        return cls(reply.url, reply.body, reply.headers.get("Content-Type", ""), reply.headers.get("Refresh", ""))

    @cached_property
    def forms(self) -> list[Form]:
        return list(self._contents.forms.values())

    @cached_property
    def widgets(self) -> list[Widget]:
        return self._contents.signs.widgets()

    @property
    def vendors(self) -> set[str]:
        """Those whose CAPTCHA scripts it loads."""
        return self._contents.signs.vendors

    @cached_property
    def heading(self) -> str:
        headings = (node for tag in ("h1", "h2", "title") for node in self.document.select(tag)[:20])
        return next(filter(None, map(words_in, headings)), "")

    def names_in(self, form: Form) -> Names:
        if form not in self._names:
            self._names[form] = Names(form, self.captions)
        return self._names[form]

    def actions_for(self, form: Form | None) -> list[str]:
        """The reCAPTCHA v3 actions that it states for the form."""
        if form not in self._actions:
            self._actions[form] = self._contents.signs.actions.of(self.forms, form)
        return self._actions[form]

    def element_at(self, position: int) -> Node:
        """That of a control or a widget."""
        return self._contents.element_at(position)

    def resolve(self, reference: str) -> Url:
        """Raises ValueError."""
        return links.resolve(self._base, reference, self.charset)

    def select_forms(self, selector: str) -> list[Form]:
        return [form for node in self.document.select(selector) if (form := self._contents.forms.get(node.mem_id))]

    def select_images(self, selector: str) -> list[tuple[str, Form | None]]:
        """The src of each image that matches, and the form that it lies in."""
        images = (node for node in self.document.select(selector) if node.tag == "img")
        return [(image.attributes.get("src") or "", self._contents.owner(image)) for image in images]

    def select_attributes(self, selector: str) -> list[dict[str, str]]:
        return list(map(attributes_of, self.document.select(selector)))

    @cached_property
    def _contents(self) -> PageForms:
        return PageForms(self.document)

    @cached_property
    def _base(self) -> Url:
        for base in self.select_attributes("base[href]")[:1]:
            with suppress(ValueError):  # browsers, too, pass over a base that is no URL
                return links.resolve(self.url, base["href"], self.charset)
        return self.url
