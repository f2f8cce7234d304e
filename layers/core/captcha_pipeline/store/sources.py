"""Which file and row a job came from, and who started it."""

from collections.abc import Mapping, Sequence
from typing import Any

from psycopg.rows import DictRow
from pydantic_core import to_json

from captcha_pipeline.store.records import DLQ_RETENTION
from captcha_pipeline.store.transaction import Transaction


def note(tx: Transaction, file: str, started_by: str, files_dir: str | None, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row has a job_id, a content_hash, a place and a queued_digest. The latest start of a content counts."""
    tx.queue(
        """INSERT INTO captcha_sources (job_id, content_hash, place, queued_digest, file, started_by, files_dir)
           SELECT DISTINCT ON (job_id, content_hash) job_id, content_hash, place, queued_digest, %s, %s, %s
           FROM json_populate_recordset(NULL::captcha_sources, %s)
           ON CONFLICT (job_id, content_hash) DO UPDATE
           SET place = excluded.place, queued_digest = excluded.queued_digest, file = excluded.file,
               first_file = coalesce(captcha_sources.first_file, nullif(captcha_sources.file, excluded.file)),
               started_by = excluded.started_by, files_dir = excluded.files_dir, noted_at = now()""",
        [file, started_by, files_dir, to_json(rows).decode()],
    )


def with_content(tx: Transaction, digests: list[str], limit: int) -> list[DictRow]:
    """The jobs of any file that have one of these digests, and were or may yet be filed. The latest first."""
    return tx.fetch(
        """SELECT queued_digest AS key, job_id, source.content_hash, coalesce(target, '') AS target,
                  CASE WHEN job.content_hash = source.content_hash THEN state ELSE 'waiting' END AS state
           FROM captcha_sources source LEFT JOIN LATERAL (
               SELECT content_hash, replaced_hashes, target, state FROM captcha_jobs
               WHERE job_id = source.job_id OFFSET 0) job ON true
           WHERE queued_digest = ANY(%s) AND CASE
               WHEN job.content_hash = source.content_hash THEN state NOT IN ('failed', 'cancelled')
               ELSE noted_at > now() - %s
                   AND (state IS NULL OR state = 'failed' AND source.content_hash <> ALL(replaced_hashes)) END
           ORDER BY noted_at DESC LIMIT %s""",
        [digests, DLQ_RETENTION, limit],
    )


def waiting(tx: Transaction, after: int, limit: int, *, only_from_files: bool) -> list[DictRow]:
    """The waiting jobs in order of arrival, each with its file if it has one."""
    return tx.fetch(
        """SELECT seq, job_id, target, file FROM captcha_jobs LEFT JOIN captcha_sources USING (job_id, content_hash)
           WHERE state = 'waiting' AND seq > %s AND check_name IS NULL AND (file IS NOT NULL OR NOT %s)
           ORDER BY seq LIMIT %s""",
        [after, only_from_files, limit],
    )


def retried(tx: Transaction, known: list[str]) -> list[DictRow]:
    """The jobs that a person has told to run again, and those of `known` that have not ended."""
    return tx.fetch(
        """SELECT job_id, files_dir FROM captcha_jobs LEFT JOIN captcha_sources USING (job_id, content_hash)
           WHERE state IN ('waiting', 'solving', 'posting') AND check_name IS NULL
               AND (job_id = ANY(%s) OR reason IN ('resolved_retry', 'reopened', 'retried'))
           ORDER BY seq LIMIT 1000""",
        [known],
    )
