"""A target's turns: each start counts toward its rate for a minute, and sends it to the back among the targets."""

from datetime import timedelta

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import gates
from captcha_pipeline.store.transaction import Transaction


def count_start(tx: Transaction, target: str, in_window: int, delay: float = 0) -> None:
    """`in_window` were counted before it, and it will reach the site in `delay` seconds."""
    tx.lock_admission()
    rate = admission.rate(tx.settings.targets[target].max_per_minute)
    until = tx.clock + timedelta(seconds=delay) + rate.window
    tx.queue("SELECT captcha_count_start(%s, %s, %s, %s)", [target, tx.clock, until, in_window + 1 >= rate.starts])


def next_turn(tx: Transaction, target: str) -> tuple[float, int]:
    """The seconds until the target's rate allows another start, and the starts in its window."""
    tx.lock_admission()
    rate = admission.rate(tx.settings.targets[target].max_per_minute)
    found = tx.defer(
        """SELECT in_window, (
                SELECT counts_until FROM captcha_starts
                WHERE target = turns.target AND counts_until > statement_timestamp()
                ORDER BY counts_until DESC, number DESC OFFSET %s - 1 LIMIT 1) AS free_at
            FROM captcha_turns turns WHERE target = %s""",
        [min(rate.starts, 2**62), target],
    )
    now = tx.now()
    for row in found.rows:
        return max(((row["free_at"] or now) - now).total_seconds(), 0), row["in_window"]
    return 0, 0


def take_turn(tx: Transaction, target: str) -> bool:
    """For one request outside a job. False while the target has no turn, is held or paused, or asks for quiet."""
    wait, in_window = next_turn(tx, target)
    lane = Lane(CaptchaType.NONE, target)
    if wait or gates.shut_now(tx).keys() & {*lane.submit_gates, lane.target_gate}:
        return False
    count_start(tx, target, in_window)
    return True
