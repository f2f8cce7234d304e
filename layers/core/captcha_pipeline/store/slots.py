"""Slots of the plan. One belongs to the provider's task: it outlasts a failed poll, a local timeout and a crash."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import uniform
from uuid import uuid4

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.failures import Failure, LeaseLost, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.admission import Gate, Lane, Load, Waiter
from captcha_pipeline.store import backlog, gates
from captcha_pipeline.store.transaction import Transaction

LAST_IN_LINE = 2**63


@dataclass
class Slot:
    lane: Lane
    id: str = field(default_factory=lambda: uuid4().hex)
    hold_off: float = 0  # seconds to wait first, so that a crowd does not start in one instant
    probes: dict[str, Gate] = field(default_factory=dict)  # the tripped breakers that it passed, as they were
    may_be_running: bool = False  # at the provider, for all that its worker knows
    is_open: bool = True


class GateShut(Wait):
    """Someone else's failure shut a gate after this job had started."""


def take(tx: Transaction, slot: Slot, load: Load) -> None:
    """Call it only on admission's word, under the admission lock."""
    settings, lane = tx.settings, slot.lane
    lease_end = load.now + timedelta(seconds=settings.lease_time)
    tx.queue(
        "INSERT INTO captcha_tasks (slot_id, type, weight, watch_at, expires_at) VALUES (%s, %s, %s, %s, %s)",
        [slot.id, lane.type, settings.for_type(lane.type).weight, lease_end, lease_end],
    )
    after = admission.after_start(lane, load, settings)
    set_bucket(tx, lane.target, after.buckets[lane.target])
    slot.probes = {key: load.gates[key] for key in admission.tripped_breakers(lane, load, settings)}
    for key in slot.probes:
        gates.set_breaker(tx, key, after.gates[key])
    if admission.just_reopened(lane, load, settings):
        slot.hold_off = uniform(0, settings.timing.poll_interval / 2)


def set_bucket(tx: Transaction, target: str, full_at: datetime) -> None:
    tx.queue(
        "INSERT INTO captcha_buckets VALUES (%s, %s) ON CONFLICT (target) DO UPDATE SET full_at = excluded.full_at",
        [target, full_at],
    )


def take_without_a_job(tx: Transaction, slot: Slot) -> Reason | None:
    """For a trial solve, which joins the back of the line. Returns why it cannot start, if it cannot."""
    tx.lock_admission()
    already_taken = tx.queue("SELECT slot_id FROM captcha_tasks WHERE slot_id = %s", [slot.id])
    waiting = backlog.read(tx)
    if already_taken:
        return None
    parked = [*waiting.parked, Waiter(LAST_IN_LINE, "", slot.lane)]
    reason = admission.plan(waiting.woken, parked, waiting.load, tx.settings)[""]
    if reason is None:
        take(tx, slot, waiting.load)
    return reason


def begin_submit(tx: Transaction, slot: Slot) -> Deadline | float:
    """Records the intent, and returns the deadline by which the submit must end; or the seconds until it may try."""
    provider, timing = tx.settings.provider, tx.settings.timing
    limit = Deadline.after(timing.http_timeout)  # taken first, so that the slot lasts a whole lifetime beyond it
    burst = max(1, int(provider.submits_per_second))
    window = timedelta(seconds=burst / provider.submits_per_second)
    tx.lock_admission()
    mine = tx.queue(
        "SELECT slot_id FROM captcha_tasks WHERE slot_id = %s AND closed_at IS NULL AND expires_at > clock_timestamp()",
        [slot.id],
    )
    oldest_of_full_window = tx.queue(
        """SELECT submitted_at + %(window)s - clock_timestamp() AS wait FROM captcha_tasks
           WHERE submitted_at > statement_timestamp() - %(window)s AND slot_id <> %(slot)s
           ORDER BY submitted_at DESC OFFSET %(burst)s - 1 LIMIT 1""",
        {"window": window, "burst": burst, "slot": slot.id},
    )
    shut = gates.shut_now(tx)
    if not mine:
        raise LeaseLost
    for key in admission.SUBMIT_GATES:
        if key in shut:
            raise GateShut(shut[key].reason, shut[key].detail)
    if oldest_of_full_window:
        return max(float(oldest_of_full_window[0]["wait"].total_seconds()), 0)
    tx.queue(
        """UPDATE captcha_tasks SET submitted_at = clock_timestamp(), expires_at = clock_timestamp() + %s
           WHERE slot_id = %s""",
        [timedelta(seconds=timing.http_timeout + timing.task_lifetime), slot.id],
    )
    return limit


def record_task(tx: Transaction, slot: Slot, task_id: str) -> None:
    tx.queue(
        """UPDATE captcha_tasks SET task_id = %s, expires_at = least(expires_at, clock_timestamp() + %s)
           WHERE slot_id = %s""",
        [task_id, timedelta(seconds=tx.settings.timing.task_lifetime), slot.id],
    )


def close(tx: Transaction, slot_id: str) -> None:
    tx.queue(
        "UPDATE captcha_tasks SET closed_at = clock_timestamp() WHERE slot_id = %s AND closed_at IS NULL", [slot_id]
    )


def close_solved(tx: Transaction, slot: Slot) -> None:
    """Before the post, so that the next job need not wait for it."""
    tx.lock_admission()
    close(tx, slot.id)
    gates.lift(tx, slot.lane.type_breaker)
    backlog.wake_what_fits(tx)


def leave(tx: Transaction, slot: Slot, failure: Failure | None, *, from_provider: bool) -> None:
    """Ends a worker's use of a slot: frees it or hands it to the sweeper, and tells the gates what went wrong."""
    if slot.may_be_running:
        timing = tx.settings.timing
        tx.queue(
            "UPDATE captcha_tasks SET orphaned = true, watch_at = clock_timestamp() + %s WHERE slot_id = %s",
            [timedelta(seconds=timing.poll_interval), slot.id],
        )
    elif slot.is_open:
        close(tx, slot.id)
    failed_breaker = None
    if failure and not isinstance(failure, GateShut):
        gates.honour(tx, slot.lane, failure, from_provider=from_provider)
        if isinstance(failure, Transient) and failure.outage:
            failed_breaker = slot.lane.type_breaker if from_provider else slot.lane.target_breaker
            gates.count_failure(tx, slot.lane, failed_breaker, failure.detail)
    for key, gate in slot.probes.items():
        if key != failed_breaker:  # this probe learnt nothing, so the next may start at once
            gates.set_breaker(tx, key, gate)
