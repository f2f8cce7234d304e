"""The connection under one request: it ends at the deadline, and knows whether it was ever made."""

import os
import socket
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

import urllib3
from requests import Response
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import allowed_gai_family

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.http.reply_head import TolerantResponse
from captcha_pipeline.http.watchdog import Watchdog

_watchdog = Watchdog()


class NoCertificates(Exception):
    """The bundle of trusted authorities cannot be read."""


@cache
def _tls_context(certificates: str, bundle: str) -> ssl.SSLContext:
    if certificates:
        return ssl.create_default_context(cadata=certificates)
    try:
        return ssl.create_default_context(cafile=bundle)
    except OSError:
        raise NoCertificates(f"no certificates in {bundle}. Check REQUESTS_CA_BUNDLE") from None


class Exchange(HTTPAdapter):
    """Sends one request. The timeouts of requests are per read, so its socket is shut down at the deadline."""

    def __init__(self, request_target: str, deadline: Deadline, certificates: str) -> None:
        super().__init__()
        self.request_target = request_target
        self._certificates = certificates
        self.deadline = deadline
        self.connected = False
        self.was_cut = False
        self._watched: socket.socket | None = None

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        """There is no pool to manage: each exchange has its own connection."""

    def get_connection_with_tls_context(self, request: Any, verify: Any, proxies: Any = None, cert: Any = None) -> Any:
        url = urllib3.util.parse_url(request.url)
        if url.scheme == "http":
            return _Pool(url.host or "", url.port or 80, exchange=self)
        context = _tls_context(self._certificates, os.environ.get("REQUESTS_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH)
        return _TlsPool(url.host or "", url.port or 443, exchange=self, ssl_context=context)

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The shared context verifies. The inherited method would load the CA bundle again for each connection."""

    def build_response(self, req: Any, resp: Any) -> Response:
        """The inherited method would also read the cookies, and print a traceback for a malformed one."""
        response = Response()
        response.status_code, response.headers, response.raw = resp.status, CaseInsensitiveDict(resp.headers), resp
        return response

    def watch(self, sock: socket.socket) -> None:
        self._watched = sock.dup()  # TLS takes the original over
        _watchdog.watch(self._watched, self.deadline)

    def close(self) -> None:
        if self._watched:
            self.was_cut = not _watchdog.release(self._watched)
            self._watched.close()


class _Connection(HTTPConnection):
    response_class = TolerantResponse

    def __init__(self, *args: Any, exchange: Exchange, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._exchange = exchange

    def putrequest(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        """Both requests and urllib3 have respelt the escapes of `url`."""
        super().putrequest(method, self._exchange.request_target, *args, **kwargs)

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
