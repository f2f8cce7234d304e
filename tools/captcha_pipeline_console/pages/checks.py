"""The scheduled checks: their status strips and incidents, and one check's times and runs."""

from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from captcha_pipeline.operations.check_history import CheckHistory, History
from captcha_pipeline.operations.check_queries import ListChecks, StartCheck
from captcha_pipeline_console import charts
from captcha_pipeline_console.context import given, given_time, go_to, tell, workplace

pages = Blueprint("checks", __name__, url_prefix="/checks")
_RANGES = {
    "hour": ("Hour", timedelta(hours=1)),
    "day": ("Day", timedelta(days=1)),
    "week": ("Week", timedelta(days=7)),
    "month": ("Month", timedelta(days=30)),
    "all": ("90 days", timedelta(days=90)),
}


@pages.get("")
def index() -> ResponseReturnValue:
    listed = workplace().perform(ListChecks())
    history = _history(None)
    pasts = {past.name: past for past in history.checks}
    return render_template("checks.html", refresh_seconds=10, listed=listed, pasts=pasts, **_about(history))


@pages.get("/check")
def check() -> ResponseReturnValue:
    name = request.args.get("name", "")
    [line] = workplace().perform(ListChecks(name=name)).checks
    history = _history(name)
    [past] = history.checks
    series = {
        "page": [bucket.page_seconds for bucket in past.buckets],
        "post": [bucket.post_seconds for bucket in past.buckets],
    }
    return render_template(
        "check.html",
        refresh_seconds=2 if any(run.result is None for run in line.runs) else 10,
        check=line,
        past=past,
        chart=charts.lines([bucket.start for bucket in past.buckets], series),
        **_about(history),
    )


@pages.post("/run")
def run() -> ResponseReturnValue:
    name = request.form.get("name", "")
    started = workplace().perform(StartCheck(name=name))
    tell(
        "A run is under way already."
        if started.joined
        else "A run is ordered. It shows below, and starts as soon as a worker is free.",
        "info",
    )
    return go_to(url_for(".check", name=name))


def _chosen_range() -> str | None:
    if given("since") or given("until"):
        return None
    return request.args["range"] if request.args.get("range") in _RANGES else "day"


def _history(name: str | None) -> History:
    since = datetime.now(UTC) - _RANGES[chosen][1] if (chosen := _chosen_range()) else given_time("since")
    return workplace().perform(CheckHistory(name=name, since=since, until=given_time("until"), buckets=61, runs=50))


def _about(history: History) -> dict[str, Any]:
    starts = [bucket.start for bucket in history.checks[0].buckets] if history.checks else []
    return {
        "history": history,
        "labels": charts.time_labels(starts),
        "ranges": _RANGES,
        "chosen_range": _chosen_range(),
        "range_keys": {key: value for key in ("range", "since", "until") if (value := given(key))},
    }
