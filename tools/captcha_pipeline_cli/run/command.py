"""`run` from its flags to its output and exit status."""

import sys
from collections.abc import Iterator
from pathlib import Path

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config import Settings
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.actions import operate
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline_cli.output.next_steps import advise
from captcha_pipeline_cli.output.outcomes import JobOutcome, Tally, report
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.run.batch import Batch
from captcha_pipeline_cli.run.plain_log import showing_log
from captcha_pipeline_cli.run.preview import preview
from captcha_pipeline_client.batches.runner import Runner
from captcha_pipeline_hosts.local.resources import api_key, host_database


def run_file(batch: Batch, settings: Settings, state: Path | None, database_url: str | None, retry_failed: bool) -> int:
    """Returns the exit status."""
    key, files = api_key(settings.with_defaults(job).type for job in batch.jobs), batch.jobs.attached.folder
    with host_database(settings, state, database_url) as database, showing_log(every_change=not sys.stderr.isatty()):
        try:
            runner = Runner(
                batch.jobs, settings, database, key, retry_failed=retry_failed, limit=batch.limit, files=files
            )
            _prepare(runner, batch, settings)
            try:
                runner.run()
            except KeyboardInterrupt:
                batch.write_results(_outcomes(runner))
                raise
            is_written = batch.write_results(_outcomes(runner))  # first: printing can end in a closed pipe
            tally = report(_outcomes(runner), as_json=batch.as_json)
        except DatabaseUnavailable as error:
            note(f"Postgres stopped answering: {error}. Nothing is lost; run the same command again.")
            return 1
    advise(tally, batch.next_commands)
    if _explain_the_rest(runner, tally, batch.next_commands.again):
        return 3
    succeeded = tally.count(State.SUCCEEDED) - tally.already_filed
    return 0 if is_written and succeeded >= len(runner.ledger) else 1


def _prepare(runner: Runner, batch: Batch, settings: Settings) -> None:
    ledger = runner.ledger
    preview(batch, ledger.starting(), settings, lambda job: operate(runner.pipeline, {"action": "compare", "job": job}))
    if ledger.ended_before:
        note(f"{ledger.ended_before:,} of {len(batch.jobs):,} jobs ended in an earlier run, and are skipped.")
    if ledger.edited:
        note(f"Edited while they waited: {counted(len(ledger.edited), 'job')}. The new content takes the old's place.")
        runner.pipeline.sweep()  # a killed run may have left some solving
        ledger.withdraw_edited()


def _outcomes(runner: Runner) -> Iterator[JobOutcome]:
    for outcome in runner.ledger.outcomes():
        is_paused = runner.account_pause and not outcome.state.ended
        yield outcome._replace(reason=Reason.ACCOUNT_ERROR) if is_paused else outcome


def _explain_the_rest(runner: Runner, tally: Tally, again: str) -> bool:
    """Says why jobs are left, and how to go on. True if they could not start."""
    causes = [
        *([f"Paused: {runner.account_pause.detail}"] if runner.account_pause else []),
        *(f"{target} is held: {detail}" for target, detail in runner.held.items()),
        *(f"{target} still fails, so this run gave up on it: {why}" for target, why in runner.unreachable.items()),
    ]
    for cause in causes:
        note(f"{cause.rstrip('.')}.")
    if waiting := tally.count(State.WAITING):
        when = "Once the cause is fixed, this lifts the hold" if runner.held else "To go on" + " later" * bool(causes)
        note(f"Left waiting: {counted(waiting, 'job')}. {when}:")
        note(f"  {again}")
    return bool(causes)
