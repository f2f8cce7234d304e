"""One sign-in, in a new session: fill the form, post it in turn, and tell a refusal from an outage."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.config.sign_in import SignIn
from captcha_pipeline.http.session import HttpError, Reply
from captcha_pipeline.model.failures import Failure, Hold, Transient
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.continue_pages import continuation
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.submission import Submission
from captcha_pipeline.sites.judging import page_meets
from captcha_pipeline.sites.judging.advice import on_shared_account
from captcha_pipeline.sites.post import follow
from captcha_pipeline.sites.sign_in_form import extra_check, fill_sign_in, password_boxes
from captcha_pipeline.sites.sign_in_ledger import SIGN_IN_HOLD, Result
from captcha_pipeline.sites.site_session import ACCEPT_PAGES, Fetcher, is_temporary, require_declared, require_no_outage

MAX_CONTINUE_PAGES = 3  # in a row


class SignedOutAgain(Hold):
    """The site accepted the sign-in, yet the form's page is not signed in."""


class SignInAttempt:
    """Call `prepare`, then `send` and `confirm` within a turn. However they end, `result` says what is known."""

    def __init__(self, target: Target, sign_in: SignIn, http_timeout: float) -> None:
        self.fetcher = Fetcher(target)
        self.result = Result.UNCONFIRMED
        self.refusal = ""
        self._sign_in = sign_in
        self._http_timeout = http_timeout
        self._status = 0
        self._landing: Page | None = None  # where the sign-in led

    def prepare(self, password: str, deadline: Deadline) -> None:
        """What is wrong here is wrong for every job, so it holds the target and fails none of them."""
        self.fetcher.password = password
        with _holding_the_target():
            url, deadline = Url.parse(self._sign_in.pageurl), deadline.within(self._http_timeout)
            page = self._passed_on(load_page(self.fetcher, "the sign-in page", url, deadline), deadline)
            submission = fill_sign_in(page, self._sign_in, password, self.fetcher.target.charset)
            require_declared(self.fetcher.target, "its form", submission.action)
            self._request = _request(page, submission)
        if self._is_signed_in(page):
            fix = "Name something that only a signed-in page has, such as its sign-out link."
            raise Hold(f"{SIGN_IN_HOLD}the sign-in page itself meets signed_in, so that rule proves nothing. {fix}")

    def send(self, deadline: Deadline) -> None:
        deadline = deadline.within(self._http_timeout)
        reply = self._post_password(deadline)
        self._status = reply.status
        answer = follow(self.fetcher, reply, deadline, self._request.headers["Referer"])
        self._landing = answer.form_page if answer.content and not answer.content.trouble else None
        if self._landing:
            with _holding_the_target():
                self._landing = self._passed_on(self._landing, deadline, follows_the_password=not answer.redirects)
            if self._is_signed_in(self._landing):
                self.result = Result.ACCEPTED

    def confirm(self, url: Url, deadline: Deadline) -> Page:
        """The form's page, signed in."""
        try:
            deadline = deadline.within(self._http_timeout)
            page = self._passed_on(load_page(self.fetcher, "the page", url, deadline), deadline)
        except Failure:
            self.require_no_refusal()
            raise
        if self._is_signed_in(page):
            self.result = Result.ACCEPTED
            return page
        where = self.fetcher.address(page.url)
        if self.result is Result.ACCEPTED:
            fix = f"{self._shared_account}Fix that rule, or cancel the jobs whose pageurl is wrong, then resume."
            raise SignedOutAgain(f"{SIGN_IN_HOLD}it worked, but {where} does not meet signed_in. {fix}")
        raise self._refused(f"{where} does not meet signed_in")

    def require_no_refusal(self) -> None:
        """Goes by the sign-in's own reply, for when there is no form's page to go by."""
        forms = self._landing.forms if self._landing else []
        asks_again = any(map(password_boxes, forms)) or self._extra_check()
        if self.result is not Result.ACCEPTED and (asks_again or self._status >= 400):
            raise self._refused("the reply does not meet signed_in")

    def _post_password(self, deadline: Deadline) -> Reply:
        """A wrong password may crash the application, or be answered so slowly that a gateway gives up.

        The sign-in page has just loaded, so an error or silence now counts as a password that may have been refused.
        """
        request = self._request
        try:
            reply = self.fetcher.post(request.action, deadline, request.headers, request.body)
        except HttpError as error:
            if not error.sent:
                self.result = Result.NO_ANSWER
            raise _no_answer(error) from None
        if reply.status in (408, 429) or (reply.status == 503 and reply.retry_after is not None):
            self.result = Result.NO_ANSWER
        return _require_an_answer(reply)

    def _passed_on(self, page: Page, deadline: Deadline, *, follows_the_password: bool = False) -> Page:
        """The page at which single sign-on's Continue pages end."""
        for _ in range(MAX_CONTINUE_PAGES):
            if self._is_signed_in(page):
                break
            page.where = self.fetcher.address(page.url)
            if not (submission := continuation(page, follows_the_password=follows_the_password)):
                break
            require_declared(self.fetcher.target, "its Continue page", submission.action)
            reply = _require_an_answer(_post(self.fetcher, _request(page, submission), deadline))
            answer = follow(self.fetcher, reply, deadline, str(page.url))
            page, follows_the_password = (
                answer.form_page or Page.of(reply),
                follows_the_password and not answer.redirects,
            )
        return page

    @property
    def _shared_account(self) -> str:
        advice = on_shared_account(self.fetcher.target)
        return f"{advice}. Or else: " if advice else ""

    def _refused(self, evidence: str) -> Hold:
        fix = "Check sign_in.user, the password and signed_in"
        if extra := self._extra_check():
            fix = f"The site now asks for {extra}. Check the password, or ask the site for a service account"
        elif self._status < 400 and not (self._landing and any(map(password_boxes, self._landing.forms))):
            fix = self._shared_account + fix
        self.result = Result.REFUSED
        self.refusal = f"{SIGN_IN_HOLD}refused (answered {self._status}, and {evidence}). {fix}, then resume."
        return Hold(self.refusal)

    def _extra_check(self) -> str | None:
        return extra_check(self._landing, self._landing.forms) if self._landing else None

    def _is_signed_in(self, page: Page) -> bool:
        return page_meets(self._sign_in.signed_in, page)


class _Request(NamedTuple):
    action: Url
    headers: dict[str, str]
    body: bytes


def _request(page: Page, submission: Submission) -> _Request:
    content_type, body = submission.encode({})
    origin = {"Origin": page.url.origin, "Referer": str(page.url)}
    return _Request(submission.action, {"Accept": ACCEPT_PAGES, "Content-Type": content_type, **origin}, body)


def _post(fetcher: Fetcher, request: _Request, deadline: Deadline) -> Reply:
    try:
        return fetcher.post(request.action, deadline, request.headers, request.body)
    except HttpError as error:
        raise _no_answer(error) from None


def _no_answer(error: HttpError) -> Transient:
    return Transient(Reason.PAGE_ERROR, f"the sign-in got no answer: {error}", outage=True)


def _require_an_answer(reply: Reply) -> Reply:
    if reply.status == 408:
        raise Transient(Reason.PAGE_ERROR, "the sign-in answered 408", outage=True)
    return require_no_outage("the sign-in", reply)


def load_page(fetcher: Fetcher, what: str, url: Url, deadline: Deadline) -> Page:
    page = Page.of(fetcher.get(what, url, deadline, {"Accept": ACCEPT_PAGES}, []))
    if page.url != url:
        page.where = printable(fetcher.masked(page.url, url))
    return page


@contextmanager
def _holding_the_target() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if is_temporary(failure):
            raise
        raise Hold(SIGN_IN_HOLD + failure.detail) from None
