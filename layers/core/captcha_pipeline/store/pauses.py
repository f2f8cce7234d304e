"""Planned stops: an operator's pause of the pipeline or of a target, and a target's maintenance."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.job_events import Cancelled
from captcha_pipeline.rules.lanes import PAUSE_GATE, TARGET_PAUSE, Gate
from captcha_pipeline.rules.transitions import apply
from captcha_pipeline.store import records
from captcha_pipeline.store.gates import UNTIL_RESUMED
from captcha_pipeline.store.transaction import Transaction


def pause_of(target: str, shut: Mapping[str, Gate]) -> Gate | None:
    """Of the pauses that cover the target, the one that ends last."""
    pauses = (shut[key] for key in (PAUSE_GATE, TARGET_PAUSE + target) if key in shut)
    return max(pauses, key=lambda gate: gate.until, default=None)


def pause(tx: Transaction, target: str | None, seconds: float | None) -> datetime | None:
    """Returns when the pause ends, or None if only `resume` ends it."""
    tx.lock_admission()
    until = UNTIL_RESUMED if seconds is None else tx.now() + timedelta(seconds=seconds)
    until = _shut(tx, target, until, "paused by an operator")
    return None if until == UNTIL_RESUMED else until


def begin_maintenance(tx: Transaction) -> None:
    """A window that opens before the next sweep begins now, so that nothing is started just as the site goes down."""
    settings, now = tx.settings, tx.now()
    lead = timedelta(seconds=settings.timing.sweep_interval)
    for name, window in settings.maintenance.items():
        if not (until := window.open_until(now, lead)):
            continue
        begun = {row["target"] for row in tx.fetch("SELECT target FROM captcha_maintenance WHERE until >= %s", [until])}
        for target in sorted({*(window.targets or settings.targets)} - begun):
            tx.lock_admission()
            tx.queue(
                """INSERT INTO captcha_maintenance VALUES (%s, %s)
                   ON CONFLICT (target) DO UPDATE SET until = excluded.until""",
                [target, until],
            )
            _shut(tx, target, until, f"maintenance {name}")


def _shut(tx: Transaction, target: str | None, until: datetime, detail: str) -> datetime:
    """It never shortens a pause: a deploy script's ten minutes must not end what a person began."""
    key = PAUSE_GATE if target is None else TARGET_PAUSE + target
    tx.queue(
        """INSERT INTO captcha_gates AS gate (key, until, reason, detail) VALUES (%s, %s, %s, %s)
           ON CONFLICT (key) DO UPDATE SET until = excluded.until, detail = excluded.detail
           WHERE gate.until < excluded.until""",
        [key, until, Reason.PAUSED, detail],
    )
    _excuse_runs(tx, target)
    ends_at: datetime = tx.fetch("SELECT until FROM captcha_gates WHERE key = %s", [key])[0]["until"]
    return ends_at


def _excuse_runs(tx: Transaction, target: str | None) -> None:
    """No gate of a pause stops a check's run. So those that wait are cancelled, and those in flight do not count."""
    excused = tx.fetch(
        """UPDATE captcha_check_runs run SET paused = true FROM captcha_jobs job
           WHERE job.job_id = run_id AND result IS NULL AND NOT paused AND job.target = coalesce(%s, job.target)
               AND state IN ('waiting', 'solving', 'posting')
           RETURNING run_id""",
        [target],
    )
    run_ids = [row["run_id"] for row in excused]
    for record in records.lock_where(tx, "job_id = ANY(%s) AND state = 'waiting' FOR NO KEY UPDATE", [run_ids]):
        records.save(tx, apply(record, Cancelled(), tx.moment))
