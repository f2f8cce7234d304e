"""A simulated partner portal: a sign-in, a form in steps that takes a file, and a page to look filings up."""

import re
import secrets
from dataclasses import dataclass, field
from html import escape
from urllib.parse import quote

from captcha_pipeline_testing.simulators import Simulator
from captcha_pipeline_testing.simulators.wire import Response

USER = "acme-filings"
PASSWORD = "correct h0rse & b\u00e4ttery"
PASSWORD_ENV = "SIMULATED_PORTAL_PASSWORD"
SITEKEY = "portal-site-key"
WIDGET = f'<div class="g-recaptcha" data-sitekey="{SITEKEY}"></div>'
_FIRST_STEP = """<label>Reference <input name="reference" required></label>
    <label>Report <input type="file" name="report" accept=".pdf,.bin" multiple></label>"""
_LATER_STEP = '<h1>Please review part {number}</h1><label>Note {number} <input name="note{number}"></label>'
_GETS = {"/login": "sign_in_page", "/home": "home", "/file": "page", "/filings": "lookup"}


@dataclass
class Filing:
    job_id: str
    user: str
    fields: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)  # by control: each file's name and SHA-256
    steps_done: int = 0


@dataclass
class _Session:
    csrf_token: str = field(default_factory=lambda: secrets.token_hex(8))
    user: str | None = None
    draft: Filing | None = None


class SimulatedPortal(Simulator):
    """The last of a form's posts is the endpoint "post", and files; the others are "step". Options are attributes.

    steps         how many posts a filing takes
    widget_at     the step that has the reCAPTCHA: by default the last, and with 0 none
    signed_out    how the form's page answers then: "redirect" to the sign-in, "blank" (a 200) or a status
    home_html     what follows a sign-in, in place of a page with the sign-out link

    Like many real ones, it keeps a draft in the session, so two jobs that share one spoil each other's filings.
    """

    ENDPOINTS = (*_GETS.values(), "sign_in", "step", "post", "other")

    def __init__(self, provider, *, steps=3, widget_at=None, signed_out="redirect", home_html=None):
        super().__init__(latency=0)
        self.steps, self.signed_out = steps, signed_out
        self.widget_at = steps if widget_at is None else widget_at
        self.home_html = home_html
        self.password = PASSWORD
        self.has_one_session = False  # if so, each sign-in ends the others
        self.session_ids = []  # all that were ever given out
        self.provider = provider
        self._sessions = {}
        self._filings = []

    def job(self, job_id, **keys):
        pageurl = f"{self.url}/file?job={quote(job_id, safe='')}"
        message = {"job_id": job_id, "pageurl": pageurl, "fields": {"reference": f"ref-{job_id}"}}
        return message | ({} if self.widget_at else {"type": "none"}) | keys

    def target(self, sign_in=(), **keys):
        """Its [targets.NAME] table. `keys` replace the table's, and None leaves one out; `sign_in` updates that."""
        account = {"pageurl": f"{self.url}/login", "user": USER, "password_env": PASSWORD_ENV}
        table = {
            "origins": [self.url],
            "authorization": "A simulated portal on this machine",
            "max_per_minute": 1_000_000,
            "success": {"text": "Thank you"},
            "failure": {"text": "Not accepted"},
            "next_step": {"text": "Please review"} if self.steps > 1 else None,
            "receipt": "#receipt",
            "sign_in": account | {"signed_in": {"selector": "#logout"}} | dict(sign_in),
        }
        return {key: value for key, value in (table | keys).items() if value is not None}

    def lookup(self):
        """For `target(lookup=...)`."""
        return {"url": self.url + "/filings?ref={fields.reference}", "found": {"text": "Received"}}

    def sign_ins(self):
        return self.requests("sign_in")

    def posts(self, job_id=None):
        """The last steps that arrived, filed or not."""
        return self.requests("post", job_id)

    def accepted(self, job_id=None):
        return [post for post in self.posts(job_id) if post.accepted]

    def filings(self, job_id=None):
        with self._lock:
            return [filing for filing in self._filings if job_id in (None, filing.job_id)]

    def end_sessions(self):
        with self._lock:
            self._sessions.clear()

    def _describe(self, request):
        request.job_id = request.value("job") or request.value("ref").removeprefix("ref-") or None
        if request.method == "GET":
            request.endpoint = _GETS.get(request.path, "other")
        elif request.path == "/file":
            request.endpoint = "post" if request.value("step") == str(self.steps) else "step"
        else:
            request.endpoint = "sign_in" if request.path == "/login" else "other"

    def _respond(self, request):
        cookie = re.search(r"\bportal=(\w+)", request.headers.get("Cookie", ""))
        session = self._sessions.get(cookie and cookie[1])
        if request.endpoint == "other":
            return Response(404, "<h1>Not found</h1>")
        if request.endpoint == "sign_in_page":
            return self._sign_in_page()
        if request.endpoint == "sign_in":
            return self._sign_in(request, session)
        if not (session and session.user):
            request.outcome = "signed out"
            if self.signed_out == "redirect":
                return Response(302, headers={"Location": "/login"})
            return Response(200 if self.signed_out == "blank" else self.signed_out, "<p>Members only.</p>")
        if request.endpoint == "home":
            return Response(200, self.home_html) if self.home_html else _inside("<h1>Welcome</h1>")
        if request.endpoint == "lookup":
            found = any(filing.fields["reference"] == request.value("ref") for filing in self._filings)
            return _inside(f"<p>{escape(request.value('ref'))}: {'Received' if found else 'nothing on file'}</p>")
        if request.endpoint == "page":
            session.draft = Filing(request.job_id, session.user)
            return self._form(session)
        return self._take_step(request, session)

    def _new_session(self, user=None):
        self.session_ids.append(session_id := secrets.token_hex(16))
        session = self._sessions[session_id] = _Session(user=user)
        return session, {"Set-Cookie": f"portal={session_id}; Path=/; HttpOnly"}

    def _sign_in_page(self, notice=""):
        session, cookie = self._new_session()
        page = f"""<form action="/search"><input name="q"></form>{notice}
            <form method="post" action="/login"><input type="hidden" name="csrf" value="{session.csrf_token}">
            <input name="login"><input type="password" name="secret"><button>Sign in</button></form>"""
        return Response(200, page, cookie)

    def _sign_in(self, request, session):
        given = tuple(map(request.value, ("login", "secret", "csrf")))
        request.accepted = bool(session) and given == (USER, self.password, session.csrf_token)
        if not request.accepted:
            return self._sign_in_page("<p>Wrong user or password.</p>")
        if self.has_one_session:
            self._sessions.clear()
        return Response(303, headers={"Location": "/home", **self._new_session(USER)[1]})

    def _form(self, session):
        number = session.draft.steps_done + 1
        controls = _FIRST_STEP if number == 1 else _LATER_STEP.format(number=number)
        return _inside(
            f"""<form method="post" action="/file?job={quote(session.draft.job_id or "", safe="")}"
            enctype="multipart/form-data"><input type="hidden" name="csrf" value="{session.csrf_token}">
            <input type="hidden" name="step" value="{number}">{controls}{WIDGET if number == self.widget_at else ""}
            <button>Continue</button></form>"""
        )

    def _take_step(self, request, session):
        draft = session.draft
        if reason := self._reason_to_refuse(request, session):
            request.outcome = reason
            return _inside(f"<p>Not accepted: {reason}</p>")
        draft.steps_done += 1
        draft.files |= request.files
        own = ("csrf", "step", "report", "g-recaptcha-response")
        draft.fields |= {name: request.value(name) for name in request.fields if name not in own}
        if draft.steps_done < self.steps:
            return self._form(session)
        request.accepted, request.outcome, session.draft = True, "accepted", None
        self._filings.append(draft)
        return _inside(f'<h1>Thank you</h1><p id="receipt">F-{len(self._filings):06}</p>')

    def _reason_to_refuse(self, request, session):
        draft = session.draft
        if request.value("csrf") != session.csrf_token:
            return "wrong CSRF token"
        if not draft or (draft.job_id, str(draft.steps_done + 1)) != (request.job_id, request.value("step")):
            return "another draft is open"
        if draft.steps_done + 1 == self.widget_at and not self.provider.redeem(request.value("g-recaptcha-response")):
            return "unknown or spent token"
        return None


def _inside(html):
    return Response(200, f'<!doctype html><a id="logout" href="/logout">Sign out</a>{html}')
