"""One sign-in, in a new session: fill the form, post it in turn, and tell a refusal from an outage."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.config.sign_in import SignIn
from captcha_pipeline.http.session import HttpError, Reply
from captcha_pipeline.model.failures import Failure, Hold, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging import page_meets
from captcha_pipeline.sites.post import follow
from captcha_pipeline.sites.sign_in_form import extra_check, fill_sign_in, password_boxes
from captcha_pipeline.sites.sign_in_ledger import SIGN_IN_HOLD, Result
from captcha_pipeline.sites.site_session import ACCEPT_PAGES, Fetcher, require_declared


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
        with _holding_the_target():
            url = Url.parse(self._sign_in.pageurl)
            page = load_page(self.fetcher, "the sign-in page", url, deadline.within(self._http_timeout))
            submission = fill_sign_in(page, self._sign_in, password)
            require_declared(self.fetcher.target, "its form", submission.action)
            content_type, self._body = submission.encode({})
        if self._is_signed_in(page):
            fix = "Name something that only a signed-in page has, such as its sign-out link."
            raise Hold(f"{SIGN_IN_HOLD}the sign-in page itself meets signed_in, so that rule proves nothing. {fix}")
        self._action = submission.action
        self._headers = {
            "Accept": ACCEPT_PAGES,
            "Content-Type": content_type,
            "Origin": page.url.origin,
            "Referer": str(page.url),
        }

    def send(self, deadline: Deadline) -> None:
        deadline = deadline.within(self._http_timeout)
        try:
            reply = self._post(deadline)
        except Failure:
            self.result = Result.NO_ANSWER
            raise
        self._status = reply.status
        if landing := follow(self.fetcher, reply, deadline, self._headers["Referer"]).page:
            with suppress(Failure):  # the form's page can still tell
                self._landing = Page.of(landing)
        if self._landing and self._is_signed_in(self._landing):
            self.result = Result.ACCEPTED

    def confirm(self, url: Url, deadline: Deadline) -> Page:
        """The form's page, signed in."""
        try:
            page = load_page(self.fetcher, "the page", url, deadline.within(self._http_timeout))
        except Failure:
            self.require_no_refusal()
            raise
        if self._is_signed_in(page):
            self.result = Result.ACCEPTED
            return page
        where = printable(page.url.without_query)
        if self.result is Result.ACCEPTED:
            fix = "Fix that rule, or cancel the jobs whose pageurl is wrong, then resume."
            raise SignedOutAgain(f"{SIGN_IN_HOLD}it worked, but {where} does not meet signed_in. {fix}")
        raise self._refused(f"{where} does not meet signed_in")

    def require_no_refusal(self) -> None:
        """Goes by the sign-in's own reply, for when there is no form's page to go by."""
        forms = self._landing.forms if self._landing else []
        asks_again = any(map(password_boxes, forms)) or self._extra_check()
        if self.result is not Result.ACCEPTED and (asks_again or self._status >= 400):
            raise self._refused("the reply does not meet signed_in")

    def _post(self, deadline: Deadline) -> Reply:
        try:
            reply = self.fetcher.post(self._action, deadline, self._headers, self._body)
        except HttpError as error:
            raise Transient(Reason.PAGE_ERROR, f"the sign-in got no answer: {error}", outage=True) from None
        detail = f"the sign-in was answered {reply.status}"
        if reply.status == 429 or (reply.status == 503 and reply.retry_after is not None):
            raise Wait(Reason.TARGET_BUSY, detail, seconds=reply.retry_after)
        if reply.status >= 500 or reply.status == 408:
            raise Transient(Reason.PAGE_ERROR, detail, outage=True)
        return reply

    def _refused(self, evidence: str) -> Hold:
        fix = "Check sign_in.user, the password and signed_in"
        if extra := self._extra_check():
            fix = f"The site now asks for {extra}. Check the password, or ask the site for a service account"
        self.result = Result.REFUSED
        self.refusal = f"{SIGN_IN_HOLD}refused (answered {self._status}, and {evidence}). {fix}, then resume."
        return Hold(self.refusal)

    def _extra_check(self) -> str | None:
        return extra_check(self._landing, self._landing.forms) if self._landing else None

    def _is_signed_in(self, page: Page) -> bool:
        return page_meets(self._sign_in.signed_in, page)


def load_page(fetcher: Fetcher, what: str, url: Url, deadline: Deadline) -> Page:
    return Page.of(fetcher.get(what, url, deadline, {"Accept": ACCEPT_PAGES}, []))


def is_temporary(failure: Failure) -> bool:
    """The site is down or busy, which says nothing of a session or of the settings."""
    return isinstance(failure, Wait) or (isinstance(failure, Transient) and failure.outage)


@contextmanager
def _holding_the_target() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if is_temporary(failure):
            raise
        raise Hold(SIGN_IN_HOLD + failure.detail) from None
