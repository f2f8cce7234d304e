"""What an operator can ask. The admin function and the command line both send these events, and get JSON back."""

import json
from dataclasses import asdict
from itertools import accumulate
from typing import Any, Literal, Self

from psycopg.rows import DictRow
from pydantic import Field, StrictBool, ValidationError, model_validator
from pydantic_core import to_jsonable_python

from captcha_pipeline.admin import form_check
from captcha_pipeline.admin.context import Context
from captcha_pipeline.admin.diagnosis import diagnose
from captcha_pipeline.admin.operation import Json as Json
from captcha_pipeline.admin.operation import Operation
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Selector, problems_in
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import Job, JobId, UrlText
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules.admission import PAUSE_GATE
from captcha_pipeline.store import backlog, decisions, gates, reports
from captcha_pipeline.store.decisions import Refused

MAX_PAGE = 1000
MAX_PAGE_BYTES = 4_000_000  # Lambda returns 6 MB at most


class Status(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        gauges = pipeline.store.run(deadline, reports.gauges)
        counts = pipeline.store.run(deadline, reports.counts)
        types = {
            name: {
                **asdict(gauges.types.get(name, reports.TypeCounts())),
                "max_concurrent": pipeline.settings.max_concurrent(CaptchaType(name)),
                "states": {row["state"]: row["count"] for row in counts if row["type"] == name},
            }
            for name in sorted({*gauges.types, *(row["type"] for row in counts)})
        }
        return {
            "paused": gauges.paused,
            "states": {state: sum(row["count"] for row in counts if row["state"] == state) for state in State},
            "types": types,
            "threads": pipeline.settings.provider.threads,
            "slots_in_use": gauges.slots_in_use,
            "unknown_submits": gauges.unknown_submits,
            "oldest_waiting_seconds": round(gauges.oldest_waiting_seconds, 1),
            "gates": [
                {
                    "gate": key,
                    "reason": gate.reason,
                    "detail": gate.detail,
                    "until": None if gate.until == gates.UNTIL_RESUMED else gate.until,
                }
                for key, gate in gauges.shut_gates.items()
            ],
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
        return {"job": _public(found[0]) if found else None, "history": history, "rejections": rejections}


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


class Resolve(Operation):
    job_id: JobId
    decision: Literal["posted", "retry"]

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        posted = self.decision == "posted"
        pipeline.store.run(deadline, decisions.resolve, self.job_id, posted=posted)
        return {"job_id": self.job_id, "state": State.SUCCEEDED if posted else State.WAITING}


class Cancel(Operation):
    job_id: JobId | None = None
    target: JobId | None = None

    @model_validator(mode="after")
    def _require_one(self) -> Self:
        if (self.job_id is None) == (self.target is None):
            raise ValueError("give either job_id or target")
        return self

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        cancelled = pipeline.store.run(deadline, decisions.cancel_job, self.job_id) if self.job_id else 0
        while self.target and (batch := pipeline.store.run(deadline, decisions.cancel_some_of_target, self.target)):
            cancelled += batch
        pipeline.store.run(deadline, backlog.wake_what_fits)
        return {"cancelled": cancelled}


class Pause(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        pipeline.store.run(deadline, gates.shut, PAUSE_GATE, Reason.PAUSED, "paused by an operator")
        return {"paused": True}


class Resume(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        lifted = pipeline.store.run(deadline, gates.lift_pauses_and_breakers)
        pipeline.store.run(deadline, backlog.wake_what_fits)
        return {"paused": False, "lifted": lifted}


class Check(Operation):
    url: UrlText
    form: Selector | None = None
    image_selector: Selector | None = None
    solve: StrictBool = False

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        keys = {"job_id": "check", "pageurl": self.url, "form": self.form}
        if self.image_selector:  # the answer goes nowhere, so any field will do
            keys |= {"type": CaptchaType.IMAGE, "image_selector": self.image_selector, "token_field": "_answer"}
        return form_check.check(pipeline, Job.model_validate(keys), deadline, solve=self.solve)


class Doctor(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        return {"findings": list(diagnose(pipeline, deadline))}


class ShowSettings(Operation):
    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """As in pipeline.toml, without defaults. It needs no database, so jobs can be sent during an outage."""
        return pipeline.settings.model_dump(mode="json", exclude_defaults=True)


ACTIONS: dict[str, type[Operation]] = {
    "status": Status,
    "show": Show,
    "list": List,
    "resolve": Resolve,
    "cancel": Cancel,
    "pause": Pause,
    "resume": Resume,
    "check": Check,
    "doctor": Doctor,
    "settings": ShowSettings,
}


def operate(pipeline: Context, event: Any, patience: float = 10) -> Json:
    """Carries out `{"action": ..., ...}`. Raises Refused, or DatabaseUnavailable after `patience` seconds."""
    action = event.get("action") if isinstance(event, dict) else None
    if not isinstance(action, str) or action not in ACTIONS:
        raise Refused(f'send an object such as {{"action": "status"}}. The actions are {", ".join(ACTIONS)}.')
    try:
        operation = ACTIONS[action].model_validate({key: value for key, value in event.items() if key != "action"})
    except ValidationError as error:
        raise Refused(f"{action}: {'; '.join(map(str, problems_in(error)))}") from None
    answer: Json = to_jsonable_python(operation.perform(pipeline, Deadline.after(patience)))
    return answer


def _public(row: DictRow) -> Json:
    return {key: value for key, value in row.items() if key not in ("seq", "replaced_hashes", "seen")}
