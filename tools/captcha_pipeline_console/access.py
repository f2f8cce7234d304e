"""Who may see the console, and who may change anything through it."""

import secrets
from dataclasses import dataclass, field
from urllib.parse import urlencode

from flask import Response, abort, redirect, request
from werkzeug.wrappers import Response as AnyResponse

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_LOCKED = "Open the address that `captcha-pipeline console` printed. It is a new one each time the console starts."
_READING = ("GET", "HEAD")


def _new_secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True)
class Access:
    """The address's secret is exchanged for a cookie. A change needs the form token too, which only our pages have."""

    port: int
    read_only: bool
    secret: str = field(default_factory=_new_secret, repr=False)
    cookie: str = field(default_factory=_new_secret, repr=False)
    form_token: str = field(default_factory=_new_secret, repr=False)

    @property
    def host(self) -> str:
        return "127.0.0.1" if self.port == 80 else f"127.0.0.1:{self.port}"

    @property
    def origin(self) -> str:
        return f"http://{self.host}"

    @property
    def address(self) -> str:
        return f"{self.origin}/?{urlencode({'secret': self.secret})}"

    @property
    def _cookie_name(self) -> str:
        return f"captcha_pipeline_{self.port}"  # cookies know no ports, and two consoles may be open

    def turn_away(self) -> AnyResponse | None:
        """Runs before every request. None lets it through."""
        if request.headers.get("Host") != self.host:
            return _plain(421, f"The console answers only as {self.host}.")
        if request.method in _READING and _equal(request.args.get("secret"), self.secret):
            return self._let_in()
        if not _equal(request.cookies.get(self._cookie_name), self.cookie):
            return _plain(401, _LOCKED)
        if _is_embedded_elsewhere():
            return _plain(403, "Another site's page may not use the console.")
        if request.method not in _READING:
            self._require_a_change_of_our_own()
        return None

    def _let_in(self) -> AnyResponse:
        response = redirect("/", 303)
        response.set_cookie(self._cookie_name, self.cookie, httponly=True, samesite="Lax")
        return response

    def _require_a_change_of_our_own(self) -> None:
        if self.read_only:
            abort(403, "This console is read-only. Start it without --read-only to change anything.")
        if request.headers.get("Origin", self.origin) != self.origin:
            abort(403, "That request came from another site's page, so nothing was changed.")
        if not _equal(request.form.get("form_token"), self.form_token):
            abort(403, "That page is from an earlier console, so nothing was changed. Reload it and try again.")


def add_security_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _is_embedded_elsewhere() -> bool:
    """A link from elsewhere may open a page. Another port of this machine counts as elsewhere."""
    is_ours = request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
    return not is_ours and request.headers.get("Sec-Fetch-Dest") != "document"


def _equal(given: str | None, wanted: str) -> bool:
    return secrets.compare_digest((given or "").encode(), wanted.encode())


def _plain(status: int, text: str) -> Response:
    return Response(text + "\n", status, mimetype="text/plain")
