"""Reads a reply's status and headers as tolerantly as browsers do.

Alone, http.client takes 103 (Early Hints) for the reply, loses every header after a malformed one, and refuses more
than 100. Repeated headers would be joined with commas.
"""

import re
from collections.abc import Iterator
from http.client import HTTPException, HTTPMessage, HTTPResponse
from typing import Any

MAX_HEAD_BYTES = 256 * 1024  # as in Chromium
_HEADER = re.compile(r"([!#-'*+.^_`|~0-9A-Za-z-]++)[ \t]*+:(.*)", re.DOTALL)
_MAY_REPEAT = ("set-cookie", "content-encoding")


class TolerantResponse(HTTPResponse):
    def begin(self) -> None:
        self.status = 100
        while self.status < 200 and self.status != 101:  # interim replies come before the real one
            if self.fp.peek(1).startswith((b"\r", b"\n")):  # a stray blank line
                self.fp.readline(2)
            version, self.status, self.reason = self._read_status()  # type: ignore[attr-defined]
            self.headers = self.msg = _headers(_lines(self.fp))
        self.version, self.will_close = 10 if version == "HTTP/1.0" else 11, True
        self.chunked, self.chunk_left = self.headers.get("transfer-encoding", "").lower().endswith("chunked"), None
        length = self.headers.get("content-length", "")
        self.length = int(length) if length.isdecimal() and not self.chunked else None
        if self.status in (101, 204, 304):
            self.chunked, self.length = False, 0


def _lines(stream: Any) -> Iterator[str]:
    """A line that starts with a blank goes on with the one before."""
    header, allowance = "", MAX_HEAD_BYTES
    while (line := stream.readline(allowance)).strip(b"\r\n"):
        if (allowance := allowance - len(line)) <= 2:
            raise HTTPException
        text = line.decode("latin-1").rstrip("\r\n").replace("\r", " ")
        if text[0] in " \t":
            header += text
        else:
            yield header
            header = text
    yield header


def _headers(lines: Iterator[str]) -> HTTPMessage:
    by_name: dict[str, list[str]] = {}
    for match in filter(None, map(_HEADER.fullmatch, lines)):
        by_name.setdefault(match[1].lower(), []).append(match[2].strip(" \t"))
    message = HTTPMessage()
    for name, values in by_name.items():
        for value in values if name in _MAY_REPEAT else _that_count(name, list(dict.fromkeys(values))):
            message.set_raw(name, value)
    return message


def _that_count(name: str, different: list[str]) -> list[str]:
    if name == "location" and len(different) > 1:
        raise HTTPException  # browsers follow neither
    if name == "content-type":
        return ([value for value in different if "charset" in value.lower()] or different)[-1:]
    return different
