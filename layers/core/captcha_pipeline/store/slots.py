"""Slots of the plan. One belongs to the provider's task: it outlasts a failed poll, a local timeout and a crash."""

from dataclasses import dataclass, field
from datetime import timedelta
from random import uniform
from uuid import uuid4

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.failures import Failure, LeaseLost, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission, breakers
from captcha_pipeline.rules.admission import Load
from captcha_pipeline.rules.lanes import Gate, Lane
from captcha_pipeline.store import gates
from captcha_pipeline.store.transaction import Transaction

LAST_TO_ARRIVE = 2**63


@dataclass
class Slot:
    lane: Lane
    id: str = field(default_factory=lambda: uuid4().hex)
    hold_off: float = 0  # seconds to wait first, so that a crowd does not start in one instant
    probes: dict[str, Gate] = field(default_factory=dict)  # the tripped breakers that it passed, as they were
    standby: bool = False  # it gets its share of the plan only at its submit
    may_be_running: bool = False  # at the provider, for all that its worker knows
    is_solved: bool = False
    is_open: bool = True
    was_taken: bool = False  # by a transaction, which may or may not have been committed


class GateShut(Wait):
    """Something else stopped this job after it had started, so no gate needs to hear of it."""


def take(tx: Transaction, slot: Slot, load: Load, lease_seconds: float, job_id: str | None = None) -> None:
    """Call it only on admission's word, under the admission lock."""
    settings, lane, slot.was_taken = tx.settings, slot.lane, True
    lease_end = load.now + timedelta(seconds=lease_seconds)
    tx.queue(
        """INSERT INTO captcha_tasks (slot_id, job_id, type, weight, standby, watch_at, expires_at)
           VALUES (%s, %s, %s, %s, %s, %s, %s)""",
        [slot.id, job_id, lane.type, settings.weight(lane.type), slot.standby, lease_end, lease_end],
    )
    slot.probes = {key: load.gates[key] for key in breakers.tripped(lane, load.gates, settings)}
    for key, gate in slot.probes.items():
        gates.set_wait(tx, key, breakers.behind_probe(gate, load.now, settings))
    is_in_a_crowd = admission.just_reopened(lane, load, settings)
    slot.hold_off = uniform(0, settings.timing.poll_interval / 2) if is_in_a_crowd else 0


def begin_submit(tx: Transaction, slot: Slot) -> Deadline | float | None:
    """Records the intent, and returns the deadline by which the submit must end; or the seconds until it may try.

    None means that the job is on standby, and the plan still full.
    """
    provider, timing = tx.settings.provider, tx.settings.timing
    limit = Deadline.after(timing.http_timeout)  # taken first, so that the slot lasts a whole lifetime beyond it
    burst = max(1, int(provider.submits_per_second))
    times = (burst / provider.submits_per_second, timing.http_timeout, timing.task_lifetime)
    if slot.standby:  # any other has had its share of the plan since its start
        tx.lock_admission()
    found = tx.defer(
        "SELECT * FROM captcha_begin_submit(%s, %s, %s, %s, %s, %s, %s)",
        [slot.id, list(slot.lane.submit_gates), provider.threads, burst, *(timedelta(seconds=one) for one in times)],
    )
    tx.commit()
    match (answer := found.rows[0])["obstacle"]:
        case "slot_ended":
            raise LeaseLost
        case "gate":
            raise GateShut(Reason(answer["reason"]), answer["detail"])
        case "plan_full":
            return None
        case "rate":
            return max(float(answer["seconds"]), 0)
    return limit


def record_task(tx: Transaction, slot: Slot, task_id: str) -> None:
    tx.allow_newer_schema()
    tx.queue(
        """UPDATE captcha_tasks SET task_id = %s, expires_at = least(expires_at, clock_timestamp() + %s)
           WHERE slot_id = %s""",
        [task_id, timedelta(seconds=tx.settings.timing.task_lifetime), slot.id],
    )
    tx.may_have_work = True  # another job may now load its page ahead


def close(tx: Transaction, slot_id: str) -> None:
    tx.queue(
        "UPDATE captcha_tasks SET closed_at = clock_timestamp() WHERE slot_id = %s AND closed_at IS NULL", [slot_id]
    )


def release(tx: Transaction, slot: Slot, failed_breakers: tuple[str, ...] = ()) -> None:
    """Ends a worker's use of a slot: frees it, or hands it to the sweeper."""
    if slot.may_be_running:
        tx.queue(
            "UPDATE captcha_tasks SET orphaned = true, watch_at = clock_timestamp() + %s WHERE slot_id = %s",
            [timedelta(seconds=tx.settings.timing.poll_interval), slot.id],
        )
    elif slot.is_open:
        close(tx, slot.id)
        if slot.is_solved:
            gates.lift_all(tx, slot.lane.solve_breakers)
    for key, gate in slot.probes.items():
        if key not in failed_breakers:  # this probe learnt nothing, so the next may start at once
            gates.set_wait(tx, key, gate)


def leave(tx: Transaction, slot: Slot, failure: Failure | None, *, from_provider: bool) -> bool:
    """Releases the slot, and tells the gates what went wrong. Returns whether a breaker knew of that outage."""
    if not failure or isinstance(failure, GateShut):
        release(tx, slot)
        return False
    gates.honour(tx, slot.lane, failure, from_provider=from_provider)
    is_outage = isinstance(failure, Transient) and failure.outage
    blamed = breakers.blamed(slot.lane, tx.settings, from_provider=from_provider) if is_outage else ()
    release(tx, slot, blamed)
    if not blamed:
        return False
    found = tx.defer(gates.SELECT)
    tx.now()
    before = gates.by_key(found.rows)
    gates.save_breakers(tx, breakers.after_outage(slot.lane, blamed, slot.probes, before, failure.detail, tx.moment))
    return not {*slot.probes, *breakers.tripped(slot.lane, before, tx.settings)}.isdisjoint(blamed)
