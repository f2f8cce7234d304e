"""What `check` takes from the limits that jobs live by: a turn at the target, and for a solve a slot."""

from datetime import timedelta

from captcha_pipeline.model.failures import Failure, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.admission import Lane, bucket_after_turn, refill_time
from captcha_pipeline.store import backlog, slots
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.store.transaction import Transaction


def book_page_load(tx: Transaction, lane: Lane) -> float:
    """Takes the target's next turn, and returns the seconds until it. A pause or a breaker does not stop a look."""
    tx.lock_admission()
    load = backlog.read(tx).load
    if (gate := load.gates.get(lane.target_gate)) and gate.until > load.now:
        raise Wait(gate.reason, f"the target asked for quiet until {gate.until:%H:%M:%S} UTC. Try again then.")
    full_at = bucket_after_turn(lane, load, tx.settings)
    wait = max((full_at - load.now - max(refill_time(lane, tx.settings), timedelta(minutes=1))).total_seconds(), 0)
    if wait > tx.settings.timing.http_timeout:
        raise Wait(Reason.TARGET_RATE, f"the target's max_per_minute is used up. Try again in {wait:.0f} s.")
    slots.set_bucket(tx, lane.target, full_at)
    return wait


def take_slot(tx: Transaction, slot: Slot) -> None:
    """Raises Wait. A slot costs a turn at the target, so the one that the page load took is handed back first."""
    tx.lock_admission()
    tx.queue(
        "UPDATE captcha_buckets SET full_at = full_at - %s WHERE target = %s",
        [refill_time(slot.lane, tx.settings), slot.lane.target],
    )
    if reason := slots.take_without_a_job(tx, slot):
        raise Wait(reason, "no solve may start now, so none was bought. `captcha-pipeline status` shows why.")


def leave_slot(tx: Transaction, slot: Slot, failure: Failure | None) -> None:
    tx.lock_admission()
    slots.leave(tx, slot, failure, from_provider=True)
    backlog.wake_what_fits(tx)
