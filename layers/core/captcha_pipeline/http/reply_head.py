"""Reads a reply's status and headers as tolerantly as browsers do.

Alone, http.client takes 103 (Early Hints) for the reply, loses every header after a malformed one, and refuses more
than 100. Repeated headers would be joined with commas.
"""

import re
from collections.abc import Iterator
from http.client import HTTPException, HTTPMessage, HTTPResponse
from io import BytesIO
from typing import Any

MAX_HEAD_BYTES = 256 * 1024  # as in Chromium
_HEADER = re.compile(r"([!#-'*+.^_`|~0-9A-Za-z-]++)[ \t]*+:(.*)", re.DOTALL)
_FRAMING = ("connection", "content-length", "transfer-encoding")
_MAY_REPEAT = ("set-cookie", "content-encoding")


class TolerantResponse(HTTPResponse):
    def begin(self) -> None:
        stream = self.fp
        try:
            super().begin()
        finally:
            self.fp = self.fp and stream
        self.headers = self.msg = self._all_headers

    def _read_status(self) -> tuple[str, int, str]:
        """Also reads the headers, and leaves http.client only those that say where the body ends."""
        while True:
            if self.fp.peek(1).startswith((b"\r", b"\n")):  # a stray blank line
                self.fp.readline(2)
            version, status, reason = super()._read_status()  # type: ignore[misc]
            self._all_headers = _headers(_lines(self.fp))
            if status >= 200 or status == 101:
                break
        framing = "".join(f"{name}: {value}\r\n" for name in _FRAMING if (value := self._all_headers[name]))
        self.fp = BytesIO(framing.encode("latin-1"))  # type: ignore[assignment]
        return version, status, reason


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
