"""Which decisions a person may make about a job. Each objection is a sentence for that person."""

from datetime import datetime
from typing import Literal

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import job_events as on
from captcha_pipeline.rules.record import Record

Decision = Literal["posted", "retry", "not_posted", "receipt"]
EVENTS: dict[str, on.Event] = {
    "posted": on.FoundPosted(Reason.RESOLVED_POSTED),
    "retry": on.RetryOrdered(),
    "not_posted": on.FoundNotPosted(),
}
_SETTLED_BY_A_DECISION = (Reason.RESOLVED_POSTED, Reason.LOOKED_UP)


def is_decided(record: Record, decision: str) -> bool:
    """Whether the job already is as this decision would leave it."""
    if decision == "retry":
        return record.reason is Reason.RESOLVED_RETRY
    if decision == "not_posted":
        return record.reason is Reason.RESOLVED_NOT_POSTED
    return record.state is State.SUCCEEDED


def objection_to_resolve(record: Record, decision: str, seen: datetime | None = None) -> str | None:
    """`seen` is the job's `changed_at` as the person saw it. A later post is not theirs to judge."""
    job = f"job {record.job_id}"
    if record.check_name:
        return _is_a_run(record)
    if is_decided(record, decision):
        return None
    if decision == "receipt":
        return f"{job} is {record.state}, and only a filed job has a receipt. If the site has it, resolve it as posted."
    if seen not in (None, record.changed_at):
        return f"{job} has changed since you looked at it, and is now {record.state} ({record.reason}). Look again."
    if record.state is State.UNKNOWN or (decision == "posted" and record.may_be_found):
        return None
    if record.reason in _SETTLED_BY_A_DECISION:
        fix = "If the site lacks it after all, resolve it as not posted."
        return None if decision == "not_posted" else f"{job} is succeeded ({record.reason}). {fix}"
    if record.state is State.SUCCEEDED:
        return f"{job} is succeeded on the site's own word. To file it again, give it a new id."
    fix = " `retry` gives a failed job fresh attempts." if record.state is State.FAILED and decision == "retry" else ""
    return f"{job} is {record.state}; only an unknown job can be resolved.{fix}"


def objection_to_retry(record: Record, has_its_values: bool) -> str | None:
    job = f"job {record.job_id}"
    if record.check_name:
        return _is_a_run(record)
    if record.state is State.UNKNOWN:
        return f"{job} is unknown, so the site may have it. Look there, then resolve it."
    if record.state is not State.FAILED:
        return f"{job} is {record.state}; only a failed job can be retried."
    if record.reason is Reason.REPLACED:
        return f"{job} was withdrawn because its content has changed. Send the new content."
    return None if has_its_values else f"the values of {job} are no longer kept. Send it again."


def objection_to_cancel(record: Record) -> str | None:
    if record.state is State.CANCELLED or record.state in on.TRANSITIONS[on.Cancelled]:
        return None
    fix = " Resolve it instead." if record.state is State.UNKNOWN else ""
    return f"job {record.job_id} is {record.state}, so it is too late to cancel it.{fix}"


def _is_a_run(record: Record) -> str:
    return f"job {record.job_id} is a run of a scheduled check, whose result stays as it is."
