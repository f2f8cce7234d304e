"""One HTTP exchange, with a limit on its total time and size, that knows whether the request may have left."""

import ssl
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import BadStatusLine, HTTPException, RemoteDisconnected

import requests
import urllib3

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.version import __version__
from captcha_pipeline.http.cookies import Cookie, Cookies
from captcha_pipeline.http.exchange import Exchange, NoCertificates

USER_AGENT = f"captcha-pipeline/{__version__}"
MAX_REPLY_BYTES = 10_000_000  # after decompression
MAX_RETRY_AFTER = 7 * 86_400
_UNKNOWN_AUTHORITY = (18, 19, 20, 21)  # OpenSSL's codes for a self-signed certificate or a missing issuer
_CAUSES: tuple[tuple[type[BaseException], str], ...] = (  # the first that fits
    (TimeoutError, "timed out"),
    (RemoteDisconnected, "the server closed the connection without a reply"),
    (requests.exceptions.ChunkedEncodingError, "the reply was cut short"),
    (zlib.error, "the reply's compression is broken"),
    (BadStatusLine, "the reply is not HTTP"),
    (requests.exceptions.InvalidHeader, "a header is malformed"),
    (HTTPException, "the reply's headers are contradictory, or too large"),
)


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
    cookies: tuple[Cookie, ...] = field(default=(), repr=False)  # those that it sets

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

    def __init__(self, certificates: str = "") -> None:
        """`certificates`, in PEM form, are trusted in place of the public authorities."""
        self._cookies = Cookies()
        self._certificates = certificates

    @property
    def cookie_values(self) -> list[str]:
        return self._cookies.values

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
        exchange = Exchange(url.request_target, deadline, self._certificates)
        try:
            all_headers = {**own, **(headers or {}), **self._cookies.header_for(url)}
            prepared = requests.PreparedRequest()  # Request.prepare would also parse the address and make a cookie jar
            prepared.method, prepared.url, prepared.body = method, f"{url.origin}/", body
            prepared.prepare_headers(all_headers)
            prepared.prepare_content_length(body)
            with exchange.send(prepared, stream=True, timeout=max(deadline.left, 0.001)) as response:
                received = response.raw.headers
                cookies = self._cookies.keep(url, received.getlist("Set-Cookie"), received.get("Date", ""))
                content = b"" if response.is_redirect else _read(response)
        except NoCertificates as error:
            raise HttpError(str(error), sent=False) from None
        except (OSError, ValueError, HTTPException, urllib3.exceptions.HTTPError) as error:
            cause = _name_cause(error) if deadline.left else "timed out"
            raise HttpError(cause, sent=exchange.connected) from None
        finally:
            exchange.close()
        if exchange.was_cut:  # a reply without a length looks whole when it is cut
            raise HttpError("timed out", sent=True)
        return Reply(url, response.status_code, response.headers, content, cookies)


def _read(response: requests.Response) -> bytes:
    content = bytearray()
    for chunk in response.iter_content(65_536):
        content += chunk
        if len(content) > MAX_REPLY_BYTES:
            raise TooLarge(f"the reply is larger than {MAX_REPLY_BYTES // 1_000_000} MB", sent=True)
    return bytes(content)


def _name_cause(error: BaseException) -> str:
    """In words, from the innermost error. The outer ones' texts repeat the URL, query included."""
    outermost = error
    while not isinstance(error, ssl.SSLError) and (inner := error.__cause__ or error.__context__):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        fix = ". If a target has a private authority, set its ca_file" * (error.verify_code in _UNKNOWN_AUTHORITY)
        return f"[{error.reason}] certificate verify failed: {error.verify_message}{fix}"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    known = (words for kind, words in _CAUSES if isinstance(error, kind) or isinstance(outermost, kind))
    return next(known, f"the request or its reply is malformed ({type(error).__name__})")
