"""Turns an action, a src or a Location into the URL that a browser would ask for."""

import re
from string import punctuation
from urllib.parse import quote, urljoin

from captcha_pipeline.base.urls import MAX_URL_LENGTH, Url
from captcha_pipeline.sites.html.charsets import encode, for_sending

_PADDING = "".join(map(chr, range(0x21)))


def resolve(base: Url, reference: str, charset: str = "utf-8") -> Url:
    """Raises ValueError, whose text does not repeat the reference."""
    reference = re.sub(r"[\t\n\r]", "", reference.strip(_PADDING)).partition("#")[0]
    if len(reference) > MAX_URL_LENGTH:
        raise ValueError(f"is longer than {MAX_URL_LENGTH} characters")
    if not reference:
        return base
    path, _, query = reference.partition("?")
    try:
        joined = urljoin(base.without_query, path.replace("\\", "/"))
    except ValueError:
        raise ValueError("has an invalid host") from None
    query = quote(encode(query, for_sending([charset]) or "utf-8"), safe=punctuation.replace("#", ""))
    return Url.parse(f"{joined}?{query}" if query else joined)


def resolve_location(base: Url, header: str) -> Url:
    """A header arrives as Latin-1, one character a byte; the bytes are what the server wants back."""
    return resolve(base, quote(header.strip(), safe=punctuation, encoding="latin-1"))
