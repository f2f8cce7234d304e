"""The metrics of scheduled checks. Their one dimension is the check's name, so adding a check changes no other's."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.check_rules import Status
from captcha_pipeline.store import check_runs, check_store
from captcha_pipeline_functions.metrics import publish

_TIMINGS = {"CheckPageTime": "page_seconds", "CheckSolveTime": "solve_seconds", "CheckPostTime": "post_seconds"}


def publish_checks(pipeline: Pipeline, deadline: Deadline) -> None:
    if not pipeline.settings.checks:
        return
    for standing in pipeline.store.run(deadline, check_store.read, pipeline.settings.checks):
        status = standing.health.status
        # Without a value the alarm keeps its state, so a check that goes from down to stale announces no recovery.
        down = {} if status is Status.STALE else {"CheckDown": status is Status.DOWN}
        publish({"CheckStale": status is Status.STALE, **down}, check=standing.name)
    for run in pipeline.store.run(deadline, check_runs.take_unreported):
        if timings := {metric: run[column] for metric, column in _TIMINGS.items() if run[column] is not None}:
            publish(timings, check=run["check_name"])
