"""The two sides that are compared: what was there before a request, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl

from captcha_pipeline.base.urls import Url
from captcha_pipeline.http.cookies import Cookie
from captcha_pipeline.http.session import Reply
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging.echoes import OwnValues
from captcha_pipeline.sites.judging.page_content import Reading


@dataclass(frozen=True, repr=False)
class Baseline:
    pages: Sequence[Page] = ()  # the blank page of each step so far
    values: Sequence[str] = ()  # the job's, as given and as sent
    fields: Mapping[str, object] = field(default_factory=dict)
    cookies: Sequence[Cookie] = ()  # those that came with the blank page
    secrets: Sequence[str] = ()  # must not be stored, even if the site shows them

    @cached_property
    def readings(self) -> list[Reading]:
        return [Reading(page.html) for page in self.pages]

    @cached_property
    def own_values(self) -> OwnValues:
        return OwnValues(self.values)

    def is_form_page(self, url: Url) -> bool:
        return any(leads_to(url, page.url) for page in self.pages)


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
    def reading(self) -> Reading | None:
        return Reading.of(self.page) if self.page else None

    @property
    def final_url(self) -> Url:
        return self.redirects[-1] if self.redirects else self.own.url


def leads_to(url: Url, page: Url) -> bool:
    """Parameters may be added. A page that is chosen by its query, as in index.php?page=contact, must keep it."""
    has_its_path = url.without_query.rstrip("/") == page.without_query.rstrip("/")
    return has_its_path and set(parameters(page)) <= set(parameters(url))


def parameters(url: Url) -> list[tuple[str, str]]:
    return parse_qsl(url.query, keep_blank_values=True)
