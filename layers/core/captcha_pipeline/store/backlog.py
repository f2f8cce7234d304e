"""The backlog of parked jobs: reading what admission needs, and waking those that fit. Hold the admission lock."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission, lanes
from captcha_pipeline.rules.admission import Load, Waiter
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.rules.record import Due, Record
from captcha_pipeline.store import gates
from captcha_pipeline.store.records import IS_KNOWN
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.turns import STARTS_IN_WINDOW

OPEN_SLOTS = "captcha_tasks WHERE closed_at IS NULL AND expires_at > statement_timestamp()"
_TYPES = frozenset(CaptchaType)
_TOTALS = ("weight", "unsubmitted", "standby", "ending_soon")
_WAITER = "seq, job_id, type, target, rank, awaits"
_TURNS = f"turns.last_start, {STARTS_IN_WINDOW} AS in_window"

_SLOTS = f"""
    SELECT type, count(*) AS active, sum(weight) AS weight, count(*) FILTER (WHERE standby) AS standby,
           count(*) FILTER (WHERE weight > 0 AND submitted_at IS NULL) AS unsubmitted,
           count(*) FILTER (WHERE submitted_at <= statement_timestamp() - %s AND NOT orphaned) AS ending_soon
    FROM {OPEN_SLOTS} GROUP BY type"""
_PARKED_TYPES = f"""
    SELECT name FROM unnest('{{{",".join(CaptchaType)}}}'::text[]) name,
    LATERAL (SELECT FROM captcha_jobs WHERE awaits = 'turn' AND type = name ORDER BY type, target, seq LIMIT 1) one"""
_WOKEN = f"(SELECT {_WAITER} FROM captcha_jobs WHERE awaits = 'wake' AND {IS_KNOWN} ORDER BY awaits, type)"
# The inner query suits only its own index. Before the first ANALYZE, the planner would as soon read the whole backlog.
_CHECK_RUNS = f"""(
    SELECT {_WAITER} FROM (SELECT * FROM captcha_jobs WHERE rank < 0 AND awaits IS NOT NULL OFFSET 0) run
    WHERE awaits = 'turn' AND {IS_KNOWN})"""
_AMONG = f"""
    SELECT DISTINCT ON (target, type) {_WAITER} FROM captcha_jobs
    WHERE job_id = ANY(%s) AND awaits IN ('turn', 'wake') AND {IS_KNOWN} ORDER BY target, type, rank, seq"""

# Walks the targets in turn, and stops at the first few whose gates are open. From each it takes only as many jobs as
# could start, and one that could not. So the cost depends neither on the number of targets nor on their backlogs.
_LANE_HEADS = f"""
    unnest(%(types)s::text[]) name, LATERAL (
        SELECT {_WAITER} FROM captcha_jobs
        WHERE awaits = 'turn' AND target = turns.target AND type = name AND rank >= 0 AND {IS_KNOWN}
            AND '{lanes.SOLVE_BREAKER}' || name || ':' || turns.target <> ALL(%(shut)s::text[])
        ORDER BY target, type, rank, seq LIMIT %(depth)s) head"""
_HEADS = f"""
    SELECT head.*, {_TURNS} FROM (
        SELECT * FROM captcha_targets turns
        WHERE has_backlog AND rate_until <= statement_timestamp() AND target <> ALL(%(shut)s::text[])
            AND (SELECT true FROM {_LANE_HEADS} LIMIT 1)
        ORDER BY last_start LIMIT %(depth)s) turns, {_LANE_HEADS}"""


class Backlog(NamedTuple):
    load: Load
    woken: list[Waiter]
    parked: list[Waiter]  # those that may be next

    def without(self, job_id: str) -> "Backlog":
        woken, parked = ([one for one in group if one.job_id != job_id] for group in (self.woken, self.parked))
        return Backlog(self.load, woken, parked)


def read_load(tx: Transaction, targets: Collection[str] = (), solve_seconds: float = 0) -> Load:
    """With the rates of these targets. A task is ending soon once it is `solve_seconds` old."""
    slots = tx.defer(_SLOTS, [timedelta(seconds=solve_seconds)])
    gate_rows = tx.defer(gates.SELECT)
    of_targets = f"SELECT target, {_TURNS} FROM captcha_targets turns WHERE target = ANY(%s)"
    rates = tx.defer(of_targets, [list(targets)]) if targets else None
    now = tx.now()
    totals: dict[str, Any] = {name: sum(row[name] for row in slots.rows) for name in _TOTALS}
    load = Load(
        now=now,
        active={CaptchaType(row["type"]): row["active"] for row in slots.rows if row["type"] in _TYPES},
        gates=gates.by_key(gate_rows.rows),
        **totals,
    )
    return _with_rates(load, rates.rows) if rates else load


def read(tx: Transaction, *targets: str) -> Backlog:
    """All that may start now, for planning wakes."""
    return _read(tx, targets, 0, for_one=False)


def read_next(tx: Transaction, solve_seconds: float) -> Backlog:
    """Enough to tell which one job is next."""
    return _read(tx, (), solve_seconds, for_one=True)


def read_among(tx: Transaction, job_ids: Collection[str] | None, solve_seconds: float) -> Backlog:
    """Only these jobs, or with None only the runs of checks."""
    if job_ids is None:
        found = tx.defer(_with_turns(f"SELECT * FROM ({_WOKEN} UNION ALL {_CHECK_RUNS}) job WHERE rank < 0"))
    else:
        found = tx.defer(_with_turns(_AMONG), [list(job_ids)])
    return _backlog(read_load(tx, (), solve_seconds), found.rows)


def _read(tx: Transaction, targets: Collection[str], solve_seconds: float, *, for_one: bool) -> Backlog:
    called = tx.defer(_with_turns(f"{_WOKEN} UNION ALL {_CHECK_RUNS}"))
    parked_types = tx.defer(_PARKED_TYPES)
    load, settings = read_load(tx, targets, solve_seconds), tx.settings
    free_threads = max(settings.provider.threads - load.weight, 0)
    worth_reading = {None, Reason.PLAN_FULL} if free_threads or for_one else {None}
    types = [CaptchaType(row["name"]) for row in parked_types.rows]
    types = [name for name in types if admission.reason_to_wait(Lane(name, ""), load, settings) in worth_reading]
    if not types:
        return _backlog(load, called.rows)
    free = max(free_threads, settings.max_concurrent(CaptchaType.NONE) if CaptchaType.NONE in types else 0)
    shut = [  # the names of whole targets, and the keys of single lanes
        key if key.startswith(lanes.SOLVE_BREAKER) else target
        for key, gate in load.gates.items()
        if gate.until > load.now and (target := lanes.target_of(key))
    ]
    heads = tx.fetch(_HEADS, {"types": types, "shut": shut, "depth": 2 if for_one else free + 2})
    return _backlog(load, called.rows + heads)


def _with_turns(jobs: str) -> str:
    # OFFSET 0 keeps the planner from reading every target in order to join them.
    of_its_target = "SELECT * FROM captcha_targets WHERE target = job.target OFFSET 0"
    return f"SELECT job.*, {_TURNS} FROM ({jobs}) job LEFT JOIN LATERAL ({of_its_target}) turns ON true"


def _with_rates(load: Load, rows: list[DictRow]) -> Load:
    starts = {row["target"]: row["in_window"] for row in rows}
    last_start = {row["target"]: row["last_start"] for row in rows if row["last_start"]}
    return replace(load, starts={**load.starts, **starts}, last_start={**load.last_start, **last_start})


def _backlog(load: Load, rows: list[DictRow]) -> Backlog:
    backlog = Backlog(_with_rates(load, rows), [], [])
    for row in rows:
        lane = Lane(CaptchaType(row["type"]), row["target"], is_check=row["rank"] < 0)
        group = backlog.woken if row["awaits"] == "wake" else backlog.parked
        group.append(Waiter(row["seq"], row["job_id"], lane, row["rank"]))
    return backlog


def count_waiting(tx: Transaction, captcha_type: CaptchaType, at_most: int, except_for: Collection[str]) -> int:
    rows = tx.fetch(
        """SELECT count(*) FROM (
               SELECT FROM (
                   SELECT job_id FROM captcha_jobs WHERE awaits = 'turn' AND type = %(type)s
                   UNION ALL SELECT job_id FROM captcha_jobs WHERE awaits IN ('wake', 'retry') AND type = %(type)s
               ) job WHERE job_id <> ALL(%(job_ids)s) LIMIT %(limit)s) waiting""",
        {"type": captcha_type, "limit": at_most, "job_ids": list(except_for)},
    )
    return int(rows[0]["count"])


def targets_with_work(tx: Transaction, among: Collection[str] | None = None) -> set[str]:
    """Those with a job, or one of these jobs, that has not ended. The runs of checks do not count."""
    if among is not None:
        live = """SELECT DISTINCT target FROM captcha_jobs
                  WHERE job_id = ANY(%s) AND state IN ('waiting', 'solving', 'posting')"""
        return {row["target"] for row in tx.fetch(live, [list(among)])}
    rows = tx.fetch(
        """SELECT target FROM captcha_targets turns, LATERAL (
               SELECT FROM captcha_jobs WHERE awaits = 'turn' AND target = turns.target AND rank >= 0
               ORDER BY target, type, rank, seq LIMIT 1) one WHERE has_backlog
           UNION SELECT target FROM captcha_jobs
           WHERE (awaits IN ('wake', 'retry') OR state IN ('solving', 'posting')) AND check_name IS NULL"""
    )
    return {row["target"] for row in rows}


def wake_what_fits(tx: Transaction) -> None:
    tx.may_have_work = True
    if tx.can_wake and not tx.pulls:
        tx.lock_admission()
        load, woken, parked = read(tx)
        wake_chosen(tx, admission.plan(woken, parked, load, tx.settings))


def wake_chosen(tx: Transaction, decisions: dict[str, Reason | None]) -> None:
    if chosen := [job_id for job_id, reason in decisions.items() if reason is None]:
        tx.may_have_work = True
        if not tx.pulls:
            wake(tx, chosen)


def wake(tx: Transaction, job_ids: list[str]) -> None:
    """Calls parked jobs, and failed ones that have no message on its way to the DLQ."""
    if tx.can_wake and job_ids:
        woken = tx.defer(
            """UPDATE captcha_jobs job
               SET awaits = CASE WHEN state = 'waiting' THEN 'wake' END, generation = generation + 1, carrier = NULL,
                   due_at = clock_timestamp() + %s
               WHERE job_id = ANY(%s) AND (awaits = 'turn' OR (state = 'failed' AND due_at <= clock_timestamp()))
               RETURNING seq, job_id, generation, (SELECT body FROM captcha_bodies WHERE job_id = job.job_id)""",
            [timedelta(seconds=tx.settings.timing.visibility_timeout), job_ids],
        )
        tx.wakes.append(woken)


def send_to_dlq(tx: Transaction, record: Record) -> None:
    """For a job, just saved, that may have failed with no message of its own."""
    if record.due is Due.DEAD_LETTER and record.carrier is None:
        wake(tx, [record.job_id])


def restore_order(tx: Transaction, target: str) -> None:
    """After an outage, the jobs that went to the back as its probes return to their places."""
    tx.queue("UPDATE captcha_jobs SET rank = 0 WHERE state = 'waiting' AND target = %s AND rank > 0", [target])


def take_back(tx: Transaction, unsent: list[DictRow]) -> None:
    """Returns jobs to the backlog, so that their places are not kept for wakes that never left."""
    tx.lock_admission()
    for row in unsent:
        tx.queue(
            """UPDATE captcha_jobs SET awaits = 'turn', due_at = not_after
               WHERE job_id = %(job_id)s AND generation = %(generation)s AND awaits = 'wake'""",
            row,
        )


def wake_anew(tx: Transaction, unsent: list[DictRow]) -> None:
    take_back(tx, unsent)
    wake_what_fits(tx)
