"""The checks as `status` counts them: from their rows alone, so that it needs no settings and reads few runs."""

from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from captcha_pipeline.base.urls import Url
from captcha_pipeline.rules.check_health import Health, Status
from captcha_pipeline.rules.lanes import Gate
from captcha_pipeline.store import check_runs
from captcha_pipeline.store.check_standings import explain, stored_health
from captcha_pipeline.store.pauses import pause_of
from captcha_pipeline.store.transaction import Transaction

_RUNS_TO_EXPLAIN = 4  # a check that is down has failed within its last three intervals, or it would be stale


class CheckSummary(NamedTuple):
    name: str
    target: str
    status: Status
    last_filed: datetime | None  # its last pass, unless a pass means that the site refused it
    trouble: dict[str, Any] | None = None  # for one that is down or stale


def summaries(tx: Transaction, shut: dict[str, Gate]) -> list[CheckSummary]:
    """Of the declared checks. For a reader without settings, of those that a sweeper looks after."""
    settings = tx.settings
    rows = {row["name"]: row for row in tx.fetch("SELECT *, stale_at <= now() AS is_stale FROM captcha_checks")}
    if settings.targets:
        targets = {name: settings.target_name(Url.parse(check.pageurl)) for name, check in settings.checks.items()}
    else:
        targets = {name: row["target"] for name, row in rows.items() if row["schedule"]}
    found: dict[str, CheckSummary] = {}
    troubled: dict[str, Health] = {}
    for name, target in targets.items():
        row = rows.get(name)
        status = Status.STALE if row and row["is_stale"] else Status(row["status"] if row else Status.NEW)
        if pause_of(target or "", shut):
            status = Status.PAUSED
        elif row and status in (Status.DOWN, Status.STALE):
            health = stored_health(row)
            troubled[name] = (
                health if health.status is status else replace(health, status=status, since=row["stale_at"])
            )
        found[name] = CheckSummary(
            name, target or "", status, row["passed_at"] if row and not row["bad_token"] else None
        )
    for name, runs in check_runs.latest(tx, troubled, _RUNS_TO_EXPLAIN).items():
        found[name] = found[name]._replace(trouble=explain(troubled[name], runs))
    return list(found.values())
