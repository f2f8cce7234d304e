"""The sweeper's steps: overdue jobs, orphaned tasks and old rows."""

from datetime import timedelta

from psycopg.rows import DictRow

from captcha_pipeline.rules.record import Due
from captcha_pipeline.rules.transitions import apply, when_overdue
from captcha_pipeline.store import backlog, records, slots
from captcha_pipeline.store.transaction import Transaction

HISTORY_KEPT = records.RETRYABLE_FOR
_BATCH = 200
_PRUNED_AT_ONCE = 20_000


def handle_overdue(tx: Transaction) -> bool:
    """Deals with a batch of jobs whose worker or message did not come back. Returns whether there may be more."""
    tx.lock_admission()
    overdue = records.lock_where(
        tx, "due_at <= statement_timestamp() ORDER BY due_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED", [_BATCH]
    )
    leased = [record.slot_id for record in overdue if record.is_leased]
    on_standby = "SELECT slot_id FROM captcha_tasks WHERE standby AND slot_id = ANY(%s)"
    standing_by = {row["slot_id"] for row in tx.fetch(on_standby, [leased])} if leased else set()
    failed = []
    for record in overdue:
        if event := when_overdue(record, tx.clock, was_standing_by=record.slot_id in standing_by):
            records.save(tx, record := apply(record, event, tx.moment))
        if record.due is Due.DEAD_LETTER:
            failed.append(record.job_id)
    backlog.wake(tx, failed)
    return len(overdue) == _BATCH and tx.can_wake


def take_orphan(tx: Transaction) -> DictRow | None:
    """A task that nobody is waiting for. No sweeper takes it again for a poll interval."""
    rows = tx.fetch(
        """UPDATE captcha_tasks SET orphaned = true, watch_at = clock_timestamp() + %s WHERE slot_id = (
               SELECT slot_id FROM captcha_tasks
               WHERE closed_at IS NULL AND expires_at > statement_timestamp() AND watch_at <= statement_timestamp()
                   AND task_id IS NOT NULL
               ORDER BY watch_at LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING slot_id, task_id""",
        [timedelta(seconds=tx.settings.timing.poll_interval)],
    )
    return rows[0] if rows else None


def take_unknown_submits(tx: Transaction) -> list[str]:
    """The slots of submits with an unknown outcome, lightest first, if it is time to ask about one."""
    rows = tx.fetch(
        """WITH unknown AS (
               SELECT slot_id, watch_at FROM captcha_tasks
               WHERE closed_at IS NULL AND expires_at > statement_timestamp() AND task_id IS NULL
                   AND submitted_at < statement_timestamp() - %s  -- or it may still be on its way
                   AND (orphaned OR watch_at <= statement_timestamp())
               FOR UPDATE SKIP LOCKED)
           UPDATE captcha_tasks SET orphaned = true, watch_at = clock_timestamp() + %s
           WHERE slot_id IN (SELECT slot_id FROM unknown)
               AND (SELECT min(watch_at) FROM unknown) <= statement_timestamp()
           RETURNING slot_id, weight""",
        [timedelta(seconds=tx.settings.timing.http_timeout), timedelta(seconds=tx.settings.timing.poll_interval)],
    )
    return [row["slot_id"] for row in sorted(rows, key=lambda row: row["weight"])]


def free_slots(tx: Transaction, slot_ids: list[str]) -> None:
    tx.lock_admission()
    for slot_id in slot_ids:
        slots.close(tx, slot_id)
    backlog.wake_what_fits(tx)


def prune(tx: Transaction) -> None:
    """Jobs and results stay for good: their ids are what stops a second post."""
    # It has no admission lock, so it waits for no row.
    tx.queue(
        """UPDATE captcha_tasks SET closed_at = expires_at WHERE slot_id = ANY(ARRAY(
               SELECT slot_id FROM captcha_tasks WHERE closed_at IS NULL AND expires_at <= now()
               FOR UPDATE SKIP LOCKED))"""
    )
    for table, column, age in (
        ("captcha_tasks", "closed_at", timedelta(days=1)),
        ("captcha_seats", "until", timedelta(0)),
        ("captcha_starts", "counts_until", timedelta(0)),
        ("captcha_history", "at", HISTORY_KEPT),
        ("captcha_rejections", "at", HISTORY_KEPT),
    ):
        tx.queue(
            f"""DELETE FROM {table} WHERE ctid = ANY(ARRAY(
                    SELECT ctid FROM {table} WHERE {column} < now() - %s ORDER BY {column} LIMIT %s
                    FOR UPDATE SKIP LOCKED))""",
            [age, _PRUNED_AT_ONCE],
        )
    tx.queue(
        """DELETE FROM captcha_bodies WHERE job_id = ANY(ARRAY(
               SELECT job_id FROM captcha_bodies body
               WHERE drop_at < now() AND (SELECT due_at IS NULL FROM captcha_jobs WHERE job_id = body.job_id)
               FOR UPDATE SKIP LOCKED))"""
    )
    _add_up_successes(tx)


def _add_up_successes(tx: Transaction) -> None:
    tx.queue(
        """WITH counted AS (
               DELETE FROM captcha_successes WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM captcha_successes WHERE (type, target) IN (
                       SELECT type, target FROM captcha_successes GROUP BY type, target HAVING count(*) > 1)
                   FOR UPDATE SKIP LOCKED))
               RETURNING *)
           INSERT INTO captcha_successes SELECT type, target, sum(jobs), max(latest) FROM counted
           GROUP BY type, target"""
    )


def presume_all_workers_gone(tx: Transaction) -> None:
    """For a database's only owner, at its start: no lease, wake or message of an earlier process will come back."""
    tx.lock_admission()
    tx.queue("DELETE FROM captcha_seats")
    tx.queue(
        """UPDATE captcha_jobs SET carrier = NULL, due_at = coalesce(retry_at, now())
           WHERE due_at IS NOT NULL AND awaits IS DISTINCT FROM 'turn'"""
    )
    tx.queue(
        """UPDATE captcha_tasks SET orphaned = true, watch_at = least(watch_at, now() + %s),
               closed_at = CASE WHEN submitted_at IS NULL THEN now() END
           WHERE closed_at IS NULL""",
        [timedelta(seconds=tx.settings.timing.poll_interval)],
    )
