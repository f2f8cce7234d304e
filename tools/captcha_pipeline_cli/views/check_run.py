"""`checks --run` and `checks --test-notify`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings, load_settings
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations import check_notices
from captcha_pipeline.operations.check_operations import require_declared
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.check_rules import Result
from captcha_pipeline.sites.attachments import Folder
from captcha_pipeline_cli.output.printing import note, print_json, print_table, say
from captcha_pipeline_cli.views.check_report import cause_of, timings_of
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.local import Local
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_hosts.local.resources import api_key, sweeping

_EXITS = {Result.PASSED: 0, Result.FAILED: 1, Result.INCONCLUSIVE: 3}
_NEEDS_A_PERSON = (Reason.PAUSED, Reason.ACCOUNT_ERROR, Reason.NO_KEY, Reason.TARGET_HELD)
_UNDER_WAY = (Reason.ADMITTED, Reason.SOLVED, Reason.NEXT_STEP)


def run_now(place: Place, name: str, files_dir: Path | None, *, as_json: bool) -> int:
    """Returns the exit status."""
    if settings := place.local_settings():
        with _here(place, settings, name, files_dir) as (backend, pipeline):
            run = _run(backend, name, lambda run_id: pipeline.run_next(among=[run_id]), pause=0.2)
    elif files_dir:
        raise UserError("A stack reads attachments from its bucket. Remove --files-dir.")
    else:
        run = _run(place.deployed(), name, lambda _: False, pause=2)
    if as_json:
        print_json({"name": name, **run})
    else:
        timings = {step.title(): taken for step, taken in timings_of(run).items() if taken}
        print_table({"Check": name, "Result": run["result"], **cause_of(run), **timings, "Run": run["run_id"]}.items())
    return _EXITS[run["result"]]


def _run(backend: Backend, name: str, attempt: Callable[[str], bool], pause: float) -> Json:
    started, told = backend.ask("checks", name=name, run=True), None
    run_id = started["run_id"]
    if started["joined"]:
        note(f"Waiting for {run_id}, which is under way. If its process was stopped, that can take a few minutes.")
    else:
        note(f"Running {name}. This submits the form.")
    while True:
        if not attempt(run_id):
            time.sleep(pause)
        run: Json = backend.ask("checks", name=name, run_id=run_id)["run"]
        if run["result"]:
            return run
        if run["reason"] in _NEEDS_A_PERSON:
            note("The run cannot start until that is fixed, and `resume` is given.")
            return run | {"result": Result.INCONCLUSIVE}
        if run["reason"] not in (*_UNDER_WAY, told):
            note(f"Waiting ({(told := run['reason'])}): {run['detail']}")


@contextmanager
def _here(place: Place, settings: Settings, name: str, files_dir: Path | None) -> Iterator[tuple[Backend, Pipeline]]:
    """This process makes the run, unless a worker on the same database is faster. It starts nothing else."""
    require_declared(settings, name)
    key = api_key([settings.with_defaults(settings.checks[name]).type])
    files = Folder(files_dir) if files_dir else None
    with place.open(settings, create=True) as backend:
        assert isinstance(backend, Local)
        unscheduled = settings.model_copy(update={"checks": {}})
        pipeline = Pipeline(unscheduled, backend.pipeline.store.database, key, None, files=files, pulls=True)
        pipeline.sweep()  # ends a run that an earlier process left, which this one would otherwise take for its own
        with sweeping(pipeline):
            yield backend, pipeline
        check_notices.send_notices(pipeline, Deadline.after(2 * settings.timing.http_timeout))


def send_test_notice(place: Place) -> None:
    if place.stack:
        raise UserError("--test-notify posts from this machine, with its settings. Remove --stack.")
    settings = load_settings(place.config)
    if not settings.notify_url:
        raise UserError("No notify_url is set. Export CAPTCHA_PIPELINE_NOTIFY_URL, or add notify_url to the settings.")
    message = {"text": "A test from captcha-pipeline. Changes of its scheduled checks will appear here."}
    if refusal := check_notices.post(settings.notify_url, message, Deadline.after(settings.timing.http_timeout)):
        raise UserError(f"notify_url {refusal.error}. Check the webhook's address.")
    say("notify_url accepted the test message.")
