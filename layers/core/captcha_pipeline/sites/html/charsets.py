"""The character set that a page is read in, and the one that its form is sent in."""

import re
from collections.abc import Iterable

import webencodings

from captcha_pipeline.sites.html.markup import Tag, tokens

_CHARSET = re.compile(r"""charset\s*+=\s*+["']?([^\s"';]+)""", re.IGNORECASE)
_META_WITHIN = 8192  # bytes


def decode(body: bytes, content_type: str) -> tuple[str, str]:
    """The text and its character set: the byte order mark's, the header's, a meta tag's, or else UTF-8."""
    declared = _first_known(_CHARSET.findall(content_type)) or for_sending(_meta_labels(body)) or "utf-8"
    text, encoding = webencodings.decode(body, declared)
    return text, encoding.name


def for_sending(labels: Iterable[str]) -> str | None:
    """The first known character set, or UTF-8 in place of one in which ASCII is not itself."""
    name = _first_known(labels)
    return "utf-8" if name in ("utf-16le", "utf-16be", "replacement") else name


def encode(text: str, charset: str) -> bytes:
    """As browsers do, writes a character that the set lacks as &#NNN;."""
    encoded: bytes = webencodings.encode(text, charset, "xmlcharrefreplace")
    return encoded


def _first_known(labels: Iterable[str]) -> str | None:
    return next((known.name for label in labels if label.isascii() and (known := webencodings.lookup(label))), None)


def _meta_labels(body: bytes) -> Iterable[str]:
    for token in tokens(body[:_META_WITHIN].decode("latin-1")):
        if isinstance(token, Tag) and token.name == "meta":
            attributes = token.attributes()
            yield attributes.get("charset", "")
            if attributes.get("http-equiv", "").lower() == "content-type":
                yield from _CHARSET.findall(attributes.get("content", ""))
