"""One attempt at a claimed job: open, solve, post, record."""

import random
import time

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.model.captcha_types import TRAITS
from captcha_pipeline.model.delivery import Outcome
from captcha_pipeline.model.failures import Failure, LeaseLost, Transient, Wait
from captcha_pipeline.model.listener import AttemptReport, log_unexpected
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.provider.solving import Solve, Token
from captcha_pipeline.store import DatabaseUnavailable, Store, attempts
from captcha_pipeline.store.intake import Claim
from captcha_pipeline.store.slots import GateShut
from captcha_pipeline.target.visit import Visit


class Attempt:
    def __init__(self, store: Store, key: Secret, claim: Claim, deadline: Deadline) -> None:
        self._store, self._key, self._claim, self._deadline = store, key, claim, deadline
        self._timing = store.settings.timing
        self._started = time.monotonic()
        self._token: Token | None = None
        self._is_solving = False
        self._may_have_posted = False

    def run(self) -> Outcome:
        """Raises DatabaseUnavailable if the end could not be recorded; the lease's expiry then decides."""
        try:
            result = self._open_solve_post()
        except DatabaseUnavailable:
            raise
        except LeaseLost:
            return self._record_failure(None)
        except Exception as error:
            return self._record_failure(self._as_failure(error))
        if result.verdict is not Verdict.ACCEPTED:
            return self._record_failure(attempts.failure_from(result), result)
        outcome = self._store.run(self._deadline, attempts.record_success, self._claim, result)
        self._report(State.SUCCEEDED, transient=False)
        return outcome

    def _open_solve_post(self) -> PostResult:
        slot = self._claim.slot
        solve = Solve(self._store, self._key, slot, self._deadline)
        visit = Visit(self._claim.job, self._store.settings.targets[slot.lane.target], self._timing.http_timeout)
        time.sleep(slot.hold_off)
        challenge = visit.open(self._deadline)  # first, so an outage at the target costs no solve
        self._is_solving = True
        self._token = token = solve.run(challenge)
        self._is_solving = False
        self._begin_post(token)
        self._may_have_posted = True
        return visit.post(token.value, self._deadline)

    def _begin_post(self, token: Token) -> None:
        """Returns only once `posting` is committed, and a post can still end in time with a valid token."""
        http_timeout = self._timing.http_timeout
        token_limit = token.expiry.less(min(http_timeout, TRAITS[self._claim.job.type].token_life / 2))
        limit = self._deadline.less(http_timeout).within(token_limit.left)
        while limit.left and (quiet := self._store.run(self._deadline, attempts.begin_post, self._claim)):
            pause = quiet + random.uniform(0, self._timing.poll_interval / 2)
            if pause >= limit.left:
                raise GateShut(Reason.TARGET_BUSY, "the target's Retry-After outlasts the token or the attempt")
            time.sleep(pause)
        if not token_limit.left:
            raise Transient(Reason.TOKEN_EXPIRED, "the token was too old to arrive in time, and was not posted")
        if not limit.left:
            raise Transient(Reason.OUT_OF_TIME, "too little time was left for the post")

    def _as_failure(self, error: Exception) -> Failure:
        if isinstance(error, Failure) and not self._may_have_posted:
            return error
        log_unexpected("attempt failed unexpectedly", error)
        reason = Reason.POST_UNCONFIRMED if self._may_have_posted else Reason.INTERNAL_ERROR
        return Transient(reason, f"unexpected {type(error).__name__}; the log says where")

    def _record_failure(self, failure: Failure | None, result: PostResult | None = None) -> Outcome:
        outcome, state = self._store.run(
            self._deadline, attempts.record_failure, self._claim, failure, result, from_provider=self._is_solving
        )
        if isinstance(failure, Wait):
            self._report("parked", transient=False)
        elif failure and state is not State.CANCELLED:
            self._report(state if state.ended else "retry", transient=isinstance(failure, Transient))
        return outcome

    def _report(self, outcome: str, *, transient: bool) -> None:
        seconds = time.monotonic() - self._started
        solve_seconds = self._token.solve_seconds if self._token else None
        self._store.listener.attempt_ended(
            AttemptReport(self._claim.job.type, str(outcome), transient, seconds, solve_seconds)
        )
