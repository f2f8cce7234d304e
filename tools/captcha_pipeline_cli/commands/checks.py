"""checks."""

import sys
from pathlib import Path
from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@click.argument("name", required=False)
@click.option("--run", "run_name", metavar="NAME", help="Run this check now, and exit with its result.")
@click.option("--test-notify", is_flag=True, help="Post a test message to notify_url.")
@options.config
@options.stack_or_state
@click.option(
    "--files-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="For --run: the folder of attachments.",
)
@options.as_json
def checks(
    name: str | None, run_name: str | None, test_notify: bool, files_dir: Path | None, as_json: bool, **where: Any
) -> None:
    """Show the scheduled checks, or one with its runs.

    Exit status of --run: 0 passed, 1 failed, 2 could not start, 3 inconclusive.

    \b
    Example:
      captcha-pipeline checks --run contact
    """
    if (name is not None) + (run_name is not None) + test_notify > 1:
        raise click.UsageError("Give only one of NAME, --run NAME and --test-notify.")

    from captcha_pipeline_cli.views import check_report, check_run
    from captcha_pipeline_client.backends.place import Place

    place = Place(**where)
    if test_notify:
        check_run.send_test_notice(place)
    elif run_name is not None:
        sys.exit(check_run.run_now(place, run_name, files_dir, as_json=as_json))
    else:
        check_report.show(place, name, as_json=as_json)
