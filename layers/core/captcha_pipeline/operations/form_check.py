"""`check`: a look at a declared target's page and, if asked for, one solve. Nothing is posted; the token is dropped."""

import time
from datetime import UTC, datetime

from pydantic import StrictBool

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import Selector
from captcha_pipeline.model.captcha_types import CaptchaType, Challenge
from captcha_pipeline.model.failures import Failure, Hold, LeaseLost, Permanent, Wait
from captcha_pipeline.model.job import Job, UrlText
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.form_description import FormDescription
from captcha_pipeline.operations.operation import Answer, Json, Operation
from captcha_pipeline.provider.key import read_key
from captcha_pipeline.provider.solve import Solve
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.sites.post_plan import plan_post
from captcha_pipeline.sites.survey import survey
from captcha_pipeline.store import form_checks, gates
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.seats import seated
from captcha_pipeline.store.slot_keeper import SlotKeeper
from captcha_pipeline.store.slots import Slot


class FormProblem(Answer):
    reason: Reason
    detail: str


class CheckedForm(FormDescription):
    """What was learnt before a `problem` stays in the answer, and the rest is None."""

    lacking: dict[str, str] | None = None  # the proposed keys that the target does not have
    solve_seconds: float | None = None
    problem: FormProblem | None = None


class FormCheck(Operation[CheckedForm]):
    action = "check"
    url: UrlText
    form: Selector | None = None
    image_selector: Selector | None = None
    solve: StrictBool = False

    def perform(self, pipeline: Context, deadline: Deadline) -> CheckedForm:
        job = Job(job_id="check", pageurl=self.url, form=self.form)
        if self.image_selector:
            job = job.model_copy(update={"type": CaptchaType.IMAGE, "image_selector": self.image_selector})
        return check(pipeline, job, deadline, solve=self.solve)


def check(pipeline: Context, job: Job, booking_deadline: Deadline, *, solve: bool) -> CheckedForm:
    settings, store = pipeline.settings, pipeline.store
    job = settings.with_defaults(job)
    try:
        name = settings.authorize(job.pageurl, None, job.type, datetime.now(UTC))
    except Permanent as refusal:
        raise Refused(refusal.detail) from None
    answer: Json = dict.fromkeys(CheckedForm.model_fields) | {"target": name}
    deadline = Deadline.after(settings.attempt_time)
    lane = Lane(job.type, name)
    try:
        time.sleep(store.run(booking_deadline, form_checks.book_page_load, lane))
        try:
            challenge = _look(pipeline, job, name, answer, deadline)
        except Failure as failure:
            if not isinstance(failure, Hold):  # a sign-in records its own, and a job meets that of robots.txt
                store.run(deadline, gates.honour, lane, failure, from_provider=False)
            raise
        if challenge:
            settings.authorize(job.pageurl, None, challenge.type, datetime.now(UTC))  # only now is the type known
        if challenge and solve:
            answer["solve_seconds"] = round(_solve(pipeline, Lane(challenge.type, name), challenge, deadline), 1)
    except Failure as failure:
        answer["problem"] = {"reason": failure.reason, "detail": failure.detail}
    return CheckedForm.model_validate(answer)


def _look(pipeline: Context, job: Job, name: str, answer: Json, deadline: Deadline) -> Challenge | None:
    """Adds the page's description to the answer."""
    target = pipeline.settings.targets[name]
    http_timeout = pipeline.settings.timing.http_timeout
    pipeline.robots.check_robots_txt(target, Url.parse(job.pageurl), deadline)
    with seated(pipeline.store, name, deadline), pipeline.visits.start(job, name) as visit:
        page = visit.page(deadline)
        description, job = survey(page, job, target)
        answer |= description
        answer["lacking"] = {key: value for key, value in answer["proposal"].items() if not getattr(target, key)}
        if job.image_selector and not job.token_field:  # the answer goes nowhere, so any field will do
            job = job.model_copy(update={"token_field": "_answer"})
        challenge = plan_post(page, job, target.model_copy(update={"strict": False})).challenge
        if isinstance(challenge, Url):
            return visit.picture(challenge, deadline.within(http_timeout))
        return challenge


def _solve(pipeline: Context, lane: Lane, challenge: Challenge, deadline: Deadline) -> float:
    store, slot = pipeline.store, Slot(lane)
    read_key(pipeline.key, anew=True)  # a key that was just stored is the one to try
    solve = Solve(pipeline.settings, pipeline.key, SlotKeeper(store, slot), deadline)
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
