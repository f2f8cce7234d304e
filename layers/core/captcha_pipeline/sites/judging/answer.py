"""The two sides that are compared: what was there before a request, and what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl

from captcha_pipeline.base.urls import Url
from captcha_pipeline.http.cookies import Cookie
from captcha_pipeline.http.session import Reply
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.echoes import OwnValues
from captcha_pipeline.sites.judging.form_shapes import FormShape, first_posting_form
from captcha_pipeline.sites.judging.page_content import PageContent
from captcha_pipeline.sites.redaction import hide_secrets


@dataclass(frozen=True, repr=False)
class Baseline:
    pages: Sequence[Page] = ()  # the blank page of each step so far
    values: Sequence[str] = ()  # the job's, as given and as sent
    fields: Mapping[str, object] = field(default_factory=dict)
    cookies: Sequence[Cookie] = ()  # those that came with the blank page
    secrets: Sequence[str] = ()  # must not be stored, even if the site shows them
    posted: Sequence[FormShape] = ()  # the form of each step so far
    pageurl: Url | None = None  # the job's, which may have redirected to the first page
    next_form: Callable[[Page], FormShape] = first_posting_form  # raises Permanent if none goes on

    @cached_property
    def contents(self) -> list[PageContent]:
        return [PageContent(page.document) for page in self.pages]

    @cached_property
    def own_values(self) -> OwnValues:
        return OwnValues(self.values)

    @cached_property
    def addresses(self) -> list[Url]:
        return [*filter(None, [self.pageurl]), *(page.url for page in self.pages)]

    def is_form_page(self, url: Url) -> bool:
        return any(leads_to(url, address) for address in self.addresses)

    def hide(self, text: str) -> str:
        """The site's text, without the token, the password or the session."""
        return hide_secrets(text, self.secrets)


@dataclass(frozen=True, repr=False)
class Answer:
    """A request's own reply, and what came of following it."""

    own: Reply
    page: Reply | None  # what `text`, `selector`, `json` and `receipt` read; None if a redirect led to no page
    redirects: tuple[Url, ...] = ()  # each place that was named, whether or not it loaded or may be loaded
    trouble: str = ""  # why there is no page
    outage: bool = False
    cookies: tuple[Cookie, ...] = ()  # set by any of the replies

    @cached_property
    def form_page(self) -> Page | None:
        """The page, for its forms. It shares one tree with `content`, and may become the next step."""
        return Page.of(self.page) if self.page else None

    @cached_property
    def content(self) -> PageContent | None:
        return PageContent(self.form_page.document, self.form_page.content_type) if self.form_page else None

    @property
    def final_url(self) -> Url:
        return self.redirects[-1] if self.redirects else self.own.url


def leads_to(url: Url, page: Url) -> bool:
    """Parameters may be added. A page that is chosen by its query, as in index.php?page=contact, must keep it."""
    return url.public.rstrip("/") == page.public.rstrip("/") and set(parameters(page)) <= set(parameters(url))


def parameters(url: Url) -> list[tuple[str, str]]:
    return parse_qsl(url.query, keep_blank_values=True)
