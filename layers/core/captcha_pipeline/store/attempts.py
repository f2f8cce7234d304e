"""The fenced writes of an attempt. Each can be repeated: finding its own work done is success."""

from dataclasses import replace
from typing import Any

from captcha_pipeline.model.delivery import Done, Outcome
from captcha_pipeline.model.failures import Failure, LeaseLost
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules.attempt_ends import event_for
from captcha_pipeline.rules.job_events import Accepted, FoundBeforePost, PostBegun, StepAnswered
from captcha_pipeline.rules.lanes import seating
from captcha_pipeline.rules.record import Record
from captcha_pipeline.rules.transitions import answer, apply
from captcha_pipeline.store import backlog, decisions, filings, gates, holds, lookups, records, seats, slots
from captcha_pipeline.store.claims import Claim
from captcha_pipeline.store.slots import GateShut
from captcha_pipeline.store.transaction import Transaction


def begin_post(tx: Transaction, claim: Claim) -> float:
    """Commits `posting` and returns 0; or returns the seconds for which the target has asked to be left alone.

    Either way it frees a slot whose solve is over, so that the next job need not wait for this post.
    """
    tx.allow_newer_schema()
    slot, lane = claim.slot, claim.slot.lane
    frees_the_slot = slot.is_solved and slot.is_open
    if frees_the_slot and backlog.sends_wakes(tx):
        tx.lock_admission()
    locking = records.Locking(tx, claim.job.job_id)
    found = tx.defer(f"{gates.SELECT} WHERE key = ANY(%s)", [[*lane.stops, lane.target_gate, *lane.solve_breakers]])
    if frees_the_slot:
        slots.close(tx, slot.id)
        waking = backlog.Waking(tx)
    record, known = _leased(tx, claim, locking.get()), gates.by_key(found.rows)
    if frees_the_slot and known.keys().isdisjoint(lane.solve_breakers):
        waking.finish()
    elif frees_the_slot:
        gates.lift_all(tx, lane.solve_breakers)
        backlog.wake_what_fits(tx)
    if record.state is State.POSTING:
        return 0
    shut = {key: gate for key, gate in known.items() if gate.until > tx.clock}
    if stop := next((shut[key] for key in lane.stops if key in shut), None):
        raise GateShut(stop.reason, stop.detail)
    if quiet := shut.get(lane.target_gate):
        return (quiet.until - tx.clock).total_seconds()
    event = PostBegun(claim.looked.key, claim.looked.is_absent) if claim.looked else PostBegun()
    records.save(tx, apply(record, event, tx.moment))
    filings.note_post(tx, claim)
    return 0


def end_step(tx: Transaction, claim: Claim) -> None:
    """Back to `solving`: nothing is filed yet, so if this worker is lost, a later attempt may start over."""
    tx.allow_newer_schema()
    record = _leased(tx, claim, records.lock(tx, claim.job.job_id))
    if record.state is State.POSTING:
        records.save(tx, apply(record, StepAnswered(), tx.moment))


def record_success(tx: Transaction, claim: Claim, result: PostResult) -> Outcome:
    """Mostly it touches only the job's own rows, and so needs no admission lock."""
    tx.allow_newer_schema()
    slot, lane = claim.slot, claim.slot.lane
    if lets_others_start := slot.is_open or bool(seating(lane.target, tx.settings)):
        _leave_the_site(tx, claim)
        slots.release(tx, replace(slot, probes={}))
        waking = backlog.Waking(tx)
    locking, trouble = records.Locking(tx, claim.job.job_id), holds.trouble_at(tx, lane)
    record = locking.get()
    if trouble.rows or slot.probes:
        holds.end_trouble(tx, lane, slot.probes)
        backlog.wake_what_fits(tx)
    elif lets_others_start:
        waking.finish()
    if not record:
        return Done()
    if record.takes_success_from(claim.fence):
        if record.state is State.WAITING:  # admission must not be choosing it just now
            tx.lock_admission()
        record = apply(_with_facts(record, claim, result), Accepted(result.caveat), tx.moment)
        filings.note_reply(tx, claim, result)
    record, outcome = answer(record, claim.delivery, tx.clock)
    records.save(tx, record, receipt=result.receipt)
    return outcome


def record_failure(
    tx: Transaction, claim: Claim, failure: Failure | None, result: PostResult | None, *, from_provider: bool
) -> tuple[Outcome, State]:
    """`failure` is None when the lease was lost, and `result` when it did not come to a post."""
    record = _lock_to_end(tx, claim)
    if failure and record.is_leased_to(claim.fence, claim.slot.id):
        record = _fail(tx, record, claim, failure, result, from_provider=from_provider)
    else:  # a repeat of this step, or a lost lease: the breakers know more by now than this worker
        slots.release(tx, replace(claim.slot, probes={}))
    if result and result.verdict in (Verdict.REFUSED, Verdict.INVALID):
        gates.lift(tx, claim.slot.lane.target_breaker)  # the site is answering
    return _end(tx, claim, record)


def record_found(tx: Transaction, claim: Claim, receipt: str | None) -> tuple[Outcome, State]:
    """The site has the record already, so nothing is bought or posted."""
    record = _lock_to_end(tx, claim)
    slots.release(tx, claim.slot if record.is_leased_to(claim.fence, claim.slot.id) else replace(claim.slot, probes={}))
    if record.is_leased_to(claim.fence, claim.slot.id) and not decisions.settle(tx, record, receipt):
        records.keep_site_message(tx, record.job_id, receipt)
        records.save(tx, apply(record, FoundBeforePost(), tx.moment))
    return _end(tx, claim, tx.records[record.job_id])


def _lock_to_end(tx: Transaction, claim: Claim) -> Record:
    tx.allow_newer_schema()
    _leave_the_site(tx, claim)
    if record := records.lock(tx, claim.job.job_id):
        return record
    raise LeaseLost  # the database was restored to a time before the job


def _leave_the_site(tx: Transaction, claim: Claim) -> None:
    tx.lock_admission()
    if seating(claim.slot.lane.target, tx.settings):
        seats.free(tx, claim.slot.id)


def _end(tx: Transaction, claim: Claim, record: Record) -> tuple[Outcome, State]:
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
        records.keep_site_message(tx, record.job_id, reply.site_message, reply.suggested_rule)
        filings.note_reply(tx, claim, reply)
    record = apply(_with_facts(record, claim, reply), event_for(failure, is_probe=is_probe), tx.moment)
    if record.reason is Reason.POST_UNCONFIRMED and claim.looked and not record.lookup_can_settle:
        lookups.rule_out(tx, record, claim.looked.detail)
    target = tx.settings.targets.get(record.target)
    names_its_form = claim.job.form not in (None, target and target.form)
    holds.count_failure(tx, record, reply.verdict if reply else None, names_its_form=names_its_form)
    return record


def _leased(tx: Transaction, claim: Claim, record: Record | None) -> Record:
    if not record or not record.is_leased_to(claim.fence, claim.slot.id) or record.is_overdue(tx.clock):
        raise LeaseLost
    return record


def _with_facts(record: Record, claim: Claim, reply: PostResult | None) -> Record:
    facts: dict[str, Any] = dict(claim.seconds)
    if reply:
        facts |= {"http_status": reply.http_status, "final_url": reply.final_url, "matched": reply.matched}
    return record.but(**facts)
