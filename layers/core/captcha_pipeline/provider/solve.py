"""One solve inside a slot: record the intent, submit once, and poll that task until it ends."""

import random
import time
from dataclasses import dataclass, field
from typing import Protocol

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import TRAITS, CaptchaType, Challenge
from captcha_pipeline.model.failures import Failure, Permanent, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.provider.client import Kind, Provider, ProviderReply, ThreadsInfo
from captcha_pipeline.provider.key import read_key


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    expiry: Deadline
    solve_seconds: float


class SlotLedger(Protocol):
    """Where a solve records what becomes of its slot."""

    def begin_submit(self, deadline: Deadline) -> Deadline | float:
        """The deadline by which the submit must end, or the seconds until it may be asked for again."""

    def task_may_run(self, may_run: bool) -> None:
        """Kept true to what is known, so that whoever ends the attempt can free the slot or not."""

    def record_task(self, task_id: str, deadline: Deadline) -> None: ...

    def task_solved(self) -> None:
        """The slot is then freed by whatever is recorded next."""

    def honour(self, busy: Failure, deadline: Deadline) -> None: ...


class Solve:
    def __init__(self, settings: Settings, key: Secret, ledger: SlotLedger, deadline: Deadline) -> None:
        """Raises Wait if there is no key."""
        self._secret, self._ledger, self._deadline = key, ledger, deadline
        self._settings, self._timing = settings, settings.timing
        self._key = read_key(key)
        self._provider = Provider(settings.provider.base_url, self._key, self._timing.http_timeout)
        self._last_call = deadline.less(self._timing.http_timeout)  # what is left after it belongs to the post

    def run(self, challenge: Challenge) -> Token:
        """Raises a Failure."""
        task_id = self._submit(challenge)
        submitted = time.monotonic()
        self._ledger.record_task(task_id, self._deadline)
        token = self._poll(challenge.type, task_id, submitted)
        self._ledger.task_solved()
        return token

    def _submit(self, challenge: Challenge) -> str:
        limit = self._wait_for_turn(challenge.type)
        self._ledger.task_may_run(True)
        reply = self._provider.submit(challenge, limit)
        if reply.kind is Kind.OK:
            return reply.value
        if reply.kind is Kind.UNREADABLE:
            detail = f"the submit may have bought a task: {reply.code}"
            raise Transient(Reason.SUBMIT_UNKNOWN, detail, outage=True, seconds=reply.retry_after)
        self._ledger.task_may_run(False)
        if reply.kind is Kind.BUSY_OR_ACCOUNT and self._has_no_plan():
            raise self._account_error(f"{reply.code} while threads were free, so the key has no plan")
        raise self._failure(reply)

    def _wait_for_turn(self, captcha_type: CaptchaType) -> Deadline:
        too_late = self._last_call.less(self._settings.first_wait(captcha_type))
        if not too_late.left:
            raise Transient(Reason.OUT_OF_TIME, "too little time was left for a solve and a post")
        while not isinstance(turn := self._ledger.begin_submit(too_late), Deadline):
            if turn >= too_late.left:
                raise Wait(Reason.SUBMIT_RATE, "provider.submits_per_second left no turn in time")
            time.sleep(turn * random.uniform(1, 1.05))
        return turn.within(self._last_call.left)

    def _poll(self, captcha_type: CaptchaType, task_id: str, submitted: float) -> Token:
        give_up_at = min(submitted + self._settings.solve_deadline(captcha_type), self._last_call.at)
        last_unsolved = submitted  # the token can be as old as this
        next_poll = submitted + self._settings.first_wait(captcha_type)
        last_code = "no poll fitted"
        while next_poll <= give_up_at:
            time.sleep(Deadline(next_poll).left)
            asked = time.monotonic()  # the next poll counts from here, so that a slow reply adds no delay
            reply = self._provider.poll(task_id, self._last_call)
            last_code, pause = reply.code, self._timing.poll_interval * random.uniform(1, 1.02)
            match reply.kind:
                case Kind.OK:
                    expiry = Deadline(last_unsolved + TRAITS[captcha_type].token_life)
                    return Token(reply.value, expiry, time.monotonic() - submitted)
                case Kind.PENDING:
                    last_unsolved = asked
                case _ if reply.ends_task or reply.kind is Kind.ACCOUNT:
                    self._ledger.task_may_run(not reply.ends_task)
                    raise self._failure(reply)
                case Kind.TRANSIENT | Kind.BUSY | Kind.BUSY_OR_ACCOUNT | Kind.PERMANENT:  # the last: an unknown code
                    pause *= 2
            next_poll = asked + pause
            if reply.retry_after:
                next_poll = max(next_poll, time.monotonic() + reply.retry_after + random.uniform(0, pause / 2))
                busy = Wait(Reason.PROVIDER_BUSY, f"a poll was answered with {reply.code}", seconds=reply.retry_after)
                self._ledger.honour(busy, self._deadline)
        raise Transient(Reason.SOLVE_TIMEOUT, f"no result within solve_deadline; last reply: {last_code}", outage=True)

    def _has_no_plan(self) -> bool:
        """One reading proves nothing, since a thread may have come free just after the refusal."""
        for pause in (0, self._timing.poll_interval):
            time.sleep(min(pause, self._deadline.left))
            info = self._provider.threads_info(self._deadline)
            if not isinstance(info, ThreadsInfo):
                return info.kind is Kind.ACCOUNT
            if 0 < info.threads <= info.working:
                return False
        return True

    def _account_error(self, cause: str) -> Failure:
        if read_key(self._secret, anew=True) != self._key:
            return Wait(Reason.DEFERRED, "the API key was changed during the attempt")
        return Wait(Reason.ACCOUNT_ERROR, f"the provider answered {cause}. Fix the key or the plan, then resume.")

    def _failure(self, reply: ProviderReply) -> Failure:
        detail = f"the provider answered {reply.code}"
        match reply.kind:
            case Kind.ACCOUNT:
                return self._account_error(reply.code)
            case Kind.BUSY | Kind.BUSY_OR_ACCOUNT:
                return Wait(Reason.PROVIDER_BUSY, detail, seconds=reply.retry_after)
            case Kind.TASK_OVER:
                return Transient(Reason.UNSOLVABLE, detail, outage=True)
            case Kind.NOT_SENT:
                return Transient(Reason.PROVIDER_ERROR, f"no connection to the provider: {reply.code}", outage=True)
            case Kind.TRANSIENT:
                return Transient(Reason.PROVIDER_ERROR, detail, outage=True, seconds=reply.retry_after)
        if "GOOGLEKEY" in reply.code or "SITEKEY" in reply.code or reply.code == "ERROR_BAD_TOKEN_OR_PAGEURL":
            return Permanent(Reason.BAD_SITEKEY, f"{detail}. Check the site key against the page.")
        return Permanent(Reason.BAD_IMAGE if "IMAGE" in reply.code else Reason.PROVIDER_REFUSED, detail)
