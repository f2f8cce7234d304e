"""The fenced writes of an attempt. Each can be repeated: finding its own work done is success."""

from dataclasses import replace

from captcha_pipeline.model.delivery import Done, Outcome
from captcha_pipeline.model.failures import Failure, LeaseLost, Permanent, Transient, Wait
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules.record import Record
from captcha_pipeline.store import backlog, gates, records, slots
from captcha_pipeline.store.intake import Claim
from captcha_pipeline.store.transaction import Transaction


def begin_post(tx: Transaction, claim: Claim) -> float:
    """Commits `posting` and returns 0; or returns the seconds for which the target has asked to be left alone."""
    target_gate = claim.slot.lane.target_gate
    gate_rows = tx.queue(f"{gates.SELECT} WHERE key = %s", [target_gate])
    record = records.lock(tx, claim.job.job_id)
    if not record or not _holds_lease(record, claim) or record.is_overdue:
        raise LeaseLost
    if record.state is State.SOLVING:
        if (gate := gates.by_key(gate_rows).get(target_gate)) and gate.until > record.now:
            return (gate.until - record.now).total_seconds()
        record.move(State.POSTING, Reason.SOLVED, due_at=record.due_at)
        records.save(tx, record)
    return 0


def record_success(tx: Transaction, claim: Claim, result: PostResult) -> Outcome:
    """The fence that posted may do so even after its lease, when the sweeper has called the job unknown."""
    if claim.slot.probes:
        tx.lock_admission()
    record = records.lock(tx, claim.job.job_id)
    if not record:
        return Done()
    if record.fence == claim.fence and record.state in (State.POSTING, State.UNKNOWN):
        _note_reply(record, result)
        record.in_doubt = False
        record.move(State.SUCCEEDED, Reason.ACCEPTED)
    outcome = record.answer(claim.delivery)
    records.save(tx, record, result.receipt)
    gates.lift(tx, claim.slot.lane.target_breaker)
    if claim.slot.probes:
        backlog.wake_what_fits(tx)
    return outcome


def record_failure(
    tx: Transaction, claim: Claim, failure: Failure | None, result: PostResult | None, *, from_provider: bool
) -> tuple[Outcome, State]:
    """`failure` is None when the lease was lost, and `result` when it did not come to a post."""
    tx.lock_admission()
    record = records.lock(tx, claim.job.job_id)
    if not record:  # the database was restored to a time before the job
        raise LeaseLost
    if failure and _holds_lease(record, claim):
        _apply(tx, record, failure, result)
        slots.leave(tx, claim.slot, failure, from_provider=from_provider)
    else:  # a repeat of this step, or a lost lease: the breakers know more by now than this worker
        slots.leave(tx, replace(claim.slot, probes={}), None, from_provider=from_provider)
    if result and result.verdict is Verdict.REFUSED:
        gates.lift(tx, claim.slot.lane.target_breaker)  # the site is answering
    outcome = record.answer(claim.delivery)
    records.save(tx, record)
    backlog.wake_what_fits(tx)
    return outcome, record.state


def failure_from(result: PostResult) -> Failure:
    """A post that was not accepted, in the terms of every other step."""
    if result.verdict is Verdict.THROTTLED:
        return Wait(Reason.TARGET_BUSY, result.detail, seconds=result.retry_after)
    reasons = {Verdict.REFUSED: Reason.POST_REFUSED, Verdict.NOT_SENT: Reason.POST_NOT_SENT}
    reason = reasons.get(result.verdict, Reason.POST_UNCONFIRMED)
    return Transient(reason, result.detail, outage=result.outage, seconds=result.retry_after)


def _apply(tx: Transaction, record: Record, failure: Failure, result: PostResult | None) -> None:
    if result and result.verdict is not Verdict.NOT_SENT:
        _note_reply(record, result)
    if failure.reason is Reason.POST_UNCONFIRMED:
        record.doubt(failure.reason, failure.detail, tx.settings)
    elif isinstance(failure, Permanent):
        record.fail(failure.reason, failure.detail, tx.settings)
    elif isinstance(failure, Wait):
        record.attempts -= 1
        record.park(failure.reason, failure.detail)
    else:
        record.retry_or_fail(failure.reason, failure.detail, tx.settings)


def _holds_lease(record: Record, claim: Claim) -> bool:
    # The slot's id too: after a restore from backup, another worker can be given the same fence.
    return record.is_leased and (record.fence, record.slot_id) == (claim.fence, claim.slot.id)


def _note_reply(record: Record, result: PostResult) -> None:
    record.http_status, record.final_url, record.matched = result.http_status, result.final_url, result.matched
