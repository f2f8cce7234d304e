"""`status`: the jobs' counts, the plan's use, the checks, and whatever holds jobs back."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from psycopg.rows import DictRow
from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import Rejection
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.operations.shut_gates import ShutGate as ShutGate
from captcha_pipeline.operations.shut_gates import describe
from captcha_pipeline.rules import check_health
from captcha_pipeline.rules.run_results import Step
from captcha_pipeline.store import reports
from captcha_pipeline.store.check_summary import CheckSummary, summaries


class TroubledCheck(Answer):
    """One that is down or stale."""

    name: str
    target: str
    status: check_health.Status
    since: datetime
    run_id: str | None
    step: Step | None
    reason: Reason | None
    detail: str | None
    site_message: str | None


class TypeStatus(Answer):
    active: int
    waiting: int
    rejected: int
    max_concurrent: int | None
    states: dict[State, int]


class TargetStatus(Answer):
    states: dict[State, int]
    oldest_waiting_seconds: float
    last_success: datetime | None  # of a job, or of a check
    gates: list[ShutGate]
    checks: dict[check_health.Status, int] = Field(default_factory=dict)


class PipelineStatus(Answer):
    paused: bool
    states: dict[State, int]
    types: dict[str, TypeStatus]
    threads: int | None
    slots_in_use: int
    unknown_submits: int
    oldest_waiting_seconds: float
    gates: list[ShutGate]
    targets: dict[str, TargetStatus]
    recent_rejections: list[Rejection]
    checks: dict[check_health.Status, int] = Field(default_factory=dict)
    troubled_checks: list[TroubledCheck] = Field(default_factory=list)

    def without_limits(self) -> "PipelineStatus":
        """For a reader who has no settings, and so was told the default limits."""
        types = {name: one.model_copy(update={"max_concurrent": None}) for name, one in self.types.items()}
        return self.model_copy(update={"threads": None, "types": types})


class Status(Query[PipelineStatus]):
    action = "status"

    def perform(self, pipeline: Context, deadline: Deadline) -> PipelineStatus:
        gauges = pipeline.store.run(deadline, reports.gauges)
        counts = pipeline.store.run(deadline, reports.counts)
        checks = pipeline.store.run(deadline, summaries, gauges.shut_gates)
        gates = [describe(key, gate) for key, gate in gauges.shut_gates.items()]
        types = {}
        for name in sorted({*gauges.types, *(row["type"] for row in counts)}):
            states = _count_by_state([row for row in counts if row["type"] == name])
            types[name] = TypeStatus(
                **asdict(gauges.types.get(name, reports.TypeCounts())),
                max_concurrent=pipeline.settings.max_concurrent(CaptchaType(name)),
                states={state: count for state, count in states.items() if count},
            )
        return PipelineStatus(
            paused=gauges.paused,
            states=_count_by_state(counts),
            types=types,
            threads=pipeline.settings.provider.threads,
            slots_in_use=gauges.slots_in_use,
            unknown_submits=gauges.unknown_submits,
            oldest_waiting_seconds=round(gauges.oldest_waiting_seconds, 1),
            gates=gates,
            targets=_targets(pipeline.settings.targets, counts, gates, checks),
            checks=_count_by_status(checks),
            troubled_checks=_troubled(checks),
            recent_rejections=[Rejection(**row) for row in pipeline.store.run(deadline, reports.rejections, None, 10)],
        )


def _count_by_state(rows: list[DictRow]) -> dict[State, int]:
    return {state: sum(row["count"] for row in rows if row["state"] == state) for state in State}


def _targets(
    declared: Iterable[str], counts: list[DictRow], gates: list[ShutGate], checks: list[CheckSummary]
) -> dict[str, TargetStatus]:
    """A job that no target covers has none."""
    rows_of, gates_of, checks_of = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in counts:
        rows_of[row["target"]].append(row)
    for gate in gates:
        gates_of[gate.target or ""].append(gate)
    for check in checks:
        checks_of[check.target].append(check)
    names = sorted({*declared, *rows_of, *gates_of, *checks_of} - {""})
    return {name: _target(rows_of[name], gates_of[name], checks_of[name]) for name in names}


def _target(counts: list[DictRow], gates: list[ShutGate], checks: list[CheckSummary]) -> TargetStatus:
    oldest = max((row["oldest"] for row in counts if row["state"] == State.WAITING), default=0)
    successes = [row["latest"] for row in counts if row["state"] == State.SUCCEEDED]
    return TargetStatus(
        states=_count_by_state(counts),
        oldest_waiting_seconds=round(oldest, 1),
        last_success=max([*successes, *(check.last_filed for check in checks if check.last_filed)], default=None),
        gates=gates,
        checks=_count_by_status(checks),
    )


def _count_by_status(checks: list[CheckSummary]) -> dict[check_health.Status, int]:
    counts = Counter(check.status for check in checks)
    return {status: counts[status] for status in check_health.Status if counts[status]}


def _troubled(checks: list[CheckSummary]) -> list[TroubledCheck]:
    found = [TroubledCheck(name=check.name, target=check.target, **check.trouble) for check in checks if check.trouble]
    return sorted(found, key=lambda check: (check.status is not check_health.Status.DOWN, check.name))
