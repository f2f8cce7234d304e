"""Which unknown job is looked up next, and what the looks have found."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import HoldCause
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.lanes import Gate, Lane
from captcha_pipeline.rules.record import Record
from captcha_pipeline.store import gates, seats, turns
from captcha_pipeline.store.transaction import Transaction

MAX_LOOKS = 5
_GROWTH = 8  # of the pause between looks: by default the last comes after five hours, which outlasts most outages
_PLACE = "lookups of "  # followed by the target: the next free seat there

_DUE = """
    FROM captcha_jobs job JOIN captcha_bodies USING (job_id)
    LEFT JOIN captcha_lookups look ON look.job_id = job.job_id AND look.fence = job.fence
    WHERE state = 'unknown' AND check_name IS NULL AND first_look = 'absent'
        AND (%(job_ids)s::text[] IS NULL OR job.job_id = ANY(%(job_ids)s))
        AND (looks IS NULL OR coalesce(looked_at < %(since)s, next_at <= clock_timestamp()))
"""


@dataclass(frozen=True, repr=False)
class Look:
    """A look that is about to be made."""

    job_id: str
    target: str
    id: str  # its seat's
    seconds: float  # that it may take
    since: datetime | None = None  # if given, the job is due unless it has had a look since then


def first_due(tx: Transaction, job_ids: list[str] | None = None, since: datetime | None = None) -> dict[str, str]:
    """A job id for each target that may be contacted. With `since`, a job is due if it has had no look since then."""
    names = [name for name, target in tx.settings.targets.items() if target.lookup]
    due = tx.fetch(
        f"SELECT DISTINCT ON (target) target, job.job_id {_DUE} AND target = ANY(%(names)s) "
        "ORDER BY target, looks NULLS FIRST, seq",
        {"names": names, "job_ids": job_ids, "since": since},
    )
    shut = _shut_now(tx) if due else {}
    first = {row["target"]: row["job_id"] for row in due if _may_be_contacted(tx, row["target"], shut)}
    if job_ids is None:
        seats.free_places(tx, _PLACE, except_for=[_PLACE + target for target in first])
    return first


def unknown_among(tx: Transaction, job_ids: list[str]) -> list[str]:
    rows = tx.fetch("SELECT job_id FROM captcha_jobs WHERE state = 'unknown' AND job_id = ANY(%s)", [job_ids])
    return [row["job_id"] for row in rows]


def begin(tx: Transaction, look: Look, loads: int) -> str | None:
    """The job's message. None if the target has no seat, or no turn for that many loads, or another sweeper was first.

    The look is counted before it is made, so a crash cannot make the looks endless.
    """
    timing, target = tx.settings.timing, look.target
    tx.lock_admission()
    rows = tx.fetch(f"SELECT job.fence, body, looks {_DUE}", {"job_ids": [look.job_id], "since": look.since})
    starts = admission.rate(tx.settings.targets[target].max_per_minute).starts
    _, in_window = turns.next_turn(tx, target)
    if not rows or in_window + min(loads, starts) > starts or not _may_be_contacted(tx, target, _shut_now(tx)):
        return None
    if not seats.ask(tx, look.id, target, look.seconds, _PLACE + target, 2 * max(timing.sweep_interval, 1)):
        return None
    for taken in range(loads):  # all at once, because a match is compared with the page as it is at that moment
        turns.count_start(tx, target, in_window + taken)
    looks = (rows[0]["looks"] or 0) + 1
    pause = timedelta(seconds=timing.retry_delay * _GROWTH ** (looks - 1))
    next_at = tx.clock + pause if looks < MAX_LOOKS else None
    _save(tx, look.job_id, rows[0]["fence"], looks, next_at, "the look has not ended")
    return str(rows[0]["body"])


def note(tx: Transaction, job_id: str, finding: str) -> None:
    tx.queue("UPDATE captcha_lookups SET finding = %s WHERE job_id = %s", [finding, job_id])


def rule_out(tx: Transaction, record: Record, why: str) -> None:
    """Tells whoever looks at this unknown job that no look will follow."""
    _save(tx, record.job_id, record.fence, 0, None, f"no lookup can settle it, since a record may be older: {why}")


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


def _save(tx: Transaction, job_id: str, fence: int, looks: int, next_at: datetime | None, finding: str) -> None:
    tx.queue(
        """INSERT INTO captcha_lookups VALUES (%s, %s, %s, %s, %s, %s)
           ON CONFLICT (job_id) DO UPDATE SET fence = excluded.fence, looks = excluded.looks,
               looked_at = excluded.looked_at, next_at = excluded.next_at, finding = excluded.finding""",
        [job_id, fence, looks, tx.clock, next_at, finding],
    )


def _shut_now(tx: Transaction) -> dict[str, Gate]:
    """A hold for unknown jobs does not count: their lookups are what can settle them."""
    found = tx.defer(gates.SELECT)
    now = tx.now()
    known = gates.by_key(found.rows)
    return {key: gate for key, gate in known.items() if gate.until > now and gate.cause is not HoldCause.JOBS}


def _may_be_contacted(tx: Transaction, target: str, shut: dict[str, Gate]) -> bool:
    lane = Lane(CaptchaType.NONE, target)
    is_shut = any(key in shut for key in (*lane.submit_gates, lane.target_gate))
    return not is_shut and not tx.settings.targets[target].has_expired(tx.clock)
