"""A site with one CAPTCHA-protected form for each type, which checks what a real one would."""

import re
import secrets
import time
from dataclasses import dataclass
from html import escape
from itertools import count
from typing import Any
from urllib.parse import quote, unquote

from captcha_pipeline_testing.simulators import picture
from captcha_pipeline_testing.simulators.faults import Fault, Status
from captcha_pipeline_testing.simulators.pages import FORMS, Form, form_page, refusal_page, thanks_page
from captcha_pipeline_testing.simulators.provider import SimulatedProvider
from captcha_pipeline_testing.simulators.simulator import Simulator
from captcha_pipeline_testing.simulators.submissions import without_job
from captcha_pipeline_testing.simulators.wire import Request, Response

_SESSION_COOKIE = re.compile(r"\bsession=(\w+)")
_NOT_FOUND = Response(404, "<h1>Not found</h1>")


@dataclass
class _Session:
    id: str
    csrf_token: str
    job_id: str | None
    reference: str | None = None

    @property
    def image(self) -> bytes:
        return picture.draw(self.id, self.job_id)


class SimulatedSite(Simulator):
    """Forms at /recaptcha_v2, /recaptcha_v2_invisible, /recaptcha_v3, /turnstile, /hcaptcha and /image.

    The same are served under any prefix, as in /shop/turnstile; other paths are a 404. Each form posts to its own
    path, and needs its session's cookie and `csrf_token`, and a token from `provider`. Its other controls (`name`,
    `email`, `topic`, `message`, `newsletter`) are optional. The options are also attributes, and may be changed.

    token_life  seconds from the end of the solve
    redirect    accept with a 303 to /thanks, instead of directly
    idempotent  answer a repeated Idempotency-Key with the first receipt, and accept nothing
    robots      the text of /robots.txt, or a fault to answer it with; None is a 404. Its requests are kept apart, in
                `robots_requests`: `requests`, scripts and `latency` leave them out.
    """

    ENDPOINTS = ("page", "image", "post", "thanks")

    def __init__(
        self,
        provider: SimulatedProvider,
        *,
        token_life: float = 120,
        redirect: bool = False,
        idempotent: bool = False,
        robots: str | Fault | None = None,
        latency: float = 0,
        port: int = 0,
    ) -> None:
        super().__init__(latency, port)
        self.token_life = token_life
        self.redirect = redirect
        self.idempotent = idempotent
        self.robots = robots
        self.more_controls = ""  # HTML for every form
        self.robots_requests: list[Request] = []
        self._provider = provider
        self._sessions: dict[str, _Session] = {}
        self._references: dict[str | None, str] = {}
        self._job_numbers = count(1)
        self._reference_numbers = count(1)

    def job(self, job_id: str | None = None, type: str = "recaptcha_v2", **keys: Any) -> dict[str, Any]:
        """A job message that succeeds here. `keys` replace the message's; None leaves one out.

        `invisible=True` picks that page. The page's address ends in ?job=ID, by which the site knows whose page load
        a request is, and the site key names the job to the provider. A post is known by its Idempotency-Key alone.
        """
        job_id = job_id or f"job-{next(self._job_numbers)}"
        name = f"{type}_invisible" if keys.get("invisible") else type
        form = FORMS[name]
        message = {
            "job_id": job_id,
            "type": form.type,
            "pageurl": f"{self.url}/{name}?job={quote(job_id, safe='')}",
            "submit_url": f"{self.url}/{name}",
            "sitekey": None if "googlekey" in keys else form.sitekey_for(job_id),
            "action": form.action,
            "fields": {"name": "Ada Lovelace", "email": "ada@example.test"},
        }
        if form.type == "image":
            message |= {"image_selector": "#captcha", "token_field": form.token_field}
        return {key: value for key, value in (message | keys).items() if value is not None}

    def target(self, **keys: Any) -> dict[str, Any]:
        """This site's [targets.NAME] table, with a rate limit too high to be felt. `keys` as in `job`."""
        table = {
            "origins": [self.url],
            "authorization": "A simulated site on this machine",
            "max_per_minute": 1_000_000,
            "success": {"text": "Thank you"},
            "failure": {"text": "errorlist"},
            "receipt": "#reference",
            "idempotent": self.idempotent,
        }
        return {key: value for key, value in (table | keys).items() if value is not None}

    def posts(self, job_id: str | None = None) -> list[Request]:
        """Every post that arrived, accepted or not."""
        return self.requests("post", job_id)

    def accepted(self, job_id: str | None = None) -> list[Request]:
        """The posts that took effect, whatever the client was told."""
        return [post for post in self.posts(job_id) if post.accepted]

    def reference(self, job_id: str) -> str | None:
        """The receipt of the job's first accepted post."""
        return self._references.get(job_id)

    def _meet(self, request: Request) -> Fault:
        if request.path != "/robots.txt":
            return super()._meet(request)
        with self._lock:
            self.robots_requests.append(request)
            self._note_holds(self.robots)
            self._signal()
        if isinstance(self.robots, str):
            return Status(200, self.robots, {"Content-Type": "text/plain; charset=utf-8"})
        return self.robots or Status(404)

    def _describe(self, request: Request) -> None:
        form = _form_at(request.path)
        request.type = form.type if form else None
        if request.method == "POST":
            request.endpoint = "post"
            request.job_id = unquote(request.headers.get("Idempotency-Key", "")) or None
        elif request.path in ("/captcha.png", "/thanks"):
            session = self._session(request)
            request.endpoint, request.type = ("thanks", None) if request.path == "/thanks" else ("image", "image")
            request.job_id = session.job_id if session else None
        else:
            request.endpoint, request.job_id = "page", request.value("job") or None

    def _session(self, request: Request) -> _Session | None:
        cookie = _SESSION_COOKIE.search(request.headers.get("Cookie", ""))
        return self._sessions.get(cookie[1]) if cookie else None

    def _respond(self, request: Request) -> Response:
        form, session = _form_at(request.path), self._session(request)
        if request.endpoint == "post" and form:
            return self._post(request, form, session)
        if request.endpoint == "page" and form:
            session = session or _Session(secrets.token_hex(16), secrets.token_hex(16), request.job_id)
            self._sessions[session.id] = session
            cookie = {"Set-Cookie": f"session={session.id}; Path=/; HttpOnly"}
            page = form_page(form, escape(request.path), session.csrf_token, request.job_id, self.more_controls)
            return Response(200, page, cookie)
        if request.endpoint == "image" and session:
            return Response(200, session.image, {"Content-Type": "image/png"})
        if request.endpoint == "thanks" and session and session.reference:
            return Response(200, thanks_page(session.reference))
        return _NOT_FOUND

    def _post(self, request: Request, form: Form, session: _Session | None) -> Response:
        if session is None:
            return _refuse(request, "no session")
        if self.idempotent and request.job_id and request.job_id in self._references:
            request.outcome, session.reference = "duplicate", self._references[request.job_id]
        elif reason := self._reason_to_refuse(request, form, session):
            return _refuse(request, reason)
        else:
            request.outcome, request.accepted = "accepted", True
            session.reference = f"REF-{next(self._reference_numbers):06}"
            self._references.setdefault(request.job_id, session.reference)
        if self.redirect:
            return Response(303, headers={"Location": "/thanks"})
        return Response(200, thanks_page(session.reference))

    def _reason_to_refuse(self, request: Request, form: Form, session: _Session) -> str | None:
        if request.value("csrf_token") != session.csrf_token:
            return "wrong CSRF token"
        task = self._provider.redeem(request.value(form.token_field))
        if task is None:
            return "unknown or spent token"
        if task.type != form.type:
            return "token for another type"
        if form.type == "image":
            return None if task.image == session.image else "answer to another picture"
        asked = task.parameters
        if without_job(asked.get("googlekey", asked.get("sitekey", ""))) != form.sitekey:
            return "token for another site key"
        if asked["pageurl"].partition("?")[0] != self.url + request.path:
            return "token for another page"
        if (asked.get("invisible") == "1", asked.get("action")) != (form.invisible, form.action):
            return "token for another widget or action"
        return "expired token" if time.monotonic() - task.ends_at > self.token_life else None


def _form_at(path: str) -> Form | None:
    return FORMS.get(path.rpartition("/")[2])


def _refuse(request: Request, reason: str) -> Response:
    request.outcome = reason
    return Response(200, refusal_page(reason))
