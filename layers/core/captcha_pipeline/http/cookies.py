"""Keeps a reply's cookies as a browser would (RFC 6265). Alone, http.cookiejar drops all of them for one bad one."""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC
from email.message import Message
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar
from typing import Any, NamedTuple

from requests import PreparedRequest
from requests.cookies import MockRequest, MockResponse


class Cookie(NamedTuple):
    name: str
    value: str


def keep_cookies(jar: CookieJar, request: PreparedRequest, headers: Iterable[str]) -> tuple[Cookie, ...]:
    """Returns those that the Set-Cookie headers set, and not those that they delete."""
    cookies = []
    for header in headers:
        pair, *rest = header.split(";")
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals) or any(char < " " for char in name + value):
            continue
        attributes = {key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)}
        lifetime = _lifetime(attributes)
        kept = [f"{key}={attributes[key]}" for key in ("domain", "path") if attributes.get(key, "").strip(".")]
        kept += ["secure"] * ("secure" in attributes) + [f"max-age={lifetime}"] * (lifetime is not None)
        clean = Message()
        clean["Set-Cookie"] = "; ".join([f"{name}={value}", *kept])
        mocks: tuple[Any, Any] = MockResponse(clean), MockRequest(request)
        jar.extract_cookies(*mocks)
        if lifetime is None or lifetime > 0:
            cookies.append(Cookie(name, value))
    return tuple(cookies)


def _lifetime(attributes: dict[str, str]) -> int | None:
    """In seconds. An attribute that cannot be read is passed over, and the cookie is kept."""
    with suppress(KeyError, ValueError):
        return max(0, min(int(attributes["max-age"]), 2**31))
    with suppress(KeyError, ValueError, OverflowError):
        moment = parsedate_to_datetime(attributes["expires"])
        return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()))
    return None
