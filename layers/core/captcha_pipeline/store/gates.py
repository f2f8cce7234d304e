"""Pauses, Retry-After and breakers: each is a key with a time before which nothing starts."""

from datetime import UTC, datetime, timedelta

from psycopg.rows import DictRow

from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.admission import Gate, Lane
from captcha_pipeline.store.transaction import Transaction

UNTIL_RESUMED = datetime(9999, 1, 1, tzinfo=UTC)
SELECT = "SELECT key, until, reason, detail, failures, doublings FROM captcha_gates"


def by_key(rows: list[DictRow]) -> dict[str, Gate]:
    return {
        row["key"]: Gate(row["until"], Reason(row["reason"]), row["detail"], row["failures"], row["doublings"])
        for row in rows
    }


def shut_now(tx: Transaction) -> dict[str, Gate]:
    return by_key(tx.fetch(f"{SELECT} WHERE until > clock_timestamp() ORDER BY key"))


def shut(tx: Transaction, key: str, reason: Reason, detail: str, seconds: float | None = None) -> None:
    """Never opens a gate sooner than it would have. Without `seconds`, it stays shut until it is lifted."""
    tx.queue(
        """INSERT INTO captcha_gates AS gate (key, until, reason, detail)
           VALUES (%s, coalesce(clock_timestamp() + %s::interval, %s), %s, %s)
           ON CONFLICT (key) DO UPDATE
           SET until = greatest(gate.until, excluded.until), reason = excluded.reason, detail = excluded.detail""",
        [key, None if seconds is None else timedelta(seconds=seconds), UNTIL_RESUMED, reason, detail],
    )


def lift(tx: Transaction, key: str, only_for: Reason | None = None) -> list[DictRow]:
    return tx.queue(
        "DELETE FROM captcha_gates WHERE key = %s AND reason = coalesce(%s, reason) RETURNING key", [key, only_for]
    )


def lift_pauses_and_breakers(tx: Transaction) -> list[str]:
    """A Retry-After stays: it is the other side's wish, not ours."""
    rows = tx.fetch(
        "DELETE FROM captcha_gates WHERE key = ANY(%s) OR failures > 0 RETURNING key, until > now() AS shut",
        [[admission.PAUSE_GATE, admission.ACCOUNT_GATE]],
    )
    return sorted(row["key"] for row in rows if row["shut"])


def honour(tx: Transaction, lane: Lane, failure: Failure, *, from_provider: bool) -> None:
    """Shuts the gate that a failure asks for, if any."""
    retry_delay = tx.settings.timing.retry_delay
    if failure.reason in (Reason.ACCOUNT_ERROR, Reason.NO_KEY):
        shut(tx, admission.ACCOUNT_GATE, failure.reason, failure.detail)
    elif failure.seconds is not None or failure.reason in (Reason.PROVIDER_BUSY, Reason.TARGET_BUSY):
        usual = retry_delay / 3 if from_provider else retry_delay
        # "Retry-After: 0" must not make a loop.
        seconds = usual if failure.seconds is None else max(failure.seconds, min(usual, 1))
        if from_provider:
            shut(tx, admission.PROVIDER_GATE, Reason.PROVIDER_BUSY, failure.detail, seconds)
        else:
            shut(tx, lane.target_gate, Reason.TARGET_BUSY, failure.detail, seconds)


def count_failure(tx: Transaction, lane: Lane, key: str, detail: str) -> None:
    """Trips the breaker at its threshold. From then on, each probe shuts it again as it starts."""
    tx.queue(
        """INSERT INTO captcha_gates AS gate (key, until, reason, detail, failures)
           VALUES (%(key)s, clock_timestamp() + %(time)s * (%(threshold)s = 1)::int, %(reason)s, %(detail)s, 1)
           ON CONFLICT (key) DO UPDATE SET failures = gate.failures + 1, detail = excluded.detail,
               until = CASE WHEN gate.failures + 1 < %(threshold)s THEN gate.until
                            ELSE greatest(gate.until, clock_timestamp() + %(time)s) END""",
        {
            "key": key,
            "time": admission.breaker_time(0, tx.settings),
            "threshold": admission.breaker_thresholds(lane, tx.settings)[key],
            "reason": Reason.TYPE_BREAKER if key == lane.type_breaker else Reason.TARGET_BREAKER,
            "detail": detail,
        },
    )


def set_breaker(tx: Transaction, key: str, gate: Gate) -> None:
    tx.queue("UPDATE captcha_gates SET until = %s, doublings = %s WHERE key = %s", [gate.until, gate.doublings, key])
