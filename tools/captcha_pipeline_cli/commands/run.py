"""run and demo."""

import sys
from typing import Any

import click

from captcha_pipeline_cli.commands import options
from captcha_pipeline_cli.commands.job_flags import batch_of, job_flags, open_jobs


@click.command()
@job_flags
@options.config
@options.state
@options.database_url
@click.option("--retry-failed", is_flag=True, help="Give jobs that failed in an earlier run fresh attempts.")
@click.option("--dry-run", is_flag=True, help="Compare the jobs with their forms; buy and post nothing.")
@options.as_json
def run(**flags: Any) -> None:
    """Run a workbook, CSV or JSON file of jobs on this machine.

    The key comes from CAPTCHAAI_API_KEY. Run it again on the same state to go on where it stopped. Exit status: 0 all
    succeeded, 1 some did not, 2 nothing was started, 3 stopped by an account error, a hold or a site that is down.

    \b
    Example:
      captcha-pipeline run filings.xlsx --pageurl https://portal.example.test/contact --out results.xlsx
    """
    from captcha_pipeline.config import load_settings, settings_path
    from captcha_pipeline_cli.run import run_file
    from captcha_pipeline_cli.run.state_folder import announce_state

    settings = load_settings(flags["config"])
    with open_jobs(flags) as jobs:
        if flags["dry_run"]:
            from captcha_pipeline_cli.run.dry_run import dry_run_file

            sys.exit(dry_run_file(jobs, settings, limit=flags["limit"], as_json=flags["as_json"]))
        batch = batch_of(jobs, flags)
        if flags["database_url"] is None:
            announce_state(flags["state"], beside=[jobs.path, settings_path(flags["config"])])
        sys.exit(run_file(batch, settings, flags["state"], flags["database_url"], flags["retry_failed"]))


@click.command()
def demo() -> None:
    """Run 20 jobs against a simulated solver and site. Needs no key, account or network.

    \b
    Example:
      captcha-pipeline demo
    """
    from captcha_pipeline_cli.run.demo import run_demo

    sys.exit(run_demo())
