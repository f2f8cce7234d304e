"""run and demo."""

import sys
from pathlib import Path

import click

from captcha_pipeline_cli.commands import options


@click.command()
@options.job_file
@options.config
@options.state
@options.database_url
@click.option("--retry-failed", is_flag=True, help="Give jobs that failed in an earlier run fresh attempts.")
@click.option("--dry-run", is_flag=True, help="Compare the jobs with their forms; buy and post nothing.")
@options.as_json
def run(
    jobs: Path,
    id_column: str | None,
    pageurl: str | None,
    encoding: str | None,
    config: Path | None,
    state: Path | None,
    database_url: str | None,
    retry_failed: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Run a .jsonl, .json or .csv file of jobs on this machine.

    The key comes from CAPTCHAAI_API_KEY. Run it again on the same state to go on where it stopped. Exit status: 0 all
    succeeded, 1 some did not, 2 nothing was started, 3 paused by an account error.

    \b
    Example:
      captcha-pipeline run filings.csv --pageurl https://portal.example.test/contact
    """
    from captcha_pipeline.config import load_settings
    from captcha_pipeline_cli.jobfiles import JobFile
    from captcha_pipeline_cli.run import run_file

    settings = load_settings(config)
    with JobFile(jobs, encoding=encoding, id_column=id_column, pageurl=pageurl) as job_file:
        if dry_run:
            from captcha_pipeline_cli.run.dry_run import dry_run_file

            sys.exit(dry_run_file(job_file, settings, as_json=as_json))
        sys.exit(run_file(job_file, settings, state, database_url, retry_failed=retry_failed, as_json=as_json))


@click.command()
def demo() -> None:
    """Run 20 jobs against a simulated solver and site. Needs no key, account or network.

    \b
    Example:
      captcha-pipeline demo
    """
    from captcha_pipeline_cli.run.demo import run_demo

    sys.exit(run_demo())
