"""How many jobs have ended lately, over time and by target."""

from datetime import timedelta

from psycopg.rows import DictRow

from captcha_pipeline.store.transaction import Transaction


def outcomes(tx: Transaction, step: timedelta, steps: int, utc_offset: timedelta) -> list[DictRow]:
    """Oldest first. A job counts once, where it last changed. The offset makes days start at the reader's midnight."""
    return tx.fetch(
        """SELECT start, ended.* FROM generate_series(%(steps)s - 1, 0, -1) back,
               LATERAL (SELECT date_bin(%(step)s, now(), '2000-01-01Z'::timestamptz - %(offset)s) - back * %(step)s)
                   period (start),
               LATERAL (SELECT count(*) FILTER (WHERE state = 'succeeded') AS succeeded,
                               count(*) FILTER (WHERE state = 'failed') AS failed,
                               count(*) FILTER (WHERE state = 'unknown') AS unknown
                        FROM captcha_jobs
                        WHERE check_name IS NULL AND changed_at >= start AND changed_at < start + %(step)s) ended
           ORDER BY start""",
        {"step": step, "steps": steps, "offset": utc_offset},
    )


def paces(tx: Transaction, window: timedelta) -> dict[str, float]:
    """Jobs a minute, since each target's first end in the window. One end alone gives no pace."""
    rows = tx.fetch(
        """SELECT target, (count(*) - 1) * 60 / extract(epoch FROM clock_timestamp() - min(changed_at))::float AS pace
           FROM captcha_jobs
           WHERE check_name IS NULL AND changed_at > now() - %s AND state IN ('succeeded', 'failed', 'unknown')
           GROUP BY target HAVING count(*) > 1""",
        [window],
    )
    return {row["target"]: row["pace"] for row in rows}
