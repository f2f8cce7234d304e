"""What a batch's plan asks about the jobs that the database knows already."""

from psycopg.rows import DictRow

from captcha_pipeline.rules.lanes import HOLD, TARGET_PAUSE
from captcha_pipeline.store.records import DLQ_RETENTION
from captcha_pipeline.store.transaction import Transaction

_MAY_BE_FILED = "state NOT IN ('failed', 'cancelled') AND check_name IS NULL"
_TWIN = "job_id, content_hash, target, state"


def by_id(tx: Transaction, job_ids: list[str]) -> list[DictRow]:
    """A hold or a pause shows on its target's waiting jobs."""
    return tx.fetch(
        f"""SELECT job.job_id, state, coalesce(hold.reason, pause.reason, job.reason) AS reason,
                   coalesce(hold.detail, pause.detail, job.detail) AS detail, job.attempts, job.http_status,
                   content_hash, replaced_hashes, CASE WHEN state <> 'succeeded' THEN seen END AS seen,
                   (SELECT receipt FROM captcha_results WHERE job_id = job.job_id),
                   (SELECT completed_at FROM captcha_results WHERE job_id = job.job_id) AS filed_at,
                   (SELECT site_message FROM captcha_bodies WHERE job_id = job.job_id AND state <> 'succeeded'),
                   CASE WHEN state = 'succeeded' THEN false ELSE starts_with(job.reason, 'resolved_') OR EXISTS (
                       SELECT FROM captcha_history WHERE job_id = job.job_id AND state IN ('unknown', 'succeeded')
                       OFFSET 0) END AS was_posted_here
            FROM captcha_jobs job
                LEFT JOIN captcha_gates hold ON state = 'waiting' AND hold.key = '{HOLD}' || target
                LEFT JOIN captcha_gates pause
                    ON state = 'waiting' AND pause.key = '{TARGET_PAUSE}' || target AND pause.until > now()
            WHERE job.job_id = ANY(%s)""",
        [job_ids],
    )


def twins(tx: Transaction, digests: list[str], numbers: list[str], after: tuple[str, str], limit: int) -> list[DictRow]:
    """The jobs that were or may yet be filed, and have one of these digests, or one of these numbers as their id.

    `key` is that digest or number. A message that is still in its queue counts as a waiting job.
    """
    return tx.fetch(
        f"""SELECT * FROM (
                SELECT content_digest AS key, {_TWIN} FROM captcha_jobs
                WHERE state = 'succeeded' AND content_digest = ANY(%(digests)s) AND check_name IS NULL
                UNION ALL SELECT content_digest, {_TWIN} FROM captcha_jobs
                WHERE state IN ('waiting', 'solving', 'posting', 'unknown') AND content_digest = ANY(%(digests)s)
                    AND check_name IS NULL
                UNION ALL SELECT queued_digest, job_id, content_hash, '', 'waiting' FROM captcha_sources source
                WHERE queued_digest = ANY(%(digests)s) AND noted_at > now() - %(in_queue)s AND NOT EXISTS (
                    SELECT FROM captcha_jobs WHERE job_id = source.job_id AND (
                        state <> 'failed' OR source.content_hash = ANY(replaced_hashes || content_hash)) OFFSET 0)
                UNION ALL SELECT ltrim(job_id, '0'), {_TWIN} FROM captcha_jobs
                WHERE job_id LIKE '0%%' AND ltrim(job_id, '0') = ANY(%(numbers)s) AND {_MAY_BE_FILED}
                UNION ALL SELECT job_id, {_TWIN} FROM captcha_jobs WHERE job_id = ANY(%(numbers)s) AND {_MAY_BE_FILED}
                OFFSET 0) twin
            WHERE (key, job_id) > (%(key)s, %(job_id)s) ORDER BY key, job_id LIMIT %(limit)s""",
        {
            "digests": digests,
            "numbers": numbers,
            "in_queue": DLQ_RETENTION,
            "key": after[0],
            "job_id": after[1],
            "limit": limit,
        },
    )


def without_digest(tx: Transaction, targets: list[str], before: int, limit: int) -> list[DictRow]:
    """Earlier releases' jobs that were or may yet be filed, the latest first. `key` is the hash."""
    return tx.fetch(
        f"""SELECT seq, content_hash AS key, {_TWIN} FROM captcha_jobs
            WHERE content_digest IS NULL AND seq < %s AND target = ANY(%s) AND {_MAY_BE_FILED}
            ORDER BY seq DESC LIMIT %s""",
        [before, targets, limit],
    )
