"""Turns an action, a src or a Location into the URL that a browser would ask for."""

import re
from string import punctuation
from urllib.parse import quote

from captcha_pipeline.base.urls import MAX_URL_LENGTH, Url
from captcha_pipeline.sites.html.charsets import encode, for_sending

_PADDING = "".join(map(chr, range(0x21)))
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*+:", re.IGNORECASE)


def resolve(base: Url, reference: str, charset: str = "utf-8") -> Url:
    """Raises ValueError, whose text does not repeat the reference."""
    reference = re.sub(r"[\t\n\r]", "", reference.strip(_PADDING)).partition("#")[0]
    if len(reference) > MAX_URL_LENGTH:
        raise ValueError(f"is longer than {MAX_URL_LENGTH} characters")
    if not reference:
        return base
    path, _, query = reference.partition("?")
    joined = _join(base, path.replace("\\", "/"))
    query = quote(encode(query, for_sending([charset]) or "utf-8"), safe=punctuation.replace("#", ""))
    return Url.parse(f"{joined}?{query}" if query else joined)


def resolve_location(base: Url, header: str) -> Url:
    """A header arrives as Latin-1, one character a byte; the bytes are what the server wants back."""
    return resolve(base, quote(header.strip(_PADDING), safe=punctuation, encoding="latin-1"))


def _join(base: Url, path: str) -> str:
    """Not urljoin, which drops the empty segment of a//b and a closing semicolon."""
    scheme = base.origin.partition("//")[0]
    if stated := _SCHEME.match(path):
        path = path[stated.end() :]
        if stated[0].lower() != scheme:
            return f"{stated[0]}//{path.lstrip('/')}"
    if path.startswith("//"):
        return f"{scheme}//{path.lstrip('/')}"
    own = base.request_target.partition("?")[0]
    if not path or path.startswith("/"):
        return base.origin + (path or own)
    return f"{base.origin}{own.rpartition('/')[0]}/{path}"
