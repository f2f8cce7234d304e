"""Pauses, Retry-After and breakers: each is a key with a time before which nothing that it covers starts."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure, Hold
from captcha_pipeline.model.states import HoldCause, Reason
from captcha_pipeline.rules import breakers
from captcha_pipeline.rules.lanes import (
    ACCOUNT_GATE,
    HOLD,
    PAUSE_GATE,
    PROVIDER_GATE,
    TARGET_PAUSE,
    Gate,
    Lane,
    target_of,
)
from captcha_pipeline.store.transaction import Transaction

UNTIL_RESUMED = datetime(9999, 1, 1, tzinfo=UTC)
SELECT = "SELECT key, until, reason, detail, failures, doublings, failed_probes, cause FROM captcha_gates"
_OF_THE_ACCOUNT = (Reason.ACCOUNT_ERROR, Reason.NO_KEY, Reason.KEY_UNREADABLE)


def by_key(rows: list[DictRow]) -> dict[str, Gate]:
    return {
        row["key"]: Gate(
            row["until"],
            Reason(row["reason"]),
            **{name: row[name] for name in ("detail", "failures", "doublings", "failed_probes")},
            cause=row["cause"] and HoldCause(row["cause"]),
        )
        for row in rows
    }


def shut_now(tx: Transaction) -> dict[str, Gate]:
    return by_key(tx.fetch(f"{SELECT} WHERE until > clock_timestamp() ORDER BY key"))


def shut(tx: Transaction, key: str, reason: Reason, detail: str, seconds: float | None = None) -> None:
    """Never opens a gate sooner than it would have. Without `seconds`, it stays shut until it is lifted."""
    tx.lock_admission()
    tx.queue(
        """INSERT INTO captcha_gates AS gate (key, until, reason, detail)
           VALUES (%s, coalesce(clock_timestamp() + %s::interval, %s), %s, %s)
           ON CONFLICT (key) DO UPDATE
           SET until = greatest(gate.until, excluded.until), reason = excluded.reason, detail = excluded.detail""",
        [key, None if seconds is None else timedelta(seconds=seconds), UNTIL_RESUMED, reason, detail],
    )


def hold(tx: Transaction, target: str, detail: str, cause: HoldCause | None = None) -> None:
    """The first cause stays, since what follows it is mostly its echo, unless the new one is harder to lift.

    Only `resume` lifts a hold without a cause.
    """
    tx.lock_admission()
    easier_to_lift = list(takewhile(lambda one: one is not cause, HoldCause))
    tx.queue(
        """INSERT INTO captcha_gates AS gate (key, until, reason, detail, cause) VALUES (%s, %s, %s, %s, %s)
           ON CONFLICT (key) DO UPDATE SET detail = excluded.detail, cause = excluded.cause
           WHERE gate.cause = ANY(%s)""",
        [
            HOLD + target,
            UNTIL_RESUMED,
            Reason.TARGET_HELD,
            detail,
            cause,
            easier_to_lift,
        ],
    )


def lift(tx: Transaction, key: str, only_for: Reason | None = None) -> None:
    tx.lock_admission()
    tx.queue("DELETE FROM captcha_gates WHERE key = %s AND reason = coalesce(%s, reason)", [key, only_for])


def lift_all(tx: Transaction, keys: Collection[str]) -> None:
    tx.lock_admission()
    tx.queue("DELETE FROM captcha_gates WHERE key = ANY(%s)", [list(keys)])


def resume(tx: Transaction, target: str | None = None) -> list[str]:
    """Lifts the pauses, holds and breakers, or one target's. A Retry-After stays: it is the other side's wish."""
    tx.lock_admission()
    liftable = [
        key
        for key, gate in by_key(tx.fetch(SELECT)).items()
        if (key in (PAUSE_GATE, ACCOUNT_GATE) or key.startswith((HOLD, TARGET_PAUSE)) or gate.failures)
        and target in (None, target_of(key))
    ]
    rows = tx.fetch("DELETE FROM captcha_gates WHERE key = ANY(%s) RETURNING key, until > now() AS shut", [liftable])
    return sorted(row["key"] for row in rows if row["shut"])


def honour(tx: Transaction, lane: Lane, failure: Failure, *, from_provider: bool) -> None:
    """Shuts the gate that a failure asks for, if any."""
    tx.allow_newer_schema()
    retry_delay = tx.settings.timing.retry_delay
    if failure.reason in _OF_THE_ACCOUNT:
        shut(tx, ACCOUNT_GATE, failure.reason, failure.detail)
    elif isinstance(failure, Hold):
        hold(tx, lane.target, failure.detail, failure.cause)
    elif (
        failure.seconds is not None
        or failure.is_rate_limited
        or failure.reason in (Reason.PROVIDER_BUSY, Reason.TARGET_BUSY)
    ):
        usual = retry_delay / 3 if from_provider else retry_delay
        # "Retry-After: 0" must not make a loop.
        seconds = usual if failure.seconds is None else max(failure.seconds, min(usual, 1))
        if from_provider:
            shut(tx, PROVIDER_GATE, Reason.PROVIDER_BUSY, failure.detail, seconds)
        else:
            shut(tx, lane.target_gate, Reason.TARGET_BUSY, failure.detail, seconds)


def save_breakers(tx: Transaction, changed: Mapping[str, Gate]) -> None:
    tx.lock_admission()
    for key, gate in changed.items():
        tx.queue(
            """INSERT INTO captcha_gates (key, until, reason, detail, failures, doublings, failed_probes)
               VALUES (%(key)s, %(until)s, %(reason)s, %(detail)s, %(failures)s, %(doublings)s, %(failed_probes)s)
               ON CONFLICT (key) DO UPDATE SET until = excluded.until, detail = excluded.detail,
                   failures = excluded.failures, doublings = excluded.doublings, failed_probes = excluded.failed_probes
            """,
            {"key": key, **vars(gate)},
        )


def set_wait(tx: Transaction, key: str, gate: Gate) -> None:
    """Of a breaker, unless it has been lifted meanwhile."""
    tx.lock_admission()
    tx.queue("UPDATE captcha_gates SET until = %s, doublings = %s WHERE key = %s", [gate.until, gate.doublings, key])


def exhausted_breakers(tx: Transaction) -> dict[str, Gate]:
    """By target, where all of its waiting jobs are behind a breaker that has stopped doubling and failed again."""
    exhausted = {
        key: gate for key, gate in by_key(tx.fetch(SELECT)).items() if breakers.is_exhausted(gate, tx.settings)
    }
    if not exhausted:
        return {}
    stuck: dict[str, list[Gate | None]] = {}
    lanes = "SELECT DISTINCT type, target FROM captcha_jobs WHERE state = 'waiting'"
    for row in tx.fetch(lanes):
        keys = Lane(CaptchaType(row["type"]), row["target"]).breakers
        stuck.setdefault(row["target"], []).append(next((exhausted[key] for key in keys if key in exhausted), None))
    return {target: first for target, (first, *others) in stuck.items() if first and all(others)}
