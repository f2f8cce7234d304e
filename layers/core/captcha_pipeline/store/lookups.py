"""Which unknown job is looked up next, and what the looks have found."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.lanes import PAUSE_GATE, Lane
from captcha_pipeline.store import gates, turns
from captcha_pipeline.store.transaction import Transaction

MAX_LOOKS = 5
_GROWTH = 8  # of the pause between looks: by default the last comes after five hours, which outlasts most outages

_DUE = """
    FROM captcha_jobs job JOIN captcha_bodies USING (job_id)
    LEFT JOIN captcha_lookups look ON look.job_id = job.job_id AND look.fence = job.fence
    WHERE state = 'unknown' AND check_name IS NULL AND (%(job_ids)s::text[] IS NULL OR job.job_id = ANY(%(job_ids)s))
        AND (looks IS NULL OR coalesce(looked_at < %(since)s, next_at <= clock_timestamp()))
"""


@dataclass(frozen=True, repr=False)
class Look:
    job_id: str
    body: str


def first_due(tx: Transaction, job_ids: list[str] | None = None, since: datetime | None = None) -> dict[str, str]:
    """A job id for each target that may be contacted. With `since`, a job is due if it has had no look since then."""
    names = [name for name, target in tx.settings.targets.items() if target.lookup]
    due = tx.fetch(
        f"SELECT DISTINCT ON (target) target, job.job_id {_DUE} AND target = ANY(%(names)s) "
        "ORDER BY target, looks NULLS FIRST, seq",
        {"names": names, "job_ids": job_ids, "since": since},
    )
    if not due:
        return {}
    shut, now = gates.shut_now(tx).keys(), tx.now()
    return {row["target"]: row["job_id"] for row in due if _may_be_contacted(tx, row["target"], shut, now)}


def _may_be_contacted(tx: Transaction, target: str, shut: Collection[str], now: datetime) -> bool:
    lane = Lane(CaptchaType.NONE, target)
    is_shut = any(gate in shut for gate in (PAUSE_GATE, lane.hold, lane.target_gate))
    return not is_shut and not tx.settings.targets[target].has_expired(now)


def unknown_among(tx: Transaction, job_ids: list[str]) -> list[str]:
    rows = tx.fetch("SELECT job_id FROM captcha_jobs WHERE state = 'unknown' AND job_id = ANY(%s)", [job_ids])
    return [row["job_id"] for row in rows]


def begin(tx: Transaction, target: str, job_id: str, loads: int, since: datetime | None = None) -> Look | None:
    """None if the target's rate has no capacity for that many loads, or another sweeper was first.

    The look is counted before it is made, so a crash cannot make the looks endless.
    """
    tx.lock_admission()
    rows = tx.fetch(f"SELECT job.fence, body, looks {_DUE}", {"job_ids": [job_id], "since": since})
    if not rows or not _take_turns(tx, target, loads):
        return None
    looks = (rows[0]["looks"] or 0) + 1
    pause = timedelta(seconds=tx.settings.timing.retry_delay * _GROWTH ** (looks - 1)) if looks < MAX_LOOKS else None
    tx.queue(
        """INSERT INTO captcha_lookups VALUES (%s, %s, %s, %s, %s, 'the look has not ended')
           ON CONFLICT (job_id) DO UPDATE SET fence = excluded.fence, looks = excluded.looks,
               looked_at = excluded.looked_at, next_at = excluded.next_at, finding = excluded.finding""",
        [job_id, rows[0]["fence"], looks, tx.clock, None if pause is None else tx.clock + pause],
    )
    return Look(job_id, rows[0]["body"])


def _take_turns(tx: Transaction, target: str, count: int) -> bool:
    """All at once, because a match is compared with the page as it is at that moment."""
    starts = admission.rate(tx.settings.targets[target].max_per_minute).starts
    _, in_window = turns.next_turn(tx, target)
    if in_window + min(count, starts) > starts or not turns.take_turn(tx, target):
        return False
    for taken in range(1, count):
        turns.count_start(tx, target, in_window + taken)
    return True


def note(tx: Transaction, job_id: str, finding: str) -> None:
    tx.queue("UPDATE captcha_lookups SET finding = %s WHERE job_id = %s", [finding, job_id])


def report(tx: Transaction, job_id: str) -> DictRow | None:
    """For `show`; None unless the job is unknown and has had a look."""
    rows = tx.fetch(
        """SELECT looks, looked_at, next_at, finding FROM captcha_lookups JOIN captcha_jobs USING (job_id, fence)
           WHERE job_id = %s AND state = 'unknown'""",
        [job_id],
    )
    return rows[0] if rows else None


def prune(tx: Transaction) -> None:
    tx.queue(
        """DELETE FROM captcha_lookups WHERE job_id IN (
               SELECT job_id FROM captcha_lookups look
               WHERE NOT EXISTS (SELECT FROM captcha_jobs WHERE job_id = look.job_id AND state = 'unknown')
               FOR UPDATE SKIP LOCKED)"""
    )
