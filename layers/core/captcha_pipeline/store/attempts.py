"""The fenced writes of an attempt. Each can be repeated: finding its own work done is success."""

from dataclasses import replace
from typing import Any

from captcha_pipeline.model.delivery import Done, Outcome
from captcha_pipeline.model.failures import Failure, LeaseLost
from captcha_pipeline.model.states import State
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules.attempt_ends import event_for
from captcha_pipeline.rules.attempt_ends import failure_from as failure_from
from captcha_pipeline.rules.job_events import Accepted, PostBegun, StepAnswered
from captcha_pipeline.rules.record import Record
from captcha_pipeline.rules.transitions import answer, apply
from captcha_pipeline.store import backlog, gates, holds, records, slots
from captcha_pipeline.store.claims import Claim
from captcha_pipeline.store.slots import GateShut
from captcha_pipeline.store.transaction import Transaction


def begin_post(tx: Transaction, claim: Claim) -> float:
    """Commits `posting` and returns 0; or returns the seconds for which the target has asked to be left alone."""
    lane = claim.slot.lane
    found = tx.defer(f"{gates.SELECT} WHERE key IN (%s, %s)", [lane.target_gate, lane.hold])
    record = _lock_leased(tx, claim)
    if record.state is State.SOLVING:
        shut = gates.by_key(found.rows)
        if hold := shut.get(lane.hold):
            raise GateShut(hold.reason, hold.detail)
        if (gate := shut.get(lane.target_gate)) and gate.until > tx.clock:
            return (gate.until - tx.clock).total_seconds()
        records.save(tx, apply(record, PostBegun(), tx.moment))
    return 0


def end_step(tx: Transaction, claim: Claim) -> None:
    """Back to `solving`: nothing is filed yet, so if this worker is lost, a later attempt may start over."""
    record = _lock_leased(tx, claim)
    if record.state is State.POSTING:
        records.save(tx, apply(record, StepAnswered(), tx.moment))


def record_success(tx: Transaction, claim: Claim, result: PostResult) -> Outcome:
    slot = claim.slot
    if lets_others_start := slot.is_open or bool(slot.probes):
        tx.lock_admission()
    record = records.lock(tx, claim.job.job_id)
    if not record:
        return Done()
    if record.takes_success_from(claim.fence):
        record = apply(_with_facts(record, claim, result), Accepted(result.caveat), tx.moment)
        if not record.check_name:
            holds.count_success(tx, record.target)
    record, outcome = answer(record, claim.delivery, tx.clock)
    records.save(tx, record, receipt=result.receipt)
    gates.lift(tx, slot.lane.target_breaker)
    if slot.probes:
        backlog.restore_order(tx, record.target)
    if lets_others_start:
        slots.release(tx, slot)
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
    if failure and record.is_leased_to(claim.fence, claim.slot.id):
        record = _fail(tx, record, claim, failure, result, from_provider=from_provider)
    else:  # a repeat of this step, or a lost lease: the breakers know more by now than this worker
        slots.release(tx, replace(claim.slot, probes={}))
    if result and result.verdict in (Verdict.REFUSED, Verdict.INVALID):
        gates.lift(tx, claim.slot.lane.target_breaker)  # the site is answering
    record, outcome = answer(record, claim.delivery, tx.clock)
    records.save(tx, record)
    if claim.delivery is None:
        backlog.send_to_dlq(tx, record)
    backlog.wake_what_fits(tx)
    return outcome, record.state


def _fail(
    tx: Transaction, record: Record, claim: Claim, failure: Failure, result: PostResult | None, *, from_provider: bool
) -> Record:
    is_probe = slots.leave(tx, claim.slot, failure, from_provider=from_provider)
    reply = result if result and result.verdict is not Verdict.NOT_SENT else None
    if reply:
        records.keep_site_message(tx, record.job_id, reply)
    record = apply(_with_facts(record, claim, reply), event_for(failure, is_probe=is_probe), tx.moment)
    target = tx.settings.targets.get(record.target)
    names_its_form = claim.job.form not in (None, target and target.form)
    holds.count_failure(tx, record, reply.verdict if reply else None, names_its_form=names_its_form)
    return record


def _lock_leased(tx: Transaction, claim: Claim) -> Record:
    record = records.lock(tx, claim.job.job_id)
    if not record or not record.is_leased_to(claim.fence, claim.slot.id) or record.is_overdue(tx.clock):
        raise LeaseLost
    return record


def _with_facts(record: Record, claim: Claim, reply: PostResult | None) -> Record:
    facts: dict[str, Any] = dict(claim.seconds)
    if reply:
        facts |= {"http_status": reply.http_status, "final_url": reply.final_url, "matched": reply.matched}
    return record.but(**facts)
