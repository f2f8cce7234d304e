"""One HTTP session at one target. Every request to a target is made here, inside its origins."""

from collections.abc import Sequence

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.http.cookies import Cookie
from captcha_pipeline.http.session import HttpError, Reply, Session, TooLarge
from captcha_pipeline.model.failures import Failure, Permanent, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms import blockers
from captcha_pipeline.sites.html.links import resolve_location
from captcha_pipeline.sites.redaction import shown_address

MAX_REDIRECTS = 10
SEE_ELSEWHERE = (301, 302, 303)
ASK_AGAIN_ELSEWHERE = (307, 308)
ACCEPT_PAGES = "text/html, */*;q=0.8"
ACCEPT_IMAGES = "image/png, image/jpeg, image/gif, */*;q=0.5"
_SHORTEST_SESSION_COOKIE = 16  # shorter ones are settings, such as a language


class Fetcher:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._session = Session(target.ca_file.certificates if target.ca_file else "")
        self._new_cookies: list[Cookie] = []
        self.password = ""  # the account's, which the site may repeat at any time in the session
        self.job_secrets: Sequence[str] = ()  # the token, and what the job at hand put in a password box
        self.job_values: Sequence[str] = ()

    @property
    def secrets(self) -> list[str]:
        """What must not be kept or logged, even if the site shows it."""
        cookies = (value for value in self._session.cookie_values if len(value) >= _SHORTEST_SESSION_COOKIE)
        return list(filter(None, [self.password, *self.job_secrets, *cookies]))

    def address(self, url: Url) -> str:
        """As a message may show it."""
        return printable(self.masked(url))

    def masked(self, url: Url, pageurl: Url | None = None) -> str:
        """Without the session, a secret or a value of the job's, but with what the user wrote in `pageurl`."""
        shown = url.public
        if self.password or self.job_secrets or self.job_values:
            shown = shown_address(url, self.target, [self.password, *self.job_secrets], self.job_values, pageurl)
        for secret in self.secrets:
            if len(secret) >= _SHORTEST_SESSION_COOKIE and "/" not in secret and secret in url.path:
                shown = shown.replace(secret, "*")
        return shown

    def take_new_cookies(self) -> tuple[Cookie, ...]:
        """Those that replies have set since the last call."""
        cookies, self._new_cookies = tuple(self._new_cookies), []
        return cookies

    def post(self, url: Url, deadline: Deadline, headers: dict[str, str], body: bytes) -> Reply:
        """Follows nothing. Raises HttpError."""
        require_declared(self.target, "the post", url)
        return self._request("POST", url, deadline, headers, body)

    def get(self, what: str, url: Url, deadline: Deadline, headers: dict[str, str], trail: list[Url]) -> Reply:
        """Follows redirects to a 2xx reply. Each URL goes on the `trail` before it is checked."""
        reply = self.follow(what, url, deadline, headers, trail)
        return reply if reply.status == 200 else require_success(f"{what} {self.address(reply.url)}", reply)

    def follow(
        self,
        what: str,
        url: Url,
        deadline: Deadline,
        headers: dict[str, str],
        trail: list[Url],
        *,
        has_values: bool = False,
    ) -> Reply:
        """As `get`, but to a reply of any status. No failure names a path that `has_values` of a job's."""
        for hop in range(MAX_REDIRECTS + 1):
            trail.append(url)
            require_declared(self.target, f"a redirect of {what}" if hop else what, url)
            try:
                reply = self._request("GET", url, deadline, headers)
            except HttpError as error:
                subject, outage = what if has_values else f"{what} {self.address(url)}", not isinstance(error, TooLarge)
                raise Transient(Reason.PAGE_ERROR, f"{subject} did not load: {error}", outage=outage) from None
            if reply.status not in (*SEE_ELSEWHERE, *ASK_AGAIN_ELSEWHERE) or "Location" not in reply.headers:
                return reply
            url = location(reply)
        raise Transient(Reason.PAGE_ERROR, f"{what} is still a redirect after {MAX_REDIRECTS} of them")

    def _request(
        self, method: str, url: Url, deadline: Deadline, headers: dict[str, str], body: bytes | None = None
    ) -> Reply:
        reply = self._session.request(method, url, deadline, headers=headers, body=body)
        self._new_cookies += reply.cookies
        return reply


def require_declared(target: Target, what: str, url: Url) -> None:
    if not target.allows(url):
        fix = "If you may automate it, add it to the target's origins."
        raise Permanent(Reason.UNDECLARED_TARGET, f"{what} leads to {printable(url.origin)}, outside the target. {fix}")


def location(reply: Reply) -> Url:
    try:
        return resolve_location(reply.url, reply.headers["Location"])
    except ValueError as error:
        where = printable(reply.url.origin)
        raise Permanent(Reason.UNDECLARED_TARGET, f"{where} redirects outside the target: a URL {error}.") from None


def require_success(subject: str, reply: Reply) -> Reply:
    if reply.status not in (200, 429) and (check := blockers.in_reply(reply.headers, reply.body)):
        raise blockers.blocked(subject, check)
    if not 200 <= require_no_outage(subject, reply).status < 300:
        raise Transient(Reason.PAGE_ERROR, f"{subject} answered {reply.status}")
    return reply


def require_no_outage(subject: str, reply: Reply) -> Reply:
    detail = f"{subject} answered {reply.status}"
    if reply.status == 429 or (reply.status == 503 and reply.retry_after is not None):
        raise Wait(Reason.TARGET_BUSY, detail, seconds=reply.retry_after)
    if reply.status >= 500:
        raise Transient(Reason.PAGE_ERROR, detail, outage=True)
    return reply


def is_temporary(failure: Failure) -> bool:
    """The site is down or busy, which says nothing of a session or of the settings."""
    return isinstance(failure, Wait) or (isinstance(failure, Transient) and failure.outage)
