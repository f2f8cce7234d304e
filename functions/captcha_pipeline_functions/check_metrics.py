"""The metrics of scheduled checks, and of their incidents.

An alarm's metric has no value until its first incident, so a new alarm keeps its first state, and sends no "OK".
"""

from psycopg.rows import DictRow

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.incidents import Blame
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.check_health import Status
from captcha_pipeline.store import check_runs, check_standings, incidents
from captcha_pipeline_functions.metrics import publish

_TIMINGS = {"CheckPageTime": "page_seconds", "CheckSolveTime": "solve_seconds", "CheckPostTime": "post_seconds"}
_WITHOUT_AN_ALARM_OF_THEIR_OWN = (Blame.PROVIDER, Blame.WORKER, Blame.SETTINGS)  # the key and a hold each have one


def publish_checks(pipeline: Pipeline, deadline: Deadline) -> None:
    if not pipeline.settings.checks:
        return
    for standing in pipeline.store.run(deadline, check_standings.read, pipeline.settings.checks):
        if standing.status not in (Status.STALE, Status.PAUSED):  # nobody knows whether those are down
            publish({"CheckDown": standing.status is Status.DOWN}, check=standing.name)
    _publish_incidents(pipeline.store.run(deadline, incidents.for_alarms))
    for run in pipeline.store.run(deadline, check_runs.take_unreported):
        if timings := {metric: run[column] for metric, column in _TIMINGS.items() if run[column] is not None}:
            publish(timings, check=run["check_name"])


def _publish_incidents(recent: list[DictRow]) -> None:
    at_sites = [row for row in recent if row["blame"] == Blame.SITE]
    for leader in sorted({row["leader"] for row in at_sites}):
        publish({"CheckIncidents": sum(row["is_open"] for row in at_sites if row["leader"] == leader)}, check=leader)
    if stale := [row for row in recent if row["blame"] in _WITHOUT_AN_ALARM_OF_THEIR_OWN]:
        publish({"StaleIncidents": sum(row["is_open"] for row in stale)})
