"""A status page in one file, to share.

The template is handed only names, statuses, counts and times, so it can show no field value and no site's words.
"""

from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from captcha_pipeline.base.durations import duration_text
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.incidents import Blame, Incident
from captcha_pipeline.operations.check_history import CheckHistory, CheckPast, History
from captcha_pipeline.operations.check_queries import CheckLine, CheckList, ListChecks
from captcha_pipeline.rules.check_health import Status
from captcha_pipeline_client.backends.backend import Backend

_USUAL_RANGE = timedelta(days=30)
_LABELS = {
    Status.DOWN: "Down",
    Status.STALE: "Not known",
    Status.PAUSED: "Planned pause",
    Status.NEW: "Not yet checked",
    Status.UP: "Working",
}


def write_status_page(
    backend: Backend, path: Path, name: str | None = None, since: datetime | None = None, until: datetime | None = None
) -> None:
    since = since or (until or datetime.now(UTC)) - _USUAL_RANGE
    history = backend.perform(CheckHistory(name=name, since=since, until=until, buckets=91, runs=0))
    try:
        path.write_text(status_page(backend.perform(ListChecks(name=name)), history), encoding="utf-8")
    except OSError as error:
        raise UserError(f"{path} was not written: {error.strerror}.") from None


def status_page(now: CheckList, history: History) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"moment": lambda at: f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC", "duration": duration_text}
    template = environment.from_string(files(__package__).joinpath("status_page.html").read_text(encoding="utf-8"))
    pasts = {past.name: past for past in history.checks}
    status, headline = _headline([check.status for check in now.checks])
    return template.render(
        status=status,
        headline=headline,
        made_at=datetime.now(UTC),
        since=history.since,
        until=history.until,
        bucket_seconds=history.bucket_seconds,
        checks=[_check(check, pasts[check.name]) for check in now.worst_first],
        incidents=[_incident(incident, set(pasts)) for incident in history.incidents],
    )


def _headline(statuses: list[Status]) -> tuple[Status, str]:
    worst = min(statuses, key=list(Status).index, default=Status.NEW)
    if worst is Status.UP:
        return worst, "All checks pass"
    return worst, f"{_LABELS[worst]}: {statuses.count(worst)} of {counted(len(statuses), 'check')}"


def _check(check: CheckLine, past: CheckPast) -> dict[str, Any]:
    return {
        "name": check.name,
        "status": check.status,
        "label": _LABELS[check.status],
        "since": check.since,
        **{key: getattr(past, key) for key in ("passed", "failed", "uptime", "buckets")},
    }


def _incident(incident: Incident, shown: set[str]) -> dict[str, Any]:
    return {
        "what": "Down" if incident.cause is Blame.SITE else "Could not be checked",
        "names": [check.name for check in incident.checks if check.name in shown],
        **incident.model_dump(include={"since", "closed_at", "seconds"}),
    }
