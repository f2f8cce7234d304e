"""A target's turns: each start counts toward its rate for a minute, and sends it to the back among the targets."""

from datetime import timedelta

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.lanes import PAUSE_GATE, Lane
from captcha_pipeline.store import gates
from captcha_pipeline.store.transaction import Transaction

# Starts are numbered, so that counting those in the window takes one look at the index, whatever the rate.
STARTS_IN_WINDOW = """coalesce(turns.starts + 1 - (
    SELECT number FROM captcha_starts WHERE target = turns.target AND counts_until > statement_timestamp()
    ORDER BY counts_until, number LIMIT 1), 0)"""


def count_start(tx: Transaction, target: str, in_window: int, delay: float = 0) -> None:
    """`in_window` were counted before it, and it will reach the site in `delay` seconds. Hold the admission lock."""
    rate = admission.rate(tx.settings.targets[target].max_per_minute)
    values = {"target": target, "now": tx.clock, "until": tx.clock + timedelta(seconds=delay) + rate.window}
    tx.queue(
        """WITH turn AS (
               INSERT INTO captcha_targets AS turns (target, last_start, starts) VALUES (%(target)s, %(now)s, 1)
               ON CONFLICT (target) DO UPDATE SET last_start = excluded.last_start, starts = turns.starts + 1
               RETURNING starts)
           INSERT INTO captcha_starts
           SELECT %(target)s, greatest(%(until)s, max(counts_until)), (SELECT starts FROM turn)
           FROM captcha_starts WHERE target = %(target)s""",
        values,
    )
    if in_window + 1 >= rate.starts:
        tx.queue(
            """UPDATE captcha_targets SET rate_until = (
                   SELECT min(counts_until) FROM captcha_starts WHERE target = %(target)s AND counts_until > %(now)s)
               WHERE target = %(target)s""",
            values,
        )


def next_turn(tx: Transaction, target: str) -> tuple[float, int]:
    """The seconds until the target's rate allows another start, and the starts in its window."""
    tx.lock_admission()
    rate = admission.rate(tx.settings.targets[target].max_per_minute)
    found = tx.defer(
        f"""SELECT {STARTS_IN_WINDOW} AS in_window, (
                SELECT counts_until FROM captcha_starts
                WHERE target = turns.target AND counts_until > statement_timestamp()
                ORDER BY counts_until DESC, number DESC OFFSET %s - 1 LIMIT 1) AS free_at
            FROM captcha_targets turns WHERE target = %s""",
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
    if wait or gates.shut_now(tx).keys() & {PAUSE_GATE, lane.hold, lane.target_gate}:
        return False
    count_start(tx, target, in_window)
    return True
