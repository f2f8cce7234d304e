"""URLs, read once and by the parser that sends the request, so that what is checked is what is contacted."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address
from string import punctuation
from urllib.parse import quote, unquote_to_bytes

from requests.utils import requote_uri
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

MAX_URL_LENGTH = 8192
_DEFAULT_PORTS = {"http": 80, "https": 443}
_AUTHORITY = re.compile(r"https?://([^/?#]*)", re.IGNORECASE)
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|\[[0-9a-f:.]+\]")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
# Java's ;jsessionid=... and other path parameters, and the /(S(...))/ of ASP.NET's sessions without cookies.
_SESSION_IN_PATH = re.compile(r"(?:;|%3[Bb](?=\w+(?:=|%3[Dd])))[^/]*|/\((?:[A-Za-z]\([^/()]*\))+\)(?=/|$)")
_RAW_IN_A_PATH = re.sub('["<>^`{|}]', "", punctuation)
_RAW_IN_A_QUERY = re.sub("[\"<>']", "", punctuation)
_READ_DIFFERENTLY_BY_BROWSERS = re.compile(r"[\x00-\x1f\x7f]|^[^?#]*\\")


@dataclass(frozen=True)
class Url:
    origin: str  # lower case, without a default port
    host: str
    path: str
    query: str = field(repr=False)
    # `path` and `query` have one spelling, for comparing. This is what is sent, since a site may have signed its own.
    request_target: str = field(repr=False, compare=False)

    @classmethod
    def parse(cls, text: str) -> "Url":
        """Raises ValueError with a text that does not repeat the URL, whose query may hold field values."""
        if len(text) > MAX_URL_LENGTH or len(str(url := _parse(text))) > MAX_URL_LENGTH:
            raise ValueError(f"is longer than {MAX_URL_LENGTH} characters once encoded")
        return url

    def __str__(self) -> str:
        return f"{self.without_query}?{self.query}" if self.query else self.without_query

    @property
    def without_query(self) -> str:
        return self.origin + self.path

    @property
    def as_written(self) -> str:
        return self.origin + self.request_target

    @property
    def public(self) -> str:
        """What may be shown, stored or told to the provider: no query, and no session that the path holds."""
        return self.origin + (_SESSION_IN_PATH.sub("", self.path) or "/")

    @property
    def is_secure_or_local(self) -> bool:
        if self.origin.startswith("https:") or self.host == "localhost":
            return True
        try:
            return ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return False


def normal_path(path: str) -> str:
    """A path as `Url.path` spells it."""
    return Url.parse(f"https://host{path}").path


@lru_cache(maxsize=256)
def _parse(text: str) -> Url:
    authority = _AUTHORITY.match(text)
    if not authority:
        raise ValueError("must be a full URL that starts with https://")
    if _READ_DIFFERENTLY_BY_BROWSERS.search(text):
        raise ValueError("must hold no backslash or control character")
    if "@" in authority[1]:
        raise ValueError("must hold no user name or password (user@host)")
    # Left alone, a stray % gets the valid escapes encoded twice, or makes a new one of what follows, as in %%32%65.
    rest = _STRAY_PERCENT.sub("%25", text[authority.end() :])
    try:
        # Unquoted first, so that %2e%2e is resolved as the ".." that the server will see.
        parts = parse_url(authority[0] + requote_uri(rest))
    except (LocationParseError, UnicodeError):
        raise ValueError("has an invalid host, port or character") from None
    if not parts.scheme or not parts.host or not _HOST.fullmatch(parts.host) or parts.port == 0:
        raise ValueError("must name one exact host, and a valid port if any")
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    path = parts.path or "/"
    target = _request_target(text[authority.end() :], path)
    return Url(f"{parts.scheme}://{parts.host}{port}", parts.host, path, parts.query or "", target)


def _request_target(rest: str, checked_path: str) -> str:
    """As a browser writes it: with no . or .. segment, and with the escapes that are there left as they are."""
    path, _, query = rest.partition("#")[0].partition("?")
    segments: list[str] = []
    is_folder = False
    for segment in path.split("/")[1:]:
        dots = segment.lower().replace("%2e", ".")
        is_folder = dots in (".", "..")
        if dots == "..":
            del segments[-1:]
        elif not is_folder:
            segments.append(segment)
    path = quote("/" + "/".join(segments + [""] * is_folder), safe=_RAW_IN_A_PATH)
    if unquote_to_bytes(path) != unquote_to_bytes(checked_path):  # as for /..//a, which urllib3 reads as /a
        path = checked_path
    return f"{path}?{quote(query, safe=_RAW_IN_A_QUERY)}" if query else path
