"""The runs of each hour and each day, added up, so that no view of a long range reads the runs themselves."""

import math
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from psycopg.rows import DictRow

from captcha_pipeline.rules.run_results import Result, Run, uptime
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT

HOUR, DAY = 3600, 86_400
_SUMS = ("passed", "failed", "inconclusive", "pages", "page_seconds", "posts", "post_seconds")
_FROM_TOTALS = f"SELECT check_name, started_at, {', '.join(_SUMS)} FROM captcha_check_totals WHERE span = {{span}}"
_FROM_RUNS = """
    SELECT check_name, started_at, (result = 'passed')::int AS passed, (result = 'failed')::int AS failed,
           (result = 'inconclusive')::int AS inconclusive, (page_seconds IS NOT NULL)::int AS pages, page_seconds,
           (post_seconds IS NOT NULL)::int AS posts, post_seconds
    FROM captcha_check_runs WHERE result IS NOT NULL AND NOT paused"""


def add(tx: Transaction, name: str, run: Run) -> None:
    """Hold the admission lock."""
    counts = [int(run.result is result) for result in (Result.PASSED, Result.FAILED, Result.INCONCLUSIVE)]
    times = [
        part for seconds in (run.page_seconds, run.post_seconds) for part in (int(seconds is not None), seconds or 0)
    ]
    values = dict(zip(_SUMS, counts + times, strict=True))
    increments = ", ".join(f"{column} = {column} + %({column})s" for column in _SUMS)
    for span in (HOUR, DAY):
        tx.queue(
            f"""WITH added AS (
                    UPDATE captcha_check_totals SET {increments}
                    WHERE span = %(span)s AND started_at = %(start)s AND check_name = %(name)s RETURNING 1)
                INSERT INTO captcha_check_totals
                SELECT %(span)s, %(start)s, %(name)s, {", ".join(f"%({column})s" for column in _SUMS)}
                WHERE NOT EXISTS (SELECT FROM added)""",
            values | {"span": span, "start": round_down(run.started_at, span), "name": name},
        )


def by_bucket(
    tx: Transaction, names: Collection[str], since: datetime, until: datetime | None, width: int
) -> list[DictRow]:
    """A row for each check and each `width` seconds that has runs. `bucket` counts such widths from 1970."""
    rows, limits = _rows_between(since, until, [span for span in (DAY, HOUR) if width % span == 0])
    return tx.fetch(
        f"""SELECT check_name, floor(date_part('epoch', started_at) / {width:d})::bigint AS bucket,
                   sum(passed) AS passed, sum(failed) AS failed, sum(inconclusive) AS inconclusive,
                   sum(page_seconds) / nullif(sum(pages), 0) AS page_seconds,
                   sum(post_seconds) / nullif(sum(posts), 0) AS post_seconds
            FROM ({rows}) part WHERE check_name = ANY(%s) GROUP BY 1, 2""",
        [*limits, list(names)],
    )


def uptimes(tx: Transaction, names: Collection[str], period: timedelta) -> dict[str, float | None]:
    """Over the period that ends at `tx.clock`."""
    rows, limits = _rows_between(tx.clock - period, None, [DAY, HOUR] if period.days > 1 else [HOUR])
    found = tx.fetch(
        f"""SELECT check_name, sum(passed) AS passed, sum(failed) AS failed
            FROM ({rows}) part WHERE check_name = ANY(%s) GROUP BY 1""",
        [*limits, list(names)],
    )
    return dict.fromkeys(names) | {row["check_name"]: uptime(row["passed"], row["failed"]) for row in found}


def prune(tx: Transaction) -> None:
    tx.queue(
        "DELETE FROM captcha_check_totals WHERE span IN (%s, %s) AND started_at < now() - %s",
        [HOUR, DAY, HISTORY_KEPT + timedelta(days=1)],
    )


def round_down(moment: datetime, seconds: int) -> datetime:
    return datetime.fromtimestamp(moment.timestamp() // seconds * seconds, UTC)


def _round_up(moment: datetime, seconds: int) -> datetime:
    return datetime.fromtimestamp(math.ceil(moment.timestamp() / seconds) * seconds, UTC)


def _rows_between(since: datetime, until: datetime | None, spans: Sequence[int]) -> tuple[str, list[datetime | str]]:
    """A query that counts each run of the range once, and its parameters."""
    parts = list(_cover(since, until, spans))
    sources = (_FROM_TOTALS.format(span=span) if span else _FROM_RUNS for span, _, _ in parts)
    query = " UNION ALL ".join(f"{source} AND started_at >= %s AND started_at < %s" for source in sources)
    return query, [limit for _, start, end in parts for limit in (start, end or "infinity")]


def _cover(
    since: datetime, until: datetime | None, spans: Sequence[int]
) -> Iterator[tuple[int | None, datetime, datetime | None]]:
    """Whole days in the middle, whole hours beside them, and single runs (a span of None) at the two ends."""
    if not spans:
        yield None, since, until
        return
    span, *shorter = spans
    start, end = _round_up(since, span), until and round_down(until, span)
    if end and end <= start:
        yield from _cover(since, until, shorter)
        return
    yield from _cover(since, start, shorter)
    yield span, start, end
    if end:
        yield from _cover(end, until, shorter)
