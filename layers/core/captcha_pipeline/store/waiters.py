"""Reads what admission needs: the load, and the waiting jobs that may be next. Hold the admission lock.

Making a reading only adds its statements to the next round trip, so that it can share one with a job's own row.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.admission import Load, Waiter
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import gates
from captcha_pipeline.store.transaction import Transaction

_ALL_TYPES = f"'{{{','.join(CaptchaType)}}}'"
_TOTALS = ("weight", "unsubmitted", "standby", "ending_soon")
_CALLED = "SELECT * FROM captcha_called()"
# The job that is most likely to be chosen comes along, locked, which saves a round trip under the admission lock.
_WITH_LIKELY_JOB = """
    SELECT waiter.*, likely.* FROM (
        SELECT *, row_number() OVER (ORDER BY rank >= 0, last_start NULLS FIRST, rank, seq) AS place FROM ({}) waiter
    ) waiter LEFT JOIN LATERAL (
        SELECT captcha_lock_job(job_id) AS job, body FROM captcha_bodies WHERE job_id = waiter.job_id AND place = 1
        OFFSET 0) likely ON true"""


class Backlog(NamedTuple):
    load: Load
    woken: list[Waiter]
    parked: list[Waiter]  # those that may be next

    def without(self, job_id: str) -> "Backlog":
        woken, parked = ([one for one in group if one.job_id != job_id] for group in (self.woken, self.parked))
        return Backlog(self.load, woken, parked)


class LoadReading:
    """With the rates of these targets. A task is ending soon once it is `solve_seconds` old."""

    def __init__(self, tx: Transaction, targets: Collection[str] = (), solve_seconds: float = 0) -> None:
        self._tx = tx
        self._found = tx.defer(
            f"SELECT captcha_load(%s, {_ALL_TYPES}, %s) AS load", [list(targets), timedelta(seconds=solve_seconds)]
        )

    @property
    def parked_types(self) -> list[CaptchaType]:
        return [CaptchaType(name) for name in self._found.rows[0]["load"]["parked_types"]]

    def get(self) -> Load:
        found = self._found.rows[0]["load"]
        self._tx.clock = datetime.fromisoformat(found["now"])
        totals: dict[str, Any] = {name: sum(row[name] for row in found["slots"]) for name in _TOTALS}
        return Load(
            now=self._tx.clock,
            active={CaptchaType(row["type"]): row["active"] for row in found["slots"]},
            gates=gates.by_key([row | {"until": datetime.fromisoformat(row["until"])} for row in found["gates"]]),
            seats=Counter(found["seats"]),
            starts={row["target"]: row["in_window"] for row in found["turns"]},
            last_start={row["target"]: datetime.fromisoformat(row["last_start"]) for row in found["turns"]},
            **totals,
        )


class BacklogReading:
    """All that may start now, for planning wakes. With `for_one`, only enough to tell which job is next."""

    def __init__(
        self, tx: Transaction, targets: Collection[str] = (), solve_seconds: float = 0, *, for_one: bool = False
    ) -> None:
        self._tx, self._for_one = tx, for_one
        self._load = LoadReading(tx, targets, solve_seconds)
        query, parameters = self._query()
        self._found = tx.defer(_WITH_LIKELY_JOB.format(query) if for_one else query, parameters)

    @property
    def likely_job(self) -> DictRow | None:
        """With `for_one`: its `job_id`, its locked row as `job`, and its `body`."""
        return next((row for row in self._found.rows if row["job"]), None)

    def get(self) -> Backlog:
        load = self._load.get()
        called = [row for row in self._found.rows if row["depth"] is None]
        heads = [row for row in self._found.rows if row["depth"] is not None]
        rows = called + (self._that_could_start(heads, load) if heads else [])
        starts = {row["target"]: row["in_window"] or 0 for row in rows}
        last_start = {row["target"]: row["last_start"] for row in rows if row["last_start"]}
        backlog = Backlog(
            replace(load, starts={**load.starts, **starts}, last_start={**load.last_start, **last_start}), [], []
        )
        for row in rows:
            lane = Lane(CaptchaType(row["type"]), row["target"], is_check=row["rank"] < 0)
            group = backlog.woken if row["awaits"] == "wake" else backlog.parked
            group.append(Waiter(row["seq"], row["job_id"], lane, row["rank"]))
        return backlog

    def _query(self) -> tuple[str, list[Any]]:
        return f"{_CALLED} UNION ALL SELECT * FROM captcha_lane_heads({_ALL_TYPES}, '{{}}', %s, %s)", self._places()

    def _places(self) -> list[int]:
        """For jobs with a solve, and without."""
        settings = self._tx.settings
        return [0, 0] if self._for_one else [settings.provider.threads, settings.max_concurrent(CaptchaType.NONE)]

    def _that_could_start(self, heads: list[DictRow], load: Load) -> list[DictRow]:
        """Reads the lanes again if those that cannot start may have kept others out of the first reading."""
        settings, parked_types = self._tx.settings, self._load.parked_types
        has_a_free_thread = load.weight < settings.provider.threads
        worth_reading = {None, Reason.PLAN_FULL} if has_a_free_thread or self._for_one else {None}
        types = [
            one for one in parked_types if admission.reason_to_wait(Lane(one, ""), load, settings) in worth_reading
        ]
        targets = {row["target"] for row in heads}
        is_any_blocked = types != parked_types or any(admission.is_full(name, load, settings) for name in targets)
        if not (types and is_any_blocked and len(targets) == heads[0]["depth"]):
            return [row for row in heads if row["type"] in types]
        full = [
            Lane(CaptchaType.NONE, name).hold for name in settings.targets if admission.is_full(name, load, settings)
        ]
        return self._tx.fetch("SELECT * FROM captcha_lane_heads(%s, %s, %s, %s)", [types, full, *self._places()])


class ReadingAmong(BacklogReading):
    """Which of these jobs is next, or with None which run of a check."""

    def __init__(self, tx: Transaction, job_ids: Collection[str] | None, solve_seconds: float) -> None:
        self._job_ids = job_ids
        super().__init__(tx, (), solve_seconds, for_one=True)

    def _query(self) -> tuple[str, list[Any]]:
        if self._job_ids is None:
            return f"{_CALLED} WHERE rank < 0", []
        return "SELECT * FROM captcha_heads_among(%s)", [list(self._job_ids)]
