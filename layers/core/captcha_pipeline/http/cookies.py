"""Keeps cookies as a browser would (RFC 6265). The standard library's jar decides where each one goes."""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC
from email.message import Message
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from string import punctuation
from typing import Any, NamedTuple
from urllib.parse import quote, unquote
from urllib.request import Request

from requests.cookies import MockResponse

from captcha_pipeline.base.urls import Url

_BLANKS = " \t"  # str.strip would also take the bytes 85 and A0, which end many letters in UTF-8
_NO_NAME = "\0"  # the jar needs one, and a browser sends such a cookie's value alone


class Cookie(NamedTuple):
    name: str
    value: str


class Cookies:
    """The jar gets each cookie escaped and tidied. Alone, it changes values and drops all for one bad attribute.

    Secure is not kept: a target uses http only on loopback, where browsers send such cookies too.
    """

    def __init__(self) -> None:
        self._jar = CookieJar(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))

    @property
    def values(self) -> list[str]:
        return [unquote(cookie.value or "", "latin-1") for cookie in self._jar]

    def header_for(self, url: Url) -> dict[str, str]:
        if not len(self._jar):
            return {}
        request = Request(url.without_query)
        self._jar.add_cookie_header(request)
        escaped = request.get_header("Cookie")
        return {"Cookie": unquote(escaped, "latin-1").replace(f"{_NO_NAME}=", "")} if escaped else {}

    def keep(self, url: Url, headers: Iterable[str], date: str = "") -> tuple[Cookie, ...]:
        """Returns those that the Set-Cookie headers set, and not those that they delete."""
        cookies = []
        for header in headers:
            pair, *rest = header.split(";")
            name, _, value = (part.strip(_BLANKS) for part in (pair if "=" in pair else f"={pair}").partition("="))
            if not (name or value) or any(char < " " and char != "\t" for char in name + value):
                continue
            attributes = {key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)}
            lifetime = _lifetime(attributes, date)
            escaped = "=".join(quote(part, safe="", encoding="latin-1") for part in (name or _NO_NAME, value))
            expiry = [] if lifetime is None else [f"max-age={lifetime}"]
            tidy = Message()
            tidy["Set-Cookie"] = "; ".join([escaped, *_scope(url, attributes), *expiry])
            reply: Any = MockResponse(tidy)
            self._jar.extract_cookies(reply, Request(url.without_query))
            if lifetime is None or lifetime > 0:
                cookies.append(Cookie(name, value))
        return tuple(cookies)


def _scope(url: Url, attributes: dict[str, str]) -> list[str]:
    domain, path = attributes.get("domain", "").strip(".").lower(), attributes.get("path", "")
    has_no_subdomains = domain == url.host and ("." not in domain or domain.replace(".", "").isdecimal())
    scope = [f"domain={domain}"] if domain and not has_no_subdomains else []
    return [*scope, f"path={quote(path, safe=punctuation, encoding='latin-1')}"] if path.startswith("/") else scope


def _lifetime(attributes: dict[str, str], date: str) -> int | None:
    """In seconds, by the server's clock. An attribute that cannot be read is passed over, and the cookie is kept."""
    with suppress(KeyError, ValueError):
        return max(0, min(int(attributes["max-age"]), 2**31))
    expires = _timestamp(attributes.get("expires", ""))
    return None if expires is None else max(0, int(expires - (_timestamp(date) or time.time())))


def _timestamp(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
