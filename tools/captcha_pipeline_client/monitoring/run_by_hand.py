"""Runs one check now, and waits for its result."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.check_queries import FollowRun, StartCheck, declared_names
from captcha_pipeline.operations.notice_delivery import send_notices
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.run_results import Result, Run
from captcha_pipeline.sites.attachments import Folder
from captcha_pipeline_client.backends.backend import Backend, notices
from captcha_pipeline_client.backends.local import Local
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_hosts.local.resources import api_key, sweeping

_NEEDS_A_PERSON = (Reason.ACCOUNT_ERROR, Reason.NO_KEY, Reason.TARGET_HELD)
_UNDER_WAY = (Reason.ADMITTED, Reason.SOLVED, Reason.NEXT_STEP)


def run_check(place: Place, name: str, files_dir: Path | None = None) -> Run:
    """The run always has a result. One that must wait for a person is given as inconclusive."""
    if settings := place.local_settings():
        return _run_here(place, settings, name, files_dir)
    if files_dir:
        raise UserError("A stack reads attachments from its bucket. Remove --files-dir.")
    return _start_and_follow(place.deployed(), name, lambda _: False, pause=2)


def _run_here(place: Place, settings: Settings, name: str, files_dir: Path | None) -> Run:
    """This process makes the run, unless a worker on the same database is faster. It starts nothing else."""
    declared_names(settings, name)
    key = api_key([settings.lane_type(settings.with_defaults(settings.checks[name]), name)])
    with place.open(settings, create=True) as backend:
        assert isinstance(backend, Local)
        database, files = backend.pipeline.store.database, Folder(files_dir) if files_dir else None
        worker = Pipeline(settings, database, key, None, files=files, pulls=True)
        sweeper = Pipeline(settings.without_watching(), database, key, None, pulls=True)
        sweeper.sweep()  # ends a run that an earlier process left, which this one would otherwise take for its own
        with sweeping(sweeper):
            run = _start_and_follow(backend, name, lambda run_id: worker.run_next(among=[run_id]), pause=0.2)
        send_notices(worker, Deadline.after(2 * settings.timing.http_timeout))
    return run


def _start_and_follow(backend: Backend, name: str, attempt: Callable[[str], bool], pause: float) -> Run:
    started, told = backend.perform(StartCheck(name=name)), None
    if started.joined:
        wait = "If its process was stopped, that can take a few minutes."
        notices.info(f"Waiting for {started.run_id}, which is under way. {wait}")
    else:
        notices.info(f"Running {name}. This submits the form.")
    while True:
        if not attempt(started.run_id):
            time.sleep(pause)
        run = backend.perform(FollowRun(name=name, run_id=started.run_id)).run
        if run.result:
            return run
        if run.reason in _NEEDS_A_PERSON:
            notices.info("The run cannot start until that is fixed. `status` gives the remedy.")
            return replace(run, result=Result.INCONCLUSIVE)
        if run.reason not in (*_UNDER_WAY, told):
            notices.info(f"Waiting ({(told := run.reason)}): {run.detail}")
