"""A request as the simulators keep it, and a reply as they write it: one of each for a connection.

The benchmarks share a machine with the simulators. `http.server`'s parser of headers and Werkzeug's of multipart bodies
would double what a call to the provider costs, so a head and a body of plain texts are read here.
"""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from http.client import responses
from io import BufferedIOBase, BytesIO
from typing import IO, cast
from urllib.parse import parse_qs

from werkzeug.formparser import FormDataParser
from werkzeug.http import parse_options_header
from werkzeug.serving import DechunkedInput

_LARGEST_FILE_KEPT = 1_000_000  # requests stay on record
_MULTIPART = FormDataParser(stream_factory=lambda *_, **__: BytesIO())
_TEXT_PART = re.compile(rb'\r\nContent-Disposition: form-data; name="([\w-]+)"\r\n\r\n(.*)', re.DOTALL)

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


def read_request(stream: BufferedIOBase) -> Request | None:
    """None if the client left before its request was whole."""
    if len(words := stream.readline().decode("latin-1").split()) != 3:
        return None
    method, address, _ = words
    headers = {}
    while (line := stream.readline()).strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.title()] = value.strip()
    if not line:
        return None
    if headers.get("Transfer-Encoding") == "chunked":  # what Node and Java send when their caller states no length
        body = DechunkedInput(cast(IO[bytes], stream)).readall()
    elif len(body := stream.read(length := int(headers.get("Content-Length", 0)))) < length:
        return None
    path, _, query = address.partition("?")
    fields, files = _decode(body, headers.get("Content-Type", ""))
    parameters = parse_qs(query, keep_blank_values=True)
    return Request(method, path, parameters, headers, fields, time.monotonic(), files)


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
    mimetype, options = parse_options_header(content_type)
    parts = (b"\r\n" + body).split(f"\r\n--{options.get('boundary')}".encode())[1:-1]
    fields: Fields = {}
    if len(plain := [found for part in parts if (found := _TEXT_PART.match(part))]) == len(parts):
        for found in plain:
            fields.setdefault(found[1].decode(), []).append(found[2].decode(errors="replace"))
        return fields, {}
    _, texts, uploads = _MULTIPART.parse(BytesIO(body), mimetype, len(body), options)
    fields = texts.to_dict(flat=False)
    files: Files = {}
    for name, upload in uploads.items(multi=True):
        content = upload.read()
        if upload.filename:
            files.setdefault(name, []).append((upload.filename, sha256(content).hexdigest()))
        if len(content) <= _LARGEST_FILE_KEPT:
            fields.setdefault(name, []).append(content.decode(errors="replace"))
    return fields, files
