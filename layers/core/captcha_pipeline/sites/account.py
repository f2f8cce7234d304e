"""A target's one account: its sessions, which are reused by one job at a time, and its turns at signing in."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from uuid import uuid4
from weakref import WeakKeyDictionary

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Target
from captcha_pipeline.model.failures import Failure, Hold, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.account_entries import Entries, with_entries_of
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.judging import page_meets
from captcha_pipeline.sites.leftovers import FormMemory
from captcha_pipeline.sites.post_plan import Plan
from captcha_pipeline.sites.sign_in import SignedOutAgain, SignInAttempt, load_page
from captcha_pipeline.sites.sign_in_ledger import SIGN_IN_HOLD, Result, SignInLedger, Turn
from captcha_pipeline.sites.site_session import Fetcher, is_temporary

# By target name; "" if none is set. It is asked at each sign-in, so a new password needs no restart.
Passwords = Callable[[str], str]

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5


class Account:
    """Safe to share among threads. Its sessions live in this process's memory, and nowhere else."""

    def __init__(
        self, name: str, target: Target, http_timeout: float, ledger: SignInLedger, passwords: Passwords, seats: int
    ) -> None:
        assert target.sign_in
        self._name, self._target, self._sign_in = name, target, target.sign_in
        self._http_timeout, self._ledger, self._passwords = http_timeout, ledger, passwords
        self._idle: deque[Fetcher] = deque()
        self._reuses_sessions = True
        self._session_memories: WeakKeyDictionary[Fetcher, FormMemory] = WeakKeyDictionary()
        self._seats = threading.Semaphore(seats)
        self._unrecorded_refusal: tuple[Turn, str] | None = None

    @contextmanager
    def seat(self) -> Iterator[None]:
        """A job frees its slot before its post, so the next waits a moment for that session, and saves a sign-in."""
        is_seated = self._seats.acquire(timeout=self._http_timeout / 3)
        try:
            yield
        finally:
            if is_seated:
                self._seats.release()

    def load(self, url: Url, deadline: Deadline) -> tuple[Fetcher, Page]:
        """A signed-in session, which is the caller's alone, and the form's page in it. Raises a Failure."""
        return self._reuse(url, deadline) or self.sign_in_and_load(url, deadline)

    def sign_in_and_load(self, url: Url, deadline: Deadline) -> tuple[Fetcher, Page]:
        """As `load`, in a new session."""
        try:
            return self._sign_in_once(url, deadline)
        except SignedOutAgain:  # once may be a site that has just ended all its sessions
            return self._sign_in_once(url, deadline)

    def session(self, url: Url, deadline: Deadline) -> Fetcher:
        """As `load`, for a caller who does not need the form's page, which may be gone once it is filed."""
        if reused := self._reuse(url, deadline):
            return reused[0]
        with self._signing_in(deadline) as (attempt, limit):
            if attempt.result is not Result.ACCEPTED:
                attempt.confirm(url, limit)
            return attempt.fetcher

    def give_back(self, fetcher: Fetcher) -> None:
        fetcher.job_secrets = fetcher.job_values = ()
        if self._reuses_sessions or self.session_memory(fetcher).is_empty:
            self._idle.append(fetcher)

    def session_memory(self, fetcher: Fetcher) -> FormMemory:
        return self._session_memories.setdefault(fetcher, FormMemory())

    def note_entries(self, pageurl: str, plan: Plan, deadline: Deadline) -> Entries:
        """Notes what a step is about to send, in whatever session, and returns what was noted before."""
        form = Url.parse(pageurl)
        key = sha256(f"{self._sign_in.user} {form.public}?{form.query}".encode()).hexdigest()
        return self._ledger.swap_entries(self._name, key, partial(with_entries_of, plan), deadline)

    def stop_reusing_sessions(self) -> None:
        self._reuses_sessions = False
        self._idle.clear()

    def try_sign_in(self, deadline: Deadline) -> bool:
        """For a person's test, with no form's page. False if the reply did not tell. Raises a Failure."""
        with self._signing_in(deadline) as (attempt, _):
            attempt.require_no_refusal()
            if attempt.result is Result.UNCONFIRMED:
                attempt.result = Result.NO_ANSWER  # or repeating the test would hold a target that works
            return attempt.result is Result.ACCEPTED

    def _reuse(self, url: Url, deadline: Deadline) -> tuple[Fetcher, Page] | None:
        try:
            fetcher = self._idle.pop()  # the last one used is the least likely to have expired
        except IndexError:
            return None
        try:
            page = load_page(fetcher, "the page", url, deadline.within(self._http_timeout))
        except Failure as failure:
            if is_temporary(failure):
                self.give_back(fetcher)
                raise
            return None  # to someone who is signed out, sites also answer 401, 403 or 404
        return (fetcher, page) if page_meets(self._sign_in.signed_in, page) else None

    def _sign_in_once(self, url: Url, deadline: Deadline) -> tuple[Fetcher, Page]:
        with self._signing_in(deadline) as (attempt, limit):
            return attempt.fetcher, attempt.confirm(url, limit)

    @contextmanager
    def _signing_in(self, deadline: Deadline) -> Iterator[tuple[SignInAttempt, Deadline]]:
        """Yields once the sign-in is answered. The turn lasts until the block has judged it."""
        if unrecorded := self._unrecorded_refusal:
            self._end(unrecorded[0], Result.REFUSED, unrecorded[1], deadline)
        attempt = SignInAttempt(self._target, self._sign_in, self._http_timeout)
        attempt.prepare(self._password(), deadline)
        turn = Turn(self._name, uuid4())
        limit = self._wait_for_turn(turn, deadline)
        try:
            attempt.send(limit)
            yield attempt, limit
        finally:
            self._end(turn, attempt.result, attempt.refusal, deadline)

    def _password(self) -> str:
        if password := self._passwords(self._name).strip():
            return password
        here = f"Export {self._sign_in.password_env or 'it, and name its variable in sign_in.password_env'}"
        raise Hold(f"{SIGN_IN_HOLD}no password is set. {here}, or on a stack use `set-password {self._name}`.")

    def _wait_for_turn(self, turn: Turn, deadline: Deadline) -> Deadline:
        """When the turn's requests must end. That is fixed first, so that even a frozen worker keeps to its turn."""
        patience = deadline.less(self._http_timeout).within(self._http_timeout)
        if not patience.left:
            raise Transient(Reason.OUT_OF_TIME, "too little time was left to sign in")
        pause = _FIRST_PAUSE
        while patience.left:
            limit = deadline.within(2 * self._http_timeout)
            grant = self._ledger.begin(turn, limit.left + self._http_timeout / 3, deadline)
            if grant.granted:
                return limit
            if grant.refusal:  # not a Hold, which could land after a person's `resume`
                raise Wait(Reason.TARGET_HELD, grant.refusal)
            time.sleep(min(pause * random.uniform(0.5, 1), patience.left))
            pause = min(2 * pause, _LONGEST_PAUSE)
        raise Wait(Reason.DEFERRED, "another sign-in to this target is under way")

    def _end(self, turn: Turn, result: Result, refusal: str, deadline: Deadline) -> None:
        """A refusal is remembered until it is recorded, since the database may be away."""
        if result is Result.REFUSED:
            self._unrecorded_refusal = turn, refusal
        self._ledger.end(turn, result, refusal, deadline)
        if result is Result.REFUSED:
            self._unrecorded_refusal = None
