"""An entry list as the bytes of a post."""

import re
from hashlib import sha256
from urllib.parse import quote_plus

from captcha_pipeline.target.forms.entries import Entry
from captcha_pipeline.target.html.charsets import encode

URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLAIN = "text/plain"
_LINE_END = re.compile(r"\r\n?|\n")


def encode_body(entries: list[Entry], enctype: str, charset: str) -> tuple[str, bytes]:
    """The Content-Type and the body."""

    def as_bytes(text: str) -> bytes:
        return encode(_LINE_END.sub("\r\n", text), charset)

    if enctype == MULTIPART:
        parts = [_part(as_bytes(entry.name), as_bytes(entry.value), entry.is_file) for entry in entries]
        boundary = sha256(b"".join(parts)).hexdigest()[:40]  # no part can hold its own hash
        line = f"--{boundary}".encode()
        return f"{MULTIPART}; boundary={boundary}", b"".join(line + part for part in parts) + line + b"--\r\n"
    pairs = ((as_bytes(entry.name), as_bytes(entry.value)) for entry in entries)
    if enctype == PLAIN:
        return PLAIN, b"".join(b"%b=%b\r\n" % pair for pair in pairs)
    return URLENCODED, "&".join(f"{_quote(name)}={_quote(value)}" for name, value in pairs).encode()


def _quote(text: bytes) -> str:
    return quote_plus(text, safe="*").replace("~", "%7E")


def _part(name: bytes, value: bytes, is_file: bool) -> bytes:
    name = name.replace(b"\r", b"%0D").replace(b"\n", b"%0A").replace(b'"', b"%22")
    file = b'; filename=""\r\nContent-Type: application/octet-stream' if is_file else b""
    return b'\r\nContent-Disposition: form-data; name="%b"%b\r\n\r\n%b\r\n' % (name, file, value)
