"""An entry list as the bytes of a post."""

import json
import re
from collections.abc import Collection
from hashlib import sha256
from urllib.parse import quote_plus

from captcha_pipeline.sites.forms.entries import Entry, Upload
from captcha_pipeline.sites.html.charsets import encode

URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLAIN = "text/plain"
JSON = "application/json"
_LINE_END = re.compile(r"\r\n?|\n")


def encode_body(entries: list[Entry], enctype: str, charset: str) -> tuple[str, bytes]:
    """The Content-Type and the body."""

    def as_bytes(text: str) -> bytes:
        return encode(_LINE_END.sub("\r\n", text), charset)

    if enctype == MULTIPART:
        return _multipart([_part(as_bytes(entry.name), as_bytes(entry.value), entry.file) for entry in entries])
    pairs = ((as_bytes(entry.name), as_bytes(entry.value)) for entry in entries)
    if enctype == PLAIN:
        return PLAIN, b"".join(b"%b=%b\r\n" % pair for pair in pairs)
    return URLENCODED, "&".join(f"{_quote(name)}={_quote(value)}" for name, value in pairs).encode()


def encode_json(entries: list[Entry], lists: Collection[str], singles: Collection[str]) -> tuple[str, bytes]:
    """One object. A name has a list if it is repeated or among `lists`, and among `singles` it has its last value."""
    values: dict[str, list[str]] = {}
    for entry in entries:
        if not entry.file:
            values.setdefault(entry.name, []).append(entry.value)
    data = {
        name: texts if name in lists or (len(texts) > 1 and name not in singles) else texts[-1]
        for name, texts in values.items()
    }
    return JSON, json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


def _quote(text: bytes) -> str:
    return quote_plus(text, safe="*").replace("~", "%7E")


def _part(name: bytes, value: bytes, file: Upload | None) -> tuple[bytes, bytes]:
    """Its headers and its content."""
    headers = b'Content-Disposition: form-data; name="%b"' % _escaped(name)
    if file is None:
        return headers, value
    return b'%b; filename="%b"\r\nContent-Type: %b' % (
        headers,
        _escaped(value),
        file.content_type.encode(),
    ), file.content


def _escaped(name: bytes) -> bytes:
    return name.replace(b"\r", b"%0D").replace(b"\n", b"%0A").replace(b'"', b"%22")


def _multipart(parts: list[tuple[bytes, bytes]]) -> tuple[str, bytes]:
    """A file's content is copied once, by the join."""
    digest = sha256()
    for headers, content in parts:
        digest.update(headers)
        digest.update(content)
    boundary = digest.hexdigest()[:40]  # no part can hold its own hash
    line = f"--{boundary}".encode()
    pieces = (piece for headers, content in parts for piece in (line, b"\r\n", headers, b"\r\n\r\n", content, b"\r\n"))
    return f"{MULTIPART}; boundary={boundary}", b"".join((*pieces, line, b"--\r\n"))
