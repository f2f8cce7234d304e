"""The character set that a page is read in, and the one that its form is sent in. Both follow the Encoding Standard."""

from collections.abc import Iterable
from unicodedata import normalize

import endec
from frostwork.encoding import resolve_label
from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

# Only its top-level domain is read. It settles a doubtful guess for windows-1252: alone, "£5" would pass for Polish.
_A_WESTERN_SITE = "https://example.fr/"


def decode(body: bytes, content_type: str) -> tuple[str, str]:
    """The text and its character set: the one that the page states, else UTF-8 if it is that, else a guess."""
    codec, text = html_to_unicode(content_type, body, url=_A_WESTERN_SITE)
    return text, standard_name(codec).lower()


def gives_no_sign(body: bytes, content_type: str) -> bool:
    """It states no character set, and its bytes are the same in all of them."""
    return body.isascii() and not (http_content_type_encoding(content_type) or html_body_declared_encoding(body))


def standard_name(charset: str) -> str:
    return resolve_label(charset) or charset


def for_sending(labels: Iterable[str]) -> str | None:
    """The first known character set, or UTF-8 in place of one in which ASCII is not itself."""
    name = next((known.lower() for known in map(resolve_label, labels) if known), None)
    return "utf-8" if name in ("utf-16le", "utf-16be", "replacement") else name


def encode(text: str, charset: str) -> bytes:
    """As browsers do, writes a character that the set lacks as &#NNN;."""
    return endec.encode(_composed(text, charset), charset, "xmlcharrefreplace")


def can_hold(charset: str, text: str) -> bool:
    return _holds(charset, _composed(text, charset))


def is_valid(body: bytes, charset: str) -> bool:
    try:
        endec.decode(body, charset)
    except UnicodeError:
        return False
    return True


def _composed(text: str, charset: str) -> str:
    """A Mac may spell é as e and an accent, and the older sets have only the whole letter."""
    return text if _holds(charset, text) else normalize("NFC", text)


def _holds(charset: str, text: str) -> bool:
    try:
        endec.encode(text, charset)
    except UnicodeError:
        return False
    return True
