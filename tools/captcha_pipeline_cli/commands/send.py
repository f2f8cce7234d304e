"""send."""

import sys
from typing import Any

import click

from captcha_pipeline_cli.commands import options
from captcha_pipeline_cli.commands.job_flags import WHERE, batch_of, job_flags, open_jobs


@click.command()
@job_flags
@click.option("--wait", is_flag=True, help="Follow the jobs to their end, as --out also does.")
@click.option("--dry-run", is_flag=True, help="Compare the jobs with their forms, from this machine; send nothing.")
@options.stack_only
@options.as_json
def send(**flags: Any) -> None:
    """Send a workbook, CSV or JSON file of jobs to a stack.

    Nothing is sent unless every job is valid and for a declared target. Sending a file again is safe. Exit status: 0
    all were sent (with --wait, succeeded), 1 some were not, 2 nothing was sent, 3 a pause or a hold (--wait).

    \b
    Example:
      captcha-pipeline send filings.xlsx --stack CaptchaPipeline --wait --out results.xlsx
    """
    from captcha_pipeline_cli.run.dry_run import dry_run_file
    from captcha_pipeline_cli.send.sending import send_file
    from captcha_pipeline_client.backends.place import Place

    if flags["wait"] and flags["dry_run"]:
        raise click.UsageError("Give --wait or --dry-run, not both.")
    place = Place(**{name: flags[name] for name in WHERE})
    stack = place.deployed(instead="`captcha-pipeline run` runs the jobs on this machine")
    with open_jobs(flags) as jobs:
        if flags["dry_run"]:
            sys.exit(dry_run_file(jobs, stack.settings(), limit=flags["limit"], as_json=flags["as_json"]))
        sys.exit(send_file(batch_of(jobs, flags), stack, wait=flags["wait"] or flags["out"] is not None))
