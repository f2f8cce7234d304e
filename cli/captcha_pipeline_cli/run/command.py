"""`run` from its flags to its output and exit status."""

import sys
from pathlib import Path

from captcha_pipeline.config import Settings
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline_cli.jobfiles import JobFile
from captcha_pipeline_cli.local.hosting import api_key, host_database
from captcha_pipeline_cli.output.outcomes import report
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.run.plain_log import showing_log
from captcha_pipeline_cli.run.runner import Runner

_NEXT_STEPS = {
    State.FAILED: "Failed jobs were not accepted; `captcha-pipeline results --only failed` says why. "
    "Fix their rows and run again, or add --retry-failed.",
    State.UNKNOWN: "Unknown jobs may have been posted. Look at the site, then use `captcha-pipeline resolve`.",
    State.WAITING: "Run the same command again to go on with the waiting jobs.",
}


def run_file(
    jobs: JobFile,
    settings: Settings,
    state: Path | None,
    database_url: str | None,
    *,
    retry_failed: bool,
    as_json: bool,
) -> int:
    key = api_key()
    with host_database(settings, state, database_url) as database, showing_log(every_change=not sys.stderr.isatty()):
        try:
            runner = Runner(jobs, settings, database, key, retry_failed=retry_failed)
            runner.run()
            outcomes = runner.ledger.outcomes()
            if runner.account_pause:
                outcomes = (one if one.state.ended else one._replace(reason=Reason.ACCOUNT_ERROR) for one in outcomes)
            states = report(outcomes, as_json=as_json)
        except DatabaseUnavailable as error:
            note(f"Postgres stopped answering: {error}. Nothing is lost; run the same command again.")
            return 1
    if runner.account_pause:
        note(f"Paused: {runner.account_pause.detail} Running again resumes.")
        return 3
    for job_state, next_step in _NEXT_STEPS.items():
        if job_state in states:
            note(next_step)
    return 0 if states == {State.SUCCEEDED} else 1
