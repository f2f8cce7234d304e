"""The admin events that only read: status, show and list."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from itertools import accumulate

from psycopg.rows import DictRow
from pydantic import Field

from captcha_pipeline.admin.context import Context
from captcha_pipeline.admin.operation import Json, Operation
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.lanes import Gate, target_of
from captcha_pipeline.store import decisions, gates, lookups, reports

MAX_PAGE = 1000
MAX_PAGE_BYTES = 4_000_000  # Lambda returns 6 MB at most


class Status(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        gauges = pipeline.store.run(deadline, reports.gauges)
        counts = pipeline.store.run(deadline, reports.counts)
        limits = {str(name): pipeline.settings.max_concurrent(name) for name in CaptchaType}
        types = {
            name: {
                **asdict(gauges.types.get(name, reports.TypeCounts())),
                "max_concurrent": limits.get(name),  # None for a type of a later release
                "states": {
                    state: count
                    for state, count in _count_by_state([row for row in counts if row["type"] == name]).items()
                    if count
                },
            }
            for name in sorted({*gauges.types, *(row["type"] for row in counts)})
        }
        return {
            "paused": gauges.paused,
            "states": _count_by_state(counts),
            "types": types,
            "threads": pipeline.settings.provider.threads,
            "slots_in_use": gauges.slots_in_use,
            "unknown_submits": gauges.unknown_submits,
            "oldest_waiting_seconds": round(gauges.oldest_waiting_seconds, 1),
            "gates": [_gate(key, gate) for key, gate in gauges.shut_gates.items()],
            "targets": _targets(pipeline.settings.targets, counts, gauges.shut_gates),
            "recent_rejections": pipeline.store.run(deadline, reports.rejections, None, 10),
        }


class Show(Operation):
    job_id: JobId

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """`job` is null if every message with this id was rejected."""
        found = pipeline.store.run(deadline, reports.jobs, {}, [self.job_id], 0, 1)
        rejections = pipeline.store.run(deadline, reports.rejections, self.job_id, 100)
        if not found and not rejections:
            raise decisions.no_such_job(self.job_id)
        history = pipeline.store.run(deadline, reports.history, self.job_id, MAX_PAGE)
        lookup = pipeline.store.run(deadline, lookups.report, self.job_id)
        return {
            "job": _public(found[0]) if found else None,
            "history": history,
            "rejections": rejections,
            "lookup": lookup,
        }


class List(Operation):
    state: State | None = None
    reason: Reason | None = None
    target: JobId | None = None
    type: CaptchaType | None = None
    job_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)
    message_ids: list[JobId] | None = Field(default=None, max_length=MAX_PAGE)
    after: int = Field(default=0, ge=0, lt=2**63)
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """In order of arrival. `next` is the `after` of the next page, or null on the last.

        With `message_ids`, it also says which of those messages these jobs have `received`, and which were rejected.
        """
        filters = self.model_dump(include={"state", "reason", "target", "type"}, exclude_none=True)
        rows = pipeline.store.run(deadline, reports.jobs, filters, self.job_ids, self.after, self.limit + 1)
        jobs = [_public(row) for row in rows[: self.limit]]
        sizes = accumulate(len(json.dumps(job, default=str)) for job in jobs)
        page = rows[: max(1, sum(size <= MAX_PAGE_BYTES for size in sizes))]
        answer = {"jobs": jobs[: len(page)], "next": page[-1]["seq"] if len(rows) > len(page) else None}
        if self.message_ids is not None:
            answer["received"] = sorted({seen for row in page for seen in row["seen"]} & set(self.message_ids))
            answer["rejections"] = pipeline.store.run(deadline, reports.rejections_of, self.message_ids)
        return answer


def _public(row: DictRow) -> Json:
    return {key: value for key, value in row.items() if key not in ("seq", "replaced_hashes", "seen", "check_name")}


def _count_by_state(rows: list[DictRow]) -> dict[str, int]:
    return {state: sum(row["count"] for row in rows if row["state"] == state) for state in State}


def _gate(key: str, gate: Gate) -> Json:
    until = None if gate.until == gates.UNTIL_RESUMED else gate.until
    return {"gate": key, "reason": gate.reason, "detail": gate.detail, "until": until}


def _targets(names: Iterable[str], counts: list[DictRow], shut: dict[str, Gate]) -> Json:
    """A job that no target covers has none."""
    rows_of, gates_of = defaultdict(list), defaultdict(list)
    for row in counts:
        rows_of[row["target"]].append(row)
    for key, gate in shut.items():
        gates_of[target_of(key) or ""].append(_gate(key, gate))
    return {
        name: {
            "states": _count_by_state(rows := rows_of[name]),
            "oldest_waiting_seconds": round(
                max((row["oldest"] for row in rows if row["state"] == State.WAITING), default=0), 1
            ),
            "last_success": max((row["latest"] for row in rows if row["state"] == State.SUCCEEDED), default=None),
            "gates": gates_of[name],
        }
        for name in sorted({*names, *rows_of, *gates_of} - {""})
    }
