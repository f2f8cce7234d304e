"""`doctor`'s test of a target's account. It is a sign-in like any other, so a refusal holds the target."""

import time
from datetime import UTC, datetime
from typing import Literal

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.context import Context
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.sites.sign_in_ledger import SIGN_IN_HOLD
from captcha_pipeline.store import DatabaseUnavailable, form_checks, gates
from captcha_pipeline.store.seats import seated


def check_sign_in(pipeline: Context, name: str, deadline: Deadline) -> tuple[Literal["ok", "warning", "problem"], str]:
    """The level and the detail of a finding, for a target that has a sign-in."""
    if pipeline.settings.targets[name].has_expired(datetime.now(UTC)):
        return "warning", "not tried, since the authorization has ended"
    try:
        confirmed = _sign_in(pipeline, name, deadline)
    except DatabaseUnavailable:
        return "warning", "not confirmed, since the database is not reachable"
    except Failure as failure:
        is_fault = failure.reason in (Reason.TARGET_HELD, Reason.PAGE_ERROR)
        return "problem" if is_fault else "warning", failure.detail.removeprefix(SIGN_IN_HOLD)
    if confirmed:
        return "ok", "accepted by the site"
    return "warning", "not confirmed: it led to a page that does not meet signed_in. Try `check URL` on a form."


def _sign_in(pipeline: Context, name: str, deadline: Deadline) -> bool:
    lane = Lane(CaptchaType.NONE, name)
    time.sleep(pipeline.store.run(deadline, form_checks.book_page_load, lane))
    try:
        with seated(pipeline.store, name, deadline):
            return pipeline.visits.accounts[name].try_sign_in(deadline)
    except Failure as failure:
        if failure.reason is Reason.TARGET_BUSY:
            pipeline.store.run(deadline, gates.honour, lane, failure, from_provider=False)
        raise
