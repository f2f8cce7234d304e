"""One HTTP exchange, with a limit on its total time and size, that knows whether the request may have left."""

import os
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from http.client import HTTPException
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.cookies import extract_cookies_to_jar
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import allowed_gai_family

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.version import __version__
from captcha_pipeline.http.watchdog import Watchdog

USER_AGENT = f"captcha-pipeline/{__version__}"
MAX_REPLY_BYTES = 10_000_000  # after decompression
MAX_RETRY_AFTER = 7 * 86_400

_watchdog = Watchdog()


class HttpError(Exception):
    """No whole reply came. `sent` is False only if connecting, TLS included, did not finish."""

    def __init__(self, cause: str, *, sent: bool) -> None:
        super().__init__(cause)
        self.sent = sent


class TooLarge(HttpError):
    """The reply is past the size limit."""


@dataclass(frozen=True)
class Reply:
    url: Url
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)  # empty for a redirect

    @property
    def retry_after(self) -> float | None:
        """The Retry-After header, in seconds from now."""
        value = self.headers.get("Retry-After", "").strip()
        try:
            if value.replace(".", "", 1).isdecimal():
                return min(float(value), MAX_RETRY_AFTER)
            moment = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
        return min(max(seconds, 0), MAX_RETRY_AFTER)


class Session:
    """Cookies and a truthful name. It follows no redirect, so that the caller can check each one.

    Every exchange has its own connection: on a reused one that the server had closed, a post that never arrived
    would look like one that may have.
    """

    def __init__(self) -> None:
        self._cookies = requests.cookies.RequestsCookieJar()

    def request(
        self,
        method: str,
        url: Url,
        deadline: Deadline,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
    ) -> Reply:
        """Raises HttpError, whose text names the kind of failure and nothing of the request."""
        own = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate", "Connection": "close"}
        exchange = _Exchange(deadline)
        try:
            request = requests.Request(method, str(url), {**own, **(headers or {})}, data=body, cookies=self._cookies)
            prepared = request.prepare()
            with exchange.send(prepared, stream=True, timeout=max(deadline.left, 0.001)) as response:
                extract_cookies_to_jar(self._cookies, prepared, response.raw)  # type: ignore[no-untyped-call]
                content = b"" if response.is_redirect else _read(response)
        except (OSError, ValueError, HTTPException, urllib3.exceptions.HTTPError) as error:
            cause = _name_cause(error) if deadline.left else "timed out"
            raise HttpError(cause, sent=exchange.connected) from None
        finally:
            exchange.close()
        if exchange.was_cut:  # a reply without a length looks whole when it is cut
            raise HttpError("timed out", sent=True)
        return Reply(url, response.status_code, response.headers, content)


def _read(response: requests.Response) -> bytes:
    content = bytearray()
    for chunk in response.iter_content(65_536):
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise TooLarge(f"the reply is larger than {MAX_REPLY_BYTES // 1_000_000} MB", sent=True)
    return bytes(content)


def _name_cause(error: BaseException) -> str:
    """The innermost error's kind. The outer ones' texts repeat the URL, query included."""
    while not isinstance(error, ssl.SSLError) and (inner := error.__cause__ or error.__context__):
        error = inner
    return (error.strerror if isinstance(error, OSError) else None) or type(error).__name__


@cache
def _tls_context(bundle: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=bundle)
    except OSError:
        raise HttpError(f"no certificates in {bundle}. Check REQUESTS_CA_BUNDLE", sent=False) from None


class _Exchange(HTTPAdapter):
    """Sends one request. The timeouts of requests are per read, so its socket is shut down at the deadline."""

    def __init__(self, deadline: Deadline) -> None:
        super().__init__()
        self.deadline = deadline
        self.connected = False
        self.was_cut = False
        self._watched: socket.socket | None = None

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        url = urllib3.util.parse_url(request.url)
        if url.scheme == "http":
            return _Pool(url.host or "", url.port or 80, exchange=self)
        context = _tls_context(os.environ.get("REQUESTS_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH)
        return _TlsPool(url.host or "", url.port or 443, exchange=self, ssl_context=context)

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The shared context verifies. The inherited method would load the CA bundle again for each connection."""

    def watch(self, sock: socket.socket) -> None:
        self._watched = sock.dup()  # TLS takes the original over
        _watchdog.watch(self._watched, self.deadline)

    def close(self) -> None:
        if self._watched:
            self.was_cut = not _watchdog.release(self._watched)
            self._watched.close()


class _Connection(HTTPConnection):
    def __init__(self, *args: Any, exchange: _Exchange, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._exchange = exchange

    def _new_conn(self) -> socket.socket:
        """The host's addresses share the time left. The inherited method would give each of them all of it."""
        found = socket.getaddrinfo(self._dns_host, self.port, allowed_gai_family(), socket.SOCK_STREAM)
        for tried, (family, *_, address) in enumerate(found[:-1]):
            with suppress(OSError):
                return self._open(family, address, share=1 / (len(found) - tried))
        family, *_, address = found[-1]
        return self._open(family, address, share=1)

    def _open(self, family: socket.AddressFamily, address: tuple[Any, ...], share: float) -> socket.socket:
        sock = socket.socket(family, socket.SOCK_STREAM)
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(max(self._exchange.deadline.left * share, 0.001))
            sock.connect(address)
            sock.settimeout(self.timeout)
            self._exchange.watch(sock)
        except BaseException:
            sock.close()
            raise
        return sock

    def connect(self) -> None:
        super().connect()
        if not self._exchange.deadline.left:  # the last check before the request's first byte
            raise TimeoutError
        self._exchange.connected = True


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _TlsConnection
