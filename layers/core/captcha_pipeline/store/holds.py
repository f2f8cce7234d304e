"""Holds: a gate on one target that only a person lifts."""

from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.rules import holds
from captcha_pipeline.rules.lanes import HOLD
from captcha_pipeline.rules.record import Record
from captcha_pipeline.store import gates
from captcha_pipeline.store.gates import hold as hold
from captcha_pipeline.store.transaction import Transaction


def held_targets(tx: Transaction) -> dict[str, str]:
    """Each one's cause."""
    return {key.removeprefix(HOLD): gate.detail for key, gate in gates.shut_now(tx).items() if key.startswith(HOLD)}


def lift_all(tx: Transaction) -> None:
    """For the start of a `run`. A breaker that had given up gets its probes again, the first at once."""
    tx.lock_admission()
    tx.queue("DELETE FROM captcha_gates WHERE starts_with(key, %s)", [HOLD])
    tx.queue("UPDATE captcha_gates SET failed_probes = 0, doublings = 0, until = now() WHERE failed_probes > 0")


def count_failure(tx: Transaction, record: Record, verdict: Verdict | None, *, names_its_form: bool) -> None:
    """Holds the target once its streak is long enough. Hold the admission lock."""
    if verdict is None and not record.state.ended:
        return
    rows = tx.fetch(
        """SELECT misses, throttles FROM captcha_targets
           WHERE target = %s AND NOT EXISTS (SELECT FROM captcha_gates WHERE key = %s) FOR NO KEY UPDATE""",
        [record.target, record.lane.hold],
    )
    for row in rows:  # none while it is held: the jobs that were in flight say nothing of what follows a resume
        streaks = holds.after_failure(holds.Streaks(**row), record, verdict, names_its_form=names_its_form)
        if cause := holds.cause_for_hold(streaks, record, tx.settings.breakers.target_misses):
            hold(tx, record.target, cause)
            streaks = holds.Streaks()
        tx.queue("UPDATE captcha_targets SET misses = %s, throttles = %s WHERE target = %s", [*streaks, record.target])


def count_success(tx: Transaction, target: str) -> None:
    tx.queue(
        "UPDATE captcha_targets SET misses = 0, throttles = 0 WHERE target = %s AND misses + throttles > 0", [target]
    )
