"""send and redrive."""

import sys
from pathlib import Path
from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@options.job_file
@click.option("--wait", is_flag=True, help="Follow the jobs to their end.")
@click.option("--dry-run", is_flag=True, help="Compare the jobs with their forms, from this machine; send nothing.")
@options.stack_only
@options.as_json
def send(
    jobs: Path,
    id_column: str | None,
    pageurl: str | None,
    encoding: str | None,
    wait: bool,
    dry_run: bool,
    as_json: bool,
    **where: Any,
) -> None:
    """Send a .jsonl, .json or .csv file of jobs to a stack.

    Nothing is sent unless every job is valid and for a declared target. Sending a file again is safe. Exit status: 0
    all were sent (with --wait, succeeded), 1 some were not, 2 nothing was sent, 3 the pipeline is paused (--wait).

    \b
    Example:
      captcha-pipeline send filings.csv --stack CaptchaPipeline --wait
    """
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.jobfiles import JobFile
    from captcha_pipeline_cli.run.dry_run import dry_run_file
    from captcha_pipeline_cli.send.sending import send_file

    if wait and dry_run:
        raise click.UsageError("Give --wait or --dry-run, not both.")
    stack = Place(**where).deployed(instead="`captcha-pipeline run` runs the jobs on this machine")
    with JobFile(jobs, encoding=encoding, id_column=id_column, pageurl=pageurl) as job_file:
        if dry_run:
            sys.exit(dry_run_file(job_file, stack.settings(), as_json=as_json))
        sys.exit(send_file(job_file, stack, wait=wait, as_json=as_json))


@click.command()
@options.stack_only
def redrive(**where: Any) -> None:
    """Move a stack's dead letters back to its queue.

    Failed jobs get fresh attempts, and no post is repeated. SQS moves the messages in the background.

    \b
    Example:
      captcha-pipeline redrive --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.output.printing import counted, say

    stack = Place(**where).deployed(instead="`captcha-pipeline run JOBS --retry-failed` gives failed jobs new attempts")
    if not (count := stack.queue_depths()["dead_letters"]):
        say("The dead-letter queue is empty.")
    elif stack.start_redrive():
        say(f"SQS is moving about {counted(count, 'message')} back. `captcha-pipeline status` shows what is left.")
    else:
        say(f"A redrive is running already, with about {counted(count, 'message')} left.")
