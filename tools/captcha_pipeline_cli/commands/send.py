"""send."""

import sys
from pathlib import Path
from typing import Any

import click

from captcha_pipeline_cli.commands import options
from captcha_pipeline_cli.commands.batch_flags import WHERE, batch_flags, batch_of
from captcha_pipeline_cli.commands.job_flags import job_flags, with_jobs


@click.command()
@job_flags
@batch_flags
@click.option("--wait", is_flag=True, help="Follow the jobs to their end, as --out also does.")
@click.option("--dry-run", is_flag=True, help="Show the plan and compare the jobs with their forms; send nothing.")
@click.option("--config", type=Path, metavar="FILE", help="The local settings, for --as and --save-as.")
@options.stack_only
@options.as_json
def send(**flags: Any) -> None:
    """Send a workbook, CSV or JSON file of jobs to a stack.

    It makes the same plan as `run`, and sends nothing unless every job is valid and for a declared target. Sending a
    file again is safe, and without --limit it gives failed jobs fresh attempts. Exit status: 0 all were sent (with
    --wait, succeeded), 1 some were not, 2 nothing was sent, 3 a pause or a hold (--wait).

    \b
    Example:
      captcha-pipeline send filings.xlsx --stack CaptchaPipeline --wait --out results.xlsx
    """
    from captcha_pipeline_cli.run.dry_run import dry_run_file
    from captcha_pipeline_cli.send.sending import send_file
    from captcha_pipeline_client.backends.place import Place
    from captcha_pipeline_client.sheets import JobFile

    if flags["wait"] and flags["dry_run"]:
        raise click.UsageError("Give --wait or --dry-run, not both.")
    place = Place(**{name: flags[name] for name in WHERE})
    if not place.stack:
        place.deployed(instead="`captcha-pipeline run` runs the jobs on this machine")  # it raises that advice

    def work(jobs: JobFile) -> int:
        batch = batch_of(jobs, flags, retry_failed=flags["limit"] is None)
        if flags["dry_run"]:
            return dry_run_file(batch, place)
        return send_file(batch, place, wait=flags["wait"] or flags["out"] is not None)

    sys.exit(with_jobs(flags, work))
