"""Scheduled checks: the sweep's work for them, and the `checks` action."""

from dataclasses import asdict
from datetime import timedelta
from difflib import get_close_matches
from typing import Self

from pydantic import StrictBool, model_validator

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Settings
from captcha_pipeline.model.job import JobId
from captcha_pipeline.model.listener import log
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Json, Operation
from captcha_pipeline.rules.check_rules import Run
from captcha_pipeline.store import check_notices, check_runs, check_store
from captcha_pipeline.store.check_store import RECENT_RUNS, Standing
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.transaction import Transaction

_UPTIME_PERIODS = {"day": timedelta(days=1), "month": timedelta(days=30)}


def run_checks(pipeline: Context, deadline: Deadline) -> None:
    """One pass. Any number of sweepers may make it at once."""
    names = pipeline.store.run(deadline, _prune_and_survey)
    while names and deadline.left:
        changes, names = pipeline.store.run(deadline, check_store.advance, names)
        for change in changes:
            about = change.model_dump(mode="json", exclude={"kind", "name", "site_message"})
            log.info("check changed", extra={"check": change.name, **about})


def _prune_and_survey(tx: Transaction) -> list[str]:
    check_runs.prune(tx)
    check_notices.prune(tx)
    return check_store.behind(tx) if tx.settings.checks else []


class Checks(Operation[Json]):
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

    def perform(self, pipeline: Context, deadline: Deadline) -> Json:
        """Every check, or the named one with its runs. `run` starts a run, and `run_id` follows it."""
        store, name = pipeline.store, self.name
        if name is None:
            return store.run(deadline, _report, list(pipeline.settings.checks), with_runs=False)
        require_declared(pipeline.settings, name)
        if self.run:
            run_id, joined = store.run(deadline, check_store.start_now, name)
            return {"run_id": run_id, "joined": joined}
        if self.run_id is None:
            return store.run(deadline, _report, [name], with_runs=True)
        if run := store.run(deadline, check_store.follow, name, self.run_id):
            return {"run": asdict(run)}
        raise Refused(f"{printable(self.run_id)} is none of the latest {RECENT_RUNS} runs of {name}.")


def require_declared(settings: Settings, name: str) -> None:
    if name not in settings.checks:
        nearest = get_close_matches(name, settings.checks, n=1)
        fix = f"Did you mean {nearest[0]}?" if nearest else "Declare it under [checks], or list them with `checks`."
        raise Refused(f"no check is named {printable(name)}. {fix}")


def _report(tx: Transaction, names: list[str], *, with_runs: bool) -> Json:
    standings = check_store.read(tx, names)
    runs = check_store.recent_runs(tx, standings)
    uptimes = {label: check_runs.uptimes(tx, names, period) for label, period in _UPTIME_PERIODS.items()}
    lines = []
    for standing in standings:
        name = standing.name
        line = _line(standing, runs[name]) | {"uptime": {label: found[name] for label, found in uptimes.items()}}
        lines.append(line | {"runs": [asdict(run) for run in runs[name]]} if with_runs else line)
    return {"checks": lines, "notify_error": check_notices.trouble(tx)}


def _line(standing: Standing, runs: list[Run]) -> Json:
    ended = [run for run in runs if run.result]
    facts = check_store.explain(standing.health, runs)
    if not (standing.is_known_to_sweepers or facts["detail"]):
        facts["detail"] = "no worker or sweeper has seen this schedule. Start one, or restart it to read the settings."
    return {
        "name": standing.name,
        **facts,
        "last_run": ended[0].started_at if ended else None,
        "next_run": standing.next_time,
        "schedule": standing.check.schedule,
        "results": [run.result for run in ended],
    }
