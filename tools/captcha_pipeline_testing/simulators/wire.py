"""As much HTTP/1.1 as the simulators need: one request per connection."""

import json
import re
import socket
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from http.client import responses
from typing import BinaryIO
from urllib.parse import parse_qs

_PART_NAME = re.compile(rb'\bname="([^"]*)"')
_FILE_NAME = re.compile(rb'\bfilename="([^"]+)"')
_LARGEST_FILE_KEPT = 1_000_000  # requests stay on record

Fields = dict[str, list[str]]
Files = dict[str, list[tuple[str, str]]]  # by control: each file's name and SHA-256


@dataclass(eq=False)
class Request:
    """One request, and what became of it. It is on record from its arrival, whatever fault then meets it."""

    method: str
    path: str
    query: Fields = field(repr=False)
    headers: dict[str, str] = field(repr=False)  # names in Title-Case
    fields: Fields = field(repr=False)  # the body's, urlencoded, multipart or JSON
    at: float  # on the monotonic clock
    files: Files = field(default_factory=dict, repr=False)
    endpoint: str = ""
    type: str | None = None  # the CAPTCHA's
    job_id: str | None = None
    task_id: str | None = None  # of the task that a submit bought or a poll asked about
    fault: object = None
    accepted: bool = False  # a post took effect, or a submit bought a task
    outcome: str = ""  # of the normal work, if it ran: OK or the provider's code; accepted, duplicate or why refused

    def value(self, name: str) -> str:
        """The last value of that name in the body, else in the query, else an empty text."""
        return (self.fields.get(name) or self.query.get(name) or [""])[-1]


@dataclass(frozen=True)
class Response:
    status: int = 200
    body: str | bytes = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        return self.body.encode() if isinstance(self.body, str) else self.body

    def head(self, length: int | None) -> bytes:
        """The status line and the headers, without the empty line that ends them."""
        headers = {"Content-Type": "text/html; charset=utf-8", "Connection": "close"}
        if length is not None:
            headers["Content-Length"] = str(length)
        lines = "".join(f"{name}: {value}\r\n" for name, value in {**headers, **self.headers}.items())
        return f"HTTP/1.1 {self.status} {responses.get(self.status, 'Status')}\r\n{lines}".encode("latin-1")

    def __bytes__(self) -> bytes:
        content = self.content
        return self.head(len(content)) + b"\r\n" + content


def read_request(connection: socket.socket) -> Request | None:
    """None if the client left before its request was whole."""
    with connection.makefile("rb") as stream:
        words = stream.readline().decode("latin-1").split()
        if len(words) != 3:
            return None
        headers = {}
        while (line := stream.readline()).strip():
            name, _, value = line.decode("latin-1").partition(":")
            headers[name.title()] = value.strip()
        body = _read_body(stream, headers)
    if not line or body is None:
        return None
    path, _, query = words[1].partition("?")
    fields, files = _decode(body, headers.get("Content-Type", ""))
    return Request(words[0], path, parse_qs(query, keep_blank_values=True), headers, fields, time.monotonic(), files)


def _read_body(stream: BinaryIO, headers: dict[str, str]) -> bytes | None:
    """Chunks are what Node and Java send when their caller states no length."""
    try:
        if headers.get("Transfer-Encoding") == "chunked":
            return b"".join(_chunks(stream))
        length = int(headers.get("Content-Length", 0))
    except ValueError:
        return None
    body = stream.read(length)
    return body if len(body) == length else None


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    while size := int(stream.readline(), 16):
        yield stream.read(size)
        stream.readline()
    stream.readline()


def _json_fields(body: bytes) -> Fields:
    try:
        items = json.loads(body).items()
    except (ValueError, AttributeError):
        return {}
    return {name: [str(one) for one in (value if isinstance(value, list) else [value])] for name, value in items}


def _decode(body: bytes, content_type: str) -> tuple[Fields, Files]:
    if content_type.startswith("application/json"):
        return _json_fields(body), {}
    if not content_type.startswith("multipart/form-data"):
        return parse_qs(body.decode(errors="replace"), keep_blank_values=True), {}
    boundary = content_type.partition("boundary=")[2].strip('"')
    fields: Fields = {}
    files: Files = {}
    for part in (b"\r\n" + body).split(f"\r\n--{boundary}".encode())[1:-1]:
        head, _, content = part.partition(b"\r\n\r\n")
        if not (named := _PART_NAME.search(head)):
            continue
        name = named[1].decode(errors="replace")
        if file := _FILE_NAME.search(head):
            files.setdefault(name, []).append((file[1].decode(errors="replace"), sha256(content).hexdigest()))
        if not file or len(content) <= _LARGEST_FILE_KEPT:
            fields.setdefault(name, []).append(content.decode(errors="replace"))
    return fields, files
