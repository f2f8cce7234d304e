"""The `checks` action: where each check stands, and a run that someone asks for."""

from datetime import datetime, timedelta
from difflib import get_close_matches
from typing import Self

from pydantic import StrictBool, model_validator

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Settings
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Json, Operation, Query
from captcha_pipeline.rules.check_health import Status
from captcha_pipeline.rules.run_results import Result, Run, Step
from captcha_pipeline.store import check_scheduler, check_standings, check_totals, notices
from captcha_pipeline.store.check_standings import RECENT_RUNS, Standing
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.gates import UNTIL_RESUMED
from captcha_pipeline.store.transaction import Transaction

_UNSEEN = "no worker or sweeper has seen this schedule. Start one, or restart it to read the settings."


class Uptime(Answer):
    day: float | None
    month: float | None


class CheckLine(Answer):
    name: str
    target: str
    site: str
    status: Status
    since: datetime
    paused_until: datetime | None
    run_id: str | None  # the run that explains the status, which the next four keys describe
    step: Step | None
    reason: Reason | None
    detail: str | None
    site_message: str | None
    last_run: datetime | None
    next_run: datetime
    schedule: str
    results: list[Result]  # newest first
    uptime: Uptime
    runs: list[Run] = []  # noqa: RUF012 (only for a check that was asked for by name)


class CheckList(Answer):
    checks: list[CheckLine]
    notify_error: str | None

    @property
    def worst_first(self) -> list[CheckLine]:
        return sorted(self.checks, key=lambda check: (list(Status).index(check.status), check.name))


class RunStarted(Answer):
    run_id: str
    joined: bool  # it was under way already


class RunState(Answer):
    run: Run


class ListChecks(Query[CheckList]):
    """Every check, or the named one with its latest runs."""

    action = "checks"
    name: JobId | None = None

    def perform(self, pipeline: Context, deadline: Deadline) -> CheckList:
        names = declared_names(pipeline.settings, self.name)
        return pipeline.store.run(deadline, _list, names, with_runs=self.name is not None)


class StartCheck(Operation[RunStarted]):
    """It runs during a pause too."""

    action = "checks"
    name: JobId

    def as_event(self) -> Json:
        return super().as_event() | {"run": True}

    def perform(self, pipeline: Context, deadline: Deadline) -> RunStarted:
        declared_names(pipeline.settings, self.name)
        run_id, joined = pipeline.store.run(deadline, check_scheduler.start_now, self.name)
        return RunStarted(run_id=run_id, joined=joined)


class FollowRun(Operation[RunState]):
    action = "checks"
    name: JobId
    run_id: JobId

    def perform(self, pipeline: Context, deadline: Deadline) -> RunState:
        declared_names(pipeline.settings, self.name)
        if run := pipeline.store.run(deadline, check_scheduler.follow, self.name, self.run_id):
            return RunState(run=run)
        raise Refused(f"{printable(self.run_id)} is none of the latest {RECENT_RUNS} runs of {self.name}.")


class Checks(Operation[CheckList | RunStarted | RunState]):
    """The admin event, whose keys say which of the three operations above is meant."""

    action = "checks"
    name: JobId | None = None
    run: StrictBool = False
    run_id: JobId | None = None

    @model_validator(mode="after")
    def _require_a_name(self) -> Self:
        if (self.run or self.run_id) and not self.name:
            raise ValueError("run and run_id need the check's name")
        return self

    def only_reads(self) -> bool:
        return not (self.run or self.run_id)

    def perform(self, pipeline: Context, deadline: Deadline) -> CheckList | RunStarted | RunState:
        if self.name and self.run:
            return StartCheck(name=self.name).perform(pipeline, deadline)
        if self.name and self.run_id:
            return FollowRun(name=self.name, run_id=self.run_id).perform(pipeline, deadline)
        return ListChecks(name=self.name).perform(pipeline, deadline)


def declared_names(settings: Settings, name: str | None) -> list[str]:
    """That one check, or with None all. Raises Refused."""
    if name is None:
        return list(settings.checks)
    if name not in settings.checks:
        nearest = get_close_matches(name, settings.checks, n=1)
        fix = f"Did you mean {nearest[0]}?" if nearest else "Declare it under [checks], or list them with `checks`."
        raise Refused(f"no check is named {printable(name)}. {fix}")
    return [name]


def _list(tx: Transaction, names: list[str], *, with_runs: bool) -> CheckList:
    standings = check_standings.read(tx, names)
    runs = check_standings.recent_runs(tx, standings)
    day, month = (check_totals.uptimes(tx, names, timedelta(days=days)) for days in (1, 30))
    lines = [
        CheckLine(
            **_facts(standing, runs[standing.name], tx.clock),
            **({"runs": runs[standing.name]} if with_runs else {}),
            uptime=Uptime(day=day[standing.name], month=month[standing.name]),
        )
        for standing in standings
    ]
    return CheckList(checks=lines, notify_error=notices.trouble(tx))


def _facts(standing: Standing, runs: list[Run], now: datetime) -> Json:
    ended, pause = [run for run in runs if run.result], standing.pause
    if pause:
        facts = check_standings.explain_pause(pause, standing.paused_since or now)
    else:
        facts = check_standings.explain(standing.health, runs)
    if not (standing.is_known_to_sweepers or facts["detail"]):
        facts["detail"] = _UNSEEN
    return facts | {
        "name": standing.name,
        "target": standing.target,
        "site": standing.check.site,
        "paused_until": pause.until if pause and pause.until != UNTIL_RESUMED else None,
        "last_run": ended[0].started_at if ended else None,
        "next_run": standing.next_time,
        "schedule": standing.check.schedule,
        "results": [run.result for run in ended if not run.paused],
    }
