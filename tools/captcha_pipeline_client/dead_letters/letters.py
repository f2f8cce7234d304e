"""Why a message is in the dead-letter queue, and what to do about it.

The answer comes from the message and from its job as that stands now, so it is what a redrive would meet.
"""

from datetime import datetime
from typing import Literal, NamedTuple

from captcha_pipeline.model.job import InvalidJob, Message
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.dead_letter_operations import JobStanding
from captcha_pipeline.operations.operation import Answer
from captcha_pipeline_client.dead_letters.transport import Held

Helps = Literal["yes", "after_fix", "no"]
UNRECORDED, SUPERSEDED = "unrecorded", "superseded"  # reasons that only a dead letter can have
REASONS = (*Reason, UNRECORDED, SUPERSEDED)

_PASSING_TROUBLE = {
    *(Reason.PAGE_ERROR, Reason.PROVIDER_ERROR, Reason.SUBMIT_UNKNOWN, Reason.UNSOLVABLE, Reason.SOLVE_TIMEOUT),
    *(Reason.TOKEN_EXPIRED, Reason.OUT_OF_TIME, Reason.POST_NOT_SENT, Reason.WORKER_LOST, Reason.INTERNAL_ERROR),
    Reason.BULKHEAD_FULL,
}
_CORRECT = "send a corrected job with the same job_id, and discard this message"
_FIXES = {
    Reason.UNDECLARED_TARGET: f"Declare the target, then redrive it. If the address is wrong, {_CORRECT}.",
    Reason.AUTHORIZATION_EXPIRED: "Renew the authorization and update the target's expires, then redrive it.",
    Reason.UNSUPPORTED_TYPE: "Ask the site's owner to exempt the pipeline, then redrive it.",
    Reason.BAD_FIELD: f"The same values would fail again, so {_CORRECT}.",
    Reason.POST_INVALID: f"The site would refuse the same values again, so {_CORRECT}.",
    Reason.BAD_FILE: f"Put the missing file in place, then redrive it. If the file itself is wrong, {_CORRECT}.",
    Reason.POST_REFUSED: f"Read the site's words with `show`. Redrive it once the site takes posts, or {_CORRECT}.",
    Reason.RESOLVED_NOT_POSTED: f"Redrive it to post it as it is, or {_CORRECT}.",
}
_ANY_OTHER_FIX = f"Fix the target's settings or its form, then redrive it. If the job is at fault, {_CORRECT}."


class Letter(Answer):
    message_id: str
    job_id: str | None
    target: str | None
    sent_at: datetime | None
    reason: str
    detail: str
    redrive_helps: Helps
    remedy: str


class _Cause(NamedTuple):
    reason: str
    detail: str
    redrive_helps: Helps
    remedy: str


def explain(held: Held, message: Message | InvalidJob, job: JobStanding | None, *, was_rejected: bool) -> Letter:
    if isinstance(message, InvalidJob):
        job_id, detail = message.job_id, "; ".join(map(str, message.problems[:10]))
        cause = _Cause(Reason.MALFORMED, detail, "no", "Fix its sender and send the job again, then discard this.")
    else:
        job_id, cause = message.job.job_id, _cause(message, job, was_rejected)
    target = job.target if job else None
    return Letter(message_id=held.message_id, job_id=job_id, target=target, sent_at=held.sent_at, **cause._asdict())


def _cause(message: Message, job: JobStanding | None, was_rejected: bool) -> _Cause:
    unrecorded = _Cause(UNRECORDED, "no worker recorded it, as in a long outage of the database", "yes", "Redrive it.")
    if job is None:
        return unrecorded
    content = message.job.content_hash
    if content in job.replaced_hashes:
        return _superseded(f"the job was corrected, and is now {job.state}")
    if content != job.content_hash and message.wake is None:
        if job.state is State.FAILED and not was_rejected:  # a correction
            return unrecorded
        detail = f"a job with this id has other content, and is {job.state}"
        fix = "Send it again to correct that job, or" if job.state is State.FAILED else "If it is another job, send it"
        return _Cause(Reason.CONFLICT, detail, "no", f"{fix} under a new job_id. Then discard this.")
    if job.state is not State.FAILED or job.is_check:
        return _superseded(f"the job is now {job.state}")
    if message.wake is not None and (message.wake, content) != (job.generation, job.content_hash):
        return _superseded("the job was tried again since, and a later message stands for it")
    if job.reason in _PASSING_TROUBLE:
        return _Cause(job.reason, job.detail, "yes", "Redrive it once the trouble is over. The job gets new attempts.")
    return _Cause(job.reason, job.detail, "after_fix", _FIXES.get(job.reason, _ANY_OTHER_FIX))


def _superseded(detail: str) -> _Cause:
    return _Cause(SUPERSEDED, detail, "no", "Discard it. The job does not need this message.")
