"""One attempt at a claimed job: look, open, solve, post, record."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.model.captcha_types import TRAITS, Challenge
from captcha_pipeline.model.delivery import Outcome
from captcha_pipeline.model.failures import Failure, LeaseLost, Permanent, Transient, Wait
from captcha_pipeline.model.listener import AttemptReport, log, log_unexpected
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.operations import lookups
from captcha_pipeline.operations.context import Context
from captcha_pipeline.provider.key import read_key
from captcha_pipeline.provider.solve import Solve, Token
from captcha_pipeline.rules.attempt_ends import failure_from
from captcha_pipeline.sites.filing.kept_reply import keep_reply
from captcha_pipeline.sites.filing.sent import describe_sent
from captcha_pipeline.sites.lookup import Finding, Presence
from captcha_pipeline.sites.visit import Visit
from captcha_pipeline.store import DatabaseUnavailable, NewerSchema, attempts
from captcha_pipeline.store.claims import Claim, Looked
from captcha_pipeline.store.slot_keeper import SlotKeeper
from captcha_pipeline.store.slots import GateShut


class Attempt:
    def __init__(self, pipeline: Context, claim: Claim, deadline: Deadline) -> None:
        self._pipeline, self._claim, self._deadline = pipeline, claim, deadline
        self._store, self._settings = pipeline.store, pipeline.settings
        self._target = pipeline.settings.targets[claim.record.target]
        self._slot_keeper = SlotKeeper(pipeline.store, claim.slot)
        self._probe = None
        if claim.check_name:
            from captcha_pipeline.operations.check_probe import Probe  # late: most workers never run a check

            self._probe = Probe.of(pipeline, claim, deadline)
        self._started = time.monotonic()
        self._is_solving = False
        self._may_have_posted = False

    def run(self) -> Outcome:
        """Raises DatabaseUnavailable if the end could not be recorded; the lease's expiry then decides."""
        try:
            result = self._visit()
        except DatabaseUnavailable:
            raise
        except LeaseLost:
            return self._record_failure(None)
        except NewerSchema:
            return self._record_failure(GateShut(Reason.DEFERRED, "a later release has upgraded the database"))
        except Exception as error:
            return self._record_failure(self._as_failure(error))
        if isinstance(result, Finding):
            return self._record_found(result)
        if result.verdict is Verdict.ACCEPTED:
            return self._record_success(result)
        return self._record_failure(failure_from(result), result)

    def _visit(self) -> PostResult | Finding:
        job, slot = self._claim.job, self._claim.slot
        if slot.lane.buys_solves:
            read_key(self._pipeline.key)  # without one, the page is not worth loading
        if slot.hold_off:
            time.sleep(slot.hold_off)
        self._pipeline.robots.check_robots_txt(self._target, Url.parse(job.pageurl), self._deadline)
        if self._probe:
            self._probe.before_page()
        with self._pipeline.visits.start(job, slot.lane.target) as visit:
            if self._target.lookup and (found := self._look_first(visit)):
                return found
            while (result := self._open_solve_post(visit)).verdict is Verdict.NEXT_STEP:  # the visit limits the steps
                self._may_have_posted = False
                self._store.run(self._deadline, attempts.end_step, self._claim)
            self._claim.reply = keep_reply(result)
            if self._probe:
                self._probe.after_post(visit, result, self._claim.seconds)
            return result

    def _look_first(self, visit: Visit) -> Finding | None:
        """The record, if the site has it already. If the look fails, the job goes ahead, and no lookup settles it."""
        claim, key = self._claim, None
        if claim.check_name:
            return None
        finding = Finding(Presence.UNCLEAR, "it was posted without a look first")
        limit = self._deadline.within(3 * self._settings.timing.http_timeout)
        try:
            search = lookups.search_for(self._pipeline, claim.record.target, claim.job)
            key = lookups.key_of(search)
            if claim.record.looks_first:
                lookups.check_allowed(self._pipeline, claim.record.target, claim.job, search, limit)
                finding = visit.look_up(search, limit)
        except Failure as failure:
            if isinstance(failure, Wait) or failure.seconds is not None:  # the site wants no further request now
                raise
            finding = Finding(Presence.UNCLEAR, f"the look before the post failed: {failure.detail}")
        claim.looked = Looked(key, finding.presence is Presence.ABSENT, finding.detail)
        return finding if finding.is_found else None

    def _open_solve_post(self, visit: Visit) -> PostResult:
        with self._timed("page_seconds"):
            challenge = visit.open(self._deadline)  # first, so an outage at the target costs no solve
        self._settings.require_authorized(visit.action, datetime.now(UTC))
        self._claim.sent = describe_sent(visit.steps, self._claim.job, self._target)
        bad_token = self._probe.bad_token_for(visit.action) if challenge and self._probe else None
        token = self._solve(challenge) if challenge and not bad_token else None
        self._begin_post(token)
        self._may_have_posted = True
        with self._timed("post_seconds"):
            return visit.post(token.value if token else bad_token, self._deadline)

    def _solve(self, challenge: Challenge) -> Token:
        if self._claim.slot.is_solved:
            raise Permanent(Reason.BAD_FORM, "a second step of the form has a CAPTCHA, and a job buys only one solve")
        self._is_solving = True
        token = Solve(self._settings, self._pipeline.key, self._slot_keeper, self._deadline).run(challenge)
        self._is_solving = False
        self._claim.seconds["solve_seconds"] = token.solve_seconds
        return token

    def _begin_post(self, token: Token | None) -> None:
        """Returns only once `posting` is committed, and a post can still end in time with a valid token."""
        timing = self._settings.timing
        limit = token_limit = self._deadline.less(timing.http_timeout)
        if token:
            token_limit = token.expiry.less(min(timing.http_timeout, TRAITS[self._claim.job.type].token_life / 2))
            limit = limit.within(token_limit.left)
        while limit.left and (quiet := self._try_to_begin_post()):
            pause = quiet + random.uniform(0, timing.poll_interval / 2)
            if pause >= limit.left:
                raise GateShut(Reason.TARGET_BUSY, "the target's Retry-After outlasts the token or the attempt")
            time.sleep(pause)
        if token and not token_limit.left:
            raise Transient(Reason.TOKEN_EXPIRED, "the token was too old to arrive in time, and was not posted")
        if not limit.left:
            raise Transient(Reason.OUT_OF_TIME, "too little time was left for the post")

    def _try_to_begin_post(self) -> float:
        quiet = self._store.run(self._deadline, attempts.begin_post, self._claim)
        self._slot_keeper.slot_closed()
        return quiet

    def _as_failure(self, error: Exception) -> Failure:
        if isinstance(error, Failure) and not self._may_have_posted:
            return error
        log_unexpected("attempt failed unexpectedly", error)
        reason = Reason.POST_UNCONFIRMED if self._may_have_posted else Reason.INTERNAL_ERROR
        return Transient(reason, f"a fault in the pipeline itself ({type(error).__name__}); the log says where")

    def _record_success(self, result: PostResult) -> Outcome:
        try:
            outcome = self._store.run(self._deadline, attempts.record_success, self._claim, result)
        except DatabaseUnavailable:
            job_id, receipt = self._claim.job.job_id, result.receipt
            detail = f"job {job_id}, receipt {receipt or 'none'}. If it ends unknown, resolve it as posted."
            log.error("post accepted but not recorded", extra={"job_id": job_id, "receipt": receipt, "detail": detail})
            raise
        self._report(State.SUCCEEDED, transient=False)
        return outcome

    def _record_found(self, finding: Finding) -> Outcome:
        outcome, state = self._store.run(self._deadline, attempts.record_found, self._claim, finding.receipt)
        if state in (State.SUCCEEDED, State.UNKNOWN):
            self._report(state, transient=False)
        return outcome

    def _record_failure(self, failure: Failure | None, result: PostResult | None = None) -> Outcome:
        outcome, state = self._store.run(
            self._deadline, attempts.record_failure, self._claim, failure, result, from_provider=self._is_solving
        )
        self._slot_keeper.slot_closed()
        if isinstance(failure, Wait):
            self._report("parked", transient=False)
        elif failure and state is not State.CANCELLED:
            self._report(state if state.ended else "retry", transient=isinstance(failure, Transient))
        return outcome

    def _report(self, outcome: str, *, transient: bool) -> None:
        if self._claim.check_name:
            return
        seconds, solve_seconds = time.monotonic() - self._started, self._claim.seconds.get("solve_seconds")
        self._store.listener.attempt_ended(
            AttemptReport(self._claim.job.type, str(outcome), transient, seconds, solve_seconds)
        )

    @contextmanager
    def _timed(self, column: str) -> Iterator[None]:
        began, seconds = time.monotonic(), self._claim.seconds
        try:
            yield
        finally:
            seconds[column] = seconds.get(column, 0) + time.monotonic() - began
