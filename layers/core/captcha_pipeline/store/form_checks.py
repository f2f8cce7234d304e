"""What `check` takes from the limits that jobs live by: a turn at the target, and for a solve a slot."""

from dataclasses import replace

from captcha_pipeline.model.failures import Failure, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.admission import Waiter
from captcha_pipeline.rules.lanes import Lane, seating
from captcha_pipeline.store import backlog, gates, slots, turns
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.waiters import BacklogReading


def book_page_load(tx: Transaction, lane: Lane) -> float:
    """Takes the target's next turn, and returns the seconds until it. No pause, hold or breaker stops a look."""
    wait, in_window = turns.next_turn(tx, lane.target)
    if gate := gates.shut_now(tx).get(lane.target_gate):
        raise Wait(gate.reason, f"the target asked for quiet until {gate.until:%H:%M:%S} UTC. Try again then.")
    if wait > tx.settings.timing.http_timeout:
        raise Wait(Reason.TARGET_RATE, f"the target's max_per_minute is used up. Try again in {wait:.0f} s.")
    turns.count_start(tx, lane.target, in_window, wait)
    return wait


def take_slot(tx: Transaction, slot: Slot) -> None:
    """Behind every waiting job. Raises Wait. The page load has taken the turn at the target already."""
    tx.lock_admission()
    already_taken = tx.defer("SELECT slot_id FROM captcha_tasks WHERE slot_id = %s", [slot.id])
    load, woken, parked = BacklogReading(tx, [slot.lane.target]).get()
    if already_taken.rows:
        return
    load = replace(load, starts={**load.starts, slot.lane.target: 0})
    if at := seating(slot.lane.target, tx.settings):  # the seat that it has is its own, and those jobs wait for it
        load = replace(load, seats={**load.seats, at.account: 0})
        woken, parked = (
            [one for one in jobs if seating(one.lane.target, tx.settings) != at] for jobs in (woken, parked)
        )
    if reason := admission.plan(woken, [*parked, Waiter(slots.LAST_TO_ARRIVE, "", slot.lane)], load, tx.settings)[""]:
        raise Wait(reason, "no solve may start now, so none was bought. `captcha-pipeline status` shows why.")
    slots.take(tx, slot, load, tx.settings.lease_time)


def leave_slot(tx: Transaction, slot: Slot, failure: Failure | None) -> None:
    tx.allow_newer_schema()
    tx.lock_admission()
    slots.leave(tx, slot, failure, from_provider=True)
    backlog.wake_what_fits(tx)
