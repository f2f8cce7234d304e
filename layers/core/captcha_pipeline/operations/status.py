"""`status`: the jobs' counts, the plan's use, and whatever holds jobs back."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from psycopg.rows import DictRow

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.job_queries import Rejection
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.rules.lanes import Gate, target_of
from captcha_pipeline.store import gates, reports


class ShutGate(Answer):
    """A pause, a hold, an open breaker, or a site's request for quiet."""

    gate: str
    reason: Reason
    detail: str
    until: datetime | None  # None if it lasts until someone lifts it


class TypeStatus(Answer):
    active: int
    waiting: int
    rejected: int
    max_concurrent: int | None
    states: dict[State, int]


class TargetStatus(Answer):
    states: dict[State, int]
    oldest_waiting_seconds: float
    last_success: datetime | None
    gates: list[ShutGate]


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

    @property
    def shared_gates(self) -> list[ShutGate]:
        """Those that are not one target's."""
        return [gate for gate in self.gates if not target_of(gate.gate)]

    def without_limits(self) -> "PipelineStatus":
        """For a reader who has no settings, and so was told the default limits."""
        types = {name: one.model_copy(update={"max_concurrent": None}) for name, one in self.types.items()}
        return self.model_copy(update={"threads": None, "types": types})


class Status(Query[PipelineStatus]):
    action = "status"

    def perform(self, pipeline: Context, deadline: Deadline) -> PipelineStatus:
        gauges = pipeline.store.run(deadline, reports.gauges)
        counts = pipeline.store.run(deadline, reports.counts)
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
            gates=[_shut_gate(key, gate) for key, gate in gauges.shut_gates.items()],
            targets=_targets(pipeline.settings.targets, counts, gauges.shut_gates),
            recent_rejections=[Rejection(**row) for row in pipeline.store.run(deadline, reports.rejections, None, 10)],
        )


def _count_by_state(rows: list[DictRow]) -> dict[State, int]:
    return {state: sum(row["count"] for row in rows if row["state"] == state) for state in State}


def _shut_gate(key: str, gate: Gate) -> ShutGate:
    until = None if gate.until == gates.UNTIL_RESUMED else gate.until
    return ShutGate(gate=key, reason=gate.reason, detail=gate.detail, until=until)


def _targets(declared: Iterable[str], counts: list[DictRow], shut: dict[str, Gate]) -> dict[str, TargetStatus]:
    """A job that no target covers has none."""
    rows_of, gates_of = defaultdict(list), defaultdict(list)
    for row in counts:
        rows_of[row["target"]].append(row)
    for key, gate in shut.items():
        gates_of[target_of(key) or ""].append(_shut_gate(key, gate))
    names = sorted({*declared, *rows_of, *gates_of} - {""})
    return {name: _target(rows_of[name], gates_of[name]) for name in names}


def _target(counts: list[DictRow], shut: list[ShutGate]) -> TargetStatus:
    oldest = max((row["oldest"] for row in counts if row["state"] == State.WAITING), default=0)
    return TargetStatus(
        states=_count_by_state(counts),
        oldest_waiting_seconds=round(oldest, 1),
        last_success=max((row["latest"] for row in counts if row["state"] == State.SUCCEEDED), default=None),
        gates=shut,
    )
