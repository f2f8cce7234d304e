"""Reads the filing record. Values whose time is up are left out, even if no sweep has erased them yet."""

from psycopg.rows import DictRow

from captcha_pipeline.store.transaction import Transaction

_KEPT = """LEFT JOIN captcha_filings filing ON (filing.job_id, filing.content_hash) = (job.job_id, job.content_hash)
    LEFT JOIN captcha_kept_values kept ON kept.job_id = filing.job_id AND kept.drop_at > now()"""
_BODY = "LEFT JOIN captcha_bodies body ON body.job_id = job.job_id AND job.state NOT IN ('succeeded', 'cancelled')"
_SOURCE = "captcha_sources source ON (source.job_id, source.content_hash) = (job.job_id, job.content_hash)"


def records(tx: Transaction, job_ids: list[str]) -> list[DictRow]:
    return tx.fetch(
        f"""SELECT job.job_id, job.state, job.reason, job.target, job.authorization_basis AS authorization,
                   job.attempts, job.http_status, job.final_url, job.opened_at AS received_at,
                   coalesce(result.completed_at, job.changed_at) AS changed_at, result.receipt,
                   filing.posted_at, filing.page, filing.account, filing.files,
                   source.file, source.place, source.started_by,
                   kept.drop_at AS kept_until, kept.sent_values, kept.reply,
                   (SELECT json_agg(decided ORDER BY at) FROM captcha_decisions decided
                    WHERE decided.job_id = job.job_id) AS decisions
            FROM captcha_jobs job
                LEFT JOIN captcha_results result ON result.job_id = job.job_id
                LEFT JOIN {_SOURCE} {_KEPT}
            WHERE job.job_id = ANY(%s)""",
        [job_ids],
    )


def values(tx: Transaction, job_ids: list[str]) -> list[DictRow]:
    """Those that are kept, and the message of a job that is not done with."""
    return tx.fetch(
        f"""SELECT job.job_id, job.target, body.body, kept.sent_values, kept.digests, filing.password_keys
            FROM captcha_jobs job {_KEPT} {_BODY}
            WHERE job.job_id = ANY(%s)""",
        [job_ids],
    )


def replies(tx: Transaction, job_ids: list[str]) -> list[DictRow]:
    """A job that a person has settled has its reply for as long as that decision can be corrected."""
    return tx.fetch(
        f"""SELECT job.job_id, job.target, job.state, job.check_name, job.changed_at,
                   coalesce(body.reply, kept.reply) AS reply
            FROM captcha_jobs job {_KEPT} LEFT JOIN captcha_bodies body ON body.job_id = job.job_id
                AND (job.state <> 'succeeded' OR body.drop_at > now())
            WHERE job.job_id = ANY(%s)""",
        [job_ids],
    )


def jobs_of(tx: Transaction, target: str | None, file: str | None, after: int, limit: int) -> list[DictRow]:
    """In order of arrival. `file` is a name, without its folder. It covers the rows that were corrected elsewhere."""
    return tx.fetch(
        """SELECT job.job_id, job.seq FROM captcha_jobs job
            WHERE job.seq > %(after)s AND job.check_name IS NULL
                AND (%(target)s::text IS NULL OR job.target = %(target)s)
                AND (%(file)s::text IS NULL OR EXISTS (
                    SELECT FROM captcha_sources WHERE job_id = job.job_id AND %(file)s IN (file, first_file)))
            ORDER BY job.seq LIMIT %(limit)s""",
        {"target": target, "file": file, "after": after, "limit": limit},
    )
