"""The `check_history` action: how the checks did over a range of time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from psycopg.rows import DictRow
from pydantic import AwareDatetime, Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.incidents import Incident
from captcha_pipeline.model.job import JobId
from captcha_pipeline.operations.check_queries import declared_names
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.rules.run_results import Run, uptime
from captcha_pipeline.store import check_runs, check_totals, incidents
from captcha_pipeline.store.check_totals import DAY, HOUR
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT

MOST_INCIDENTS = 200
_MOST_BUCKETS_IN_ALL = 25_000  # keeps the answer within what a Lambda function may return
_WIDTHS = (
    *(10, 30, 60, 120, 300, 600, 900, 1800),
    *(hours * HOUR for hours in (1, 2, 3, 4, 6, 12)),
    *(days * DAY for days in (1, 2, 3, 7, 14, 30, 91)),
)


@dataclass(frozen=True, slots=True)
class Bucket:
    """The runs that started in one stretch of time. The seconds are means."""

    start: datetime
    passed: int = 0
    failed: int = 0
    inconclusive: int = 0
    page_seconds: float | None = None
    post_seconds: float | None = None

    @property
    def state(self) -> Literal["up", "mixed", "down", "unsure", "empty"]:
        if self.failed:
            return "mixed" if self.passed else "down"
        return "up" if self.passed else "unsure" if self.inconclusive else "empty"


class CheckPast(Answer):
    name: str
    passed: int
    failed: int
    inconclusive: int
    uptime: float | None
    buckets: list[Bucket]  # oldest first, with no gaps
    runs: list[Run]  # newest first; only for a check that was asked for by name


class History(Answer):
    since: datetime
    until: datetime
    bucket_seconds: int
    checks: list[CheckPast]
    incidents: list[Incident]


class CheckHistory(Query[History]):
    """By default, the day that ends now. The range is cut to what is kept."""

    action = "check_history"
    name: JobId | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    buckets: int = Field(default=60, ge=2, le=500)  # at most
    runs: int = Field(default=20, ge=0, le=1000)

    def perform(self, pipeline: Context, deadline: Deadline) -> History:
        return pipeline.store.run(deadline, self._read, declared_names(pipeline.settings, self.name))

    def _read(self, tx: Transaction, names: list[str]) -> History:
        since, until = self._range(tx.now())
        most = max(min(self.buckets, _MOST_BUCKETS_IN_ALL // max(len(names), 1)), 2)
        width = next(width for width in _WIDTHS if len(_slots(since, until, width)) <= most)
        rows: dict[str, dict[int, DictRow]] = {name: {} for name in names}
        for row in check_totals.by_bucket(tx, names, since, until if until < tx.clock else None, width):
            rows[row["check_name"]][row["bucket"]] = row
        runs = check_runs.latest(tx, names if self.name else [], self.runs, since, until)
        empty = {slot: Bucket(datetime.fromtimestamp(slot * width, UTC)) for slot in _slots(since, until, width)}
        return History(
            since=since,
            until=until,
            bucket_seconds=width,
            checks=[_past(name, rows[name], empty, runs.get(name, [])) for name in names],
            incidents=incidents.between(tx, names, since, until, MOST_INCIDENTS),
        )

    def _range(self, now: datetime) -> tuple[datetime, datetime]:
        until, oldest = min(self.until or now, now), now - HISTORY_KEPT
        if until <= oldest:
            raise Refused(f"the range ends before the history starts: runs are kept for {HISTORY_KEPT.days} days.")
        since = max(self.since or until - timedelta(days=1), oldest)
        if since >= until:
            raise Refused("the range is empty: since should be in the past, and before until.")
        return since.astimezone(UTC), until.astimezone(UTC)


def _slots(since: datetime, until: datetime, width: int) -> range:
    return range(int(since.timestamp() // width), int(-(-until.timestamp() // width)))


def _past(name: str, rows: dict[int, DictRow], empty: dict[int, Bucket], runs: list[Run]) -> CheckPast:
    buckets = [_bucket(blank.start, rows[slot]) if slot in rows else blank for slot, blank in empty.items()]
    passed, failed, unsure = (sum(row[key] for row in rows.values()) for key in ("passed", "failed", "inconclusive"))
    return CheckPast(
        name=name,
        passed=passed,
        failed=failed,
        inconclusive=unsure,
        uptime=uptime(passed, failed),
        buckets=buckets,
        runs=runs,
    )


def _bucket(start: datetime, row: DictRow) -> Bucket:
    return Bucket(start, row["passed"], row["failed"], row["inconclusive"], row["page_seconds"], row["post_seconds"])
