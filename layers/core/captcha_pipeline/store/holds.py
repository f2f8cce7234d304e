"""Holds: a gate on one target that stays shut until its cause has had its remedy."""

from collections.abc import Collection, Mapping

from captcha_pipeline.model.states import HoldCause
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.rules import holds
from captcha_pipeline.rules.lanes import HOLD, Gate, Lane, target_of
from captcha_pipeline.rules.record import Record
from captcha_pipeline.store import backlog, gates
from captcha_pipeline.store.transaction import Deferred, Transaction


def held_targets(tx: Transaction) -> dict[str, str]:
    """Each one's cause."""
    return {key.removeprefix(HOLD): gate.detail for key, gate in gates.shut_now(tx).items() if key.startswith(HOLD)}


def lift(tx: Transaction, targets: Collection[str], causes: Collection[HoldCause]) -> dict[str, Gate]:
    """Those of these targets' holds that have one of the causes. Returns them by key."""
    tx.lock_admission()
    lifted = {
        key: gate for key, gate in gates.shut_now(tx).items() if target_of(key) in targets and gate.cause in causes
    }
    gates.lift_all(tx, lifted)
    return lifted


def probe_again(tx: Transaction, targets: Collection[str]) -> None:
    """A breaker before these targets that had given up gets its probes again, the first at once."""
    tx.lock_admission()
    keys = [key for key in gates.by_key(tx.fetch(gates.SELECT)) if target_of(key) in (None, *targets)]
    tx.queue(
        """UPDATE captcha_gates SET failed_probes = 0, doublings = 0, until = now()
           WHERE failed_probes > 0 AND key = ANY(%s)""",
        [keys],
    )


def count_failure(tx: Transaction, record: Record, verdict: Verdict | None, *, names_its_form: bool) -> None:
    """Holds the target once its streak is long enough."""
    if verdict is None and not record.state.ended:
        return
    tx.lock_admission()
    rows = tx.fetch(
        """SELECT misses, throttles FROM captcha_targets
           WHERE target = %s AND NOT EXISTS (SELECT FROM captcha_gates WHERE key = %s)""",
        [record.target, record.lane.hold],
    )
    for row in rows:  # none while it is held: the jobs that were in flight say nothing of what follows a resume
        streaks = holds.after_failure(holds.Streaks(**row), record, verdict, names_its_form=names_its_form)
        if hold := holds.hold_for(streaks, record, tx.settings):
            gates.hold(tx, record.target, hold.detail, hold.cause)
            streaks = holds.Streaks()
        tx.queue("UPDATE captcha_targets SET misses = %s, throttles = %s WHERE target = %s", [*streaks, record.target])


def trouble_at(tx: Transaction, lane: Lane) -> Deferred:
    """It has rows if the target has a streak of failures, which a success must end."""
    return tx.defer(
        """SELECT 1 FROM captcha_targets WHERE target = %s AND misses + throttles > 0
           UNION ALL SELECT 1 FROM captcha_gates WHERE key = %s""",
        [lane.target, lane.target_breaker],
    )


def end_trouble(tx: Transaction, lane: Lane, probes: Mapping[str, Gate]) -> None:
    """After a success. `probes` holds the breakers that the job passed as their probe."""
    gates.lift(tx, lane.target_breaker)
    if not lane.is_check:
        tx.queue("UPDATE captcha_targets SET misses = 0, throttles = 0 WHERE target = %s", [lane.target])
    for key, gate in probes.items():  # one that is still there has learnt nothing, so its next probe may start at once
        gates.set_wait(tx, key, gate)
    if probes:
        backlog.restore_order(tx, lane.target)
