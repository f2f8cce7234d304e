"""run."""

import sys
from typing import Any

import click

from captcha_pipeline_cli.commands import options
from captcha_pipeline_cli.commands.batch_flags import batch_flags, batch_of
from captcha_pipeline_cli.commands.job_flags import job_flags, with_jobs


@click.command()
@job_flags
@batch_flags
@options.config
@options.state
@options.database_url
@click.option("--retry-failed", is_flag=True, help="Give jobs that failed in an earlier run fresh attempts.")
@click.option("--dry-run", is_flag=True, help="Show the plan and compare the jobs with their forms; post nothing.")
@options.as_json
def run(**flags: Any) -> None:
    """Run a workbook, CSV or JSON file of jobs on this machine.

    It first plans the file, and stops if a row would be filed twice or has a column that its form lacks. Only this
    file's jobs are started. Run it again on the same state to go on where it stopped. The key comes from
    CAPTCHAAI_API_KEY. Exit status: 0 all succeeded, 1 some did not, 2 nothing was started, 3 stopped by an account
    error, a hold or a site that is down.

    \b
    Example:
      captcha-pipeline run filings.xlsx --pageurl https://portal.example.test/contact --out results.xlsx
    """
    from captcha_pipeline.config import load_settings
    from captcha_pipeline_cli.run.command import run_file
    from captcha_pipeline_cli.run.dry_run import dry_run_file
    from captcha_pipeline_client.backends.place import Place
    from captcha_pipeline_client.sheets import JobFile

    place = Place(state=flags["state"], database_url=flags["database_url"], config=flags["config"])

    def work(jobs: JobFile) -> int:
        settings = load_settings(flags["config"])
        batch = batch_of(jobs, flags, retry_failed=flags["retry_failed"])
        return (dry_run_file if flags["dry_run"] else run_file)(batch, place, settings)

    sys.exit(with_jobs(flags, work))
