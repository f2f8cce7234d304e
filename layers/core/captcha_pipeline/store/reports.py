"""Read-only views for operators and gauges. None holds a field value, unless a site's message echoes it."""

from dataclasses import dataclass
from typing import Any

from psycopg.rows import DictRow

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, HOLD, PAUSE_GATE, TARGET_PAUSE, Gate
from captcha_pipeline.store import gates
from captcha_pipeline.store.transaction import Transaction

# A hold or a pause shows on all of its target's waiting jobs, without a write to each.
_JOBS = f"""
    SELECT * FROM (
        SELECT seq, job.job_id, state, coalesce(hold.reason, pause.reason, job.reason) AS reason,
               coalesce(hold.detail, pause.detail, job.detail) AS detail,
               type, target, attempts, http_status, final_url, matched,
               (SELECT receipt FROM captcha_results WHERE job_id = job.job_id),
               (SELECT site_message FROM captcha_bodies WHERE job_id = job.job_id),
               (SELECT suggested_rule FROM captcha_bodies WHERE job_id = job.job_id),
               metadata::json, opened_at, changed_at, content_hash, replaced_hashes, seen, check_name
        FROM captcha_jobs job
            LEFT JOIN captcha_gates hold ON state = 'waiting' AND hold.key = '{HOLD}' || target
            LEFT JOIN captcha_gates pause
                ON state = 'waiting' AND pause.key = '{TARGET_PAUSE}' || target AND pause.until > now()) job
"""


@dataclass
class TypeCounts:
    active: int = 0  # tasks, those that nobody waits for included
    waiting: int = 0
    rejected: int = 0  # jobs now failed as bulkhead_full


@dataclass(frozen=True)
class Gauges:
    slots_in_use: int
    unknown_submits: int
    waiting_jobs: int
    oldest_waiting_seconds: float
    oldest_unplanned_wait_seconds: float  # counted from the end of any pause or maintenance that had an end time
    unknown_jobs: int
    types: dict[str, TypeCounts]
    shut_gates: dict[str, Gate]

    @property
    def paused(self) -> bool:
        return PAUSE_GATE in self.shut_gates or ACCOUNT_GATE in self.shut_gates

    @property
    def paused_until_resumed(self) -> bool:
        """A pause that ends by itself needs no alarm."""
        pause = self.shut_gates.get(PAUSE_GATE)
        return ACCOUNT_GATE in self.shut_gates or (pause is not None and pause.until == gates.UNTIL_RESUMED)

    @property
    def held_targets(self) -> list[str]:
        return [key.removeprefix(HOLD) for key in self.shut_gates if key.startswith(HOLD)]

    @property
    def key_unreadable(self) -> bool:
        return any(gate.reason is Reason.KEY_UNREADABLE for gate in self.shut_gates.values())


def gauges(tx: Transaction) -> Gauges:
    """Reads no succeeded job, so its cost does not grow with the years."""
    tasks = tx.fetch(
        """SELECT type, count(*) AS active, sum(weight) AS weight,
                  count(submitted_at) FILTER (WHERE task_id IS NULL AND (orphaned OR watch_at <= now())) AS unknown
           FROM captcha_tasks WHERE closed_at IS NULL AND expires_at > now() AND NOT standby GROUP BY type"""
    )
    jobs = tx.fetch(
        """SELECT type, state, sum(jobs)::bigint AS count,
                  extract(epoch FROM clock_timestamp() - min(opened_at))::float AS oldest,
                  extract(epoch FROM clock_timestamp() - min(greatest(opened_at, pause_end)))::float AS unplanned
           FROM (SELECT type, state, target, count(*) AS jobs, min(opened_at) AS opened_at FROM captcha_jobs
                 WHERE check_name IS NULL AND state <> 'succeeded'
                     AND (state IN ('waiting', 'unknown') OR (state = 'failed' AND reason = 'bulkhead_full'))
                 GROUP BY type, state, target) lane,
               LATERAL (SELECT max(until) AS pause_end FROM captcha_gates
                        WHERE key IN (%s, %s || lane.target) AND until < %s) pause
           GROUP BY type, state""",
        [PAUSE_GATE, TARGET_PAUSE, gates.UNTIL_RESUMED],
    )
    shut = gates.shut_now(tx)
    types = {str(name): TypeCounts() for name in (*tx.settings.types, *(row["type"] for row in tasks + jobs))}
    for row in tasks:
        types[row["type"]].active = row["active"]
    waiting = [row for row in jobs if row["state"] == State.WAITING]
    for row in waiting:
        types[row["type"]].waiting = row["count"]
    for row in jobs:
        if row["state"] == State.FAILED:
            types[row["type"]].rejected = row["count"]
    return Gauges(
        slots_in_use=sum(row["weight"] for row in tasks),
        unknown_submits=sum(row["unknown"] for row in tasks),
        waiting_jobs=sum(row["count"] for row in waiting),
        oldest_waiting_seconds=max((row["oldest"] for row in waiting), default=0),
        oldest_unplanned_wait_seconds=max([0, *(row["unplanned"] for row in waiting)]),
        unknown_jobs=sum(row["count"] for row in jobs if row["state"] == State.UNKNOWN),
        types=dict(sorted(types.items())),
        shut_gates=shut,
    )


def counts(tx: Transaction) -> list[DictRow]:
    """Like `gauges`, it reads no succeeded job. So those have no `oldest`."""
    return tx.fetch(
        """SELECT type, target, state, count(*), extract(epoch FROM now() - min(opened_at))::float AS oldest,
                  max(changed_at) AS latest
           FROM captcha_jobs WHERE state <> 'succeeded' AND check_name IS NULL GROUP BY type, target, state
           UNION ALL SELECT type, target, 'succeeded', sum(jobs)::bigint, NULL, max(latest)
           FROM captcha_successes GROUP BY type, target HAVING sum(jobs) > 0
           ORDER BY type, state"""
    )


def jobs(tx: Transaction, equal_to: dict[str, Any], job_ids: list[str] | None, after: int, limit: int) -> list[DictRow]:
    """The keys of `equal_to` are column names, and must not come from a user."""
    conditions = [f"{column} = %({column})s" for column in equal_to]
    conditions.append("check_name IS NULL" if job_ids is None else "job_id = ANY(%(job_ids)s)")
    return tx.fetch(
        f"{_JOBS} WHERE {' AND '.join(['seq > %(after)s', *conditions])} ORDER BY seq LIMIT %(limit)s",
        {**equal_to, "job_ids": job_ids, "after": after, "limit": limit},
    )


def history(tx: Transaction, job_id: str, limit: int) -> list[DictRow]:
    """The latest entries, oldest first, each with the seconds until the next."""
    latest = tx.fetch(
        """SELECT at, state, reason, detail, attempts,
                  round(extract(epoch FROM lead(at) OVER (ORDER BY id) - at), 3)::float AS seconds
           FROM captcha_history WHERE job_id = %s ORDER BY id DESC LIMIT %s""",
        [job_id, limit],
    )
    return latest[::-1]


def rejections(tx: Transaction, job_id: str | None, limit: int) -> list[DictRow]:
    return tx.fetch(
        """SELECT message_id, at, job_id, reason, detail FROM captcha_rejections
           WHERE %(job_id)s::text IS NULL OR %(job_id)s IN (job_id, message_id) ORDER BY at DESC LIMIT %(limit)s""",
        {"job_id": job_id, "limit": limit},
    )


def rejections_of(tx: Transaction, message_ids: list[str]) -> list[DictRow]:
    return tx.fetch("SELECT message_id, reason FROM captcha_rejections WHERE message_id = ANY(%s)", [message_ids])


def target_names(tx: Transaction) -> list[str]:
    """Of those that have had a job."""
    return [row["target"] for row in tx.fetch("SELECT target FROM captcha_targets WHERE target <> ''")]
