"""`check`: a look at a declared target's page and, if asked for, one solve. Nothing is posted; the token is dropped."""

import time
from datetime import UTC, datetime
from typing import Any

from captcha_pipeline.admin.context import Context
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.captcha_types import Challenge
from captcha_pipeline.model.failures import Failure, LeaseLost, Permanent, Wait
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.provider.solving import Solve
from captcha_pipeline.rules.admission import Lane
from captcha_pipeline.store import form_checks, gates
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.target.visit import Visit

_DESCRIBED = ("page", "form", "controls", "widget")


def check(pipeline: Context, job: Job, booking_deadline: Deadline, *, solve: bool) -> dict[str, Any]:
    """What was learnt before a `problem` stays in the answer; the rest is null."""
    settings, store = pipeline.settings, pipeline.store
    try:
        name = settings.authorize(job.pageurl, None, job.type, datetime.now(UTC))
    except Permanent as refusal:
        raise Refused(refusal.detail) from None
    answer: dict[str, Any] = {"target": name, **dict.fromkeys((*_DESCRIBED, "solve_seconds", "problem"))}
    deadline = Deadline.after(settings.attempt_time)
    lane = Lane(job.type, name)
    try:
        time.sleep(store.run(booking_deadline, form_checks.book_page_load, lane))
        visit = Visit(job, settings.targets[name], settings.timing.http_timeout)
        try:
            description = visit.describe(deadline)
            answer |= {key: description[key] for key in _DESCRIBED}
            challenge = visit.suggested_challenge(deadline)
        except Failure as failure:
            store.run(deadline, gates.honour, lane, failure, from_provider=False)
            raise
        settings.authorize(job.pageurl, None, challenge.type, datetime.now(UTC))  # only now is the type known
        if solve:
            answer["solve_seconds"] = round(_solve(pipeline, Lane(challenge.type, name), challenge, deadline), 1)
    except Failure as failure:
        answer["problem"] = {"reason": failure.reason, "detail": failure.detail}
    return answer


def _solve(pipeline: Context, lane: Lane, challenge: Challenge, deadline: Deadline) -> float:
    store, slot = pipeline.store, Slot(lane)
    pipeline.key.refresh()  # a key that was just stored is the one to try
    solve = Solve(store, pipeline.key, slot, deadline)
    store.run(deadline, form_checks.take_slot, slot)
    ended_by = None
    try:
        time.sleep(slot.hold_off)
        return solve.run(challenge).solve_seconds
    except LeaseLost:
        raise Wait(Reason.DEFERRED, "the slot ended before the submit, so nothing was bought. Try again.") from None
    except Failure as failure:
        ended_by = failure
        raise
    finally:
        store.run(deadline, form_checks.leave_slot, slot, ended_by)
