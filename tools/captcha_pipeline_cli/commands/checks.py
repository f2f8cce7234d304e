"""checks."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from captcha_pipeline_cli.commands import options, time_types

if TYPE_CHECKING:
    from captcha_pipeline_client.backends.place import Place

_RUN_EXITS = {"passed": 0, "failed": 1, "inconclusive": 3}


@click.command()
@click.argument("name", required=False)
@click.option(
    "--since", type=time_types.moment, metavar="TIME", help="Show the history from then: 7d, or 2027-01-08T12:00 (UTC)."
)
@click.option("--until", type=time_types.moment, metavar="TIME", help="End the history then. Default: now.")
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write a status page to share, by default of 30 days. It holds no field values or site's words.",
)
@click.option("--fail-if-down", is_flag=True, help="Exit with 1 if a check is down, or else with 3 if one is stale.")
@click.option(
    "--run", "run_name", metavar="NAME", help="Run this check now, even in a pause, and exit with its result."
)
@click.option("--test-notify", is_flag=True, help="Only send the test notice of `doctor --notify`.")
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
    name: str | None,
    since: datetime | None,
    until: datetime | None,
    html: Path | None,
    fail_if_down: bool,
    run_name: str | None,
    test_notify: bool,
    files_dir: Path | None,
    as_json: bool,
    **where: Any,
) -> None:
    """Show the scheduled checks, one with its runs, or their history.

    Exit status of --run: 0 passed, 1 failed, 2 could not start, 3 inconclusive.

    \b
    Example:
      captcha-pipeline checks --since 7d --html status.html
    """
    if bool(name is not None or since or until or html or fail_if_down) + (run_name is not None) + test_notify > 1:
        raise click.UsageError("Give only one of these: --run NAME, --test-notify, or what to show.")
    if html and as_json:
        raise click.UsageError("Give --html or --json, not both.")

    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_cli.views.check_tables import print_run
    from captcha_pipeline_client.backends.place import Place
    from captcha_pipeline_client.monitoring.diagnosis import send_test_notice
    from captcha_pipeline_client.monitoring.run_by_hand import run_check

    place = Place(**where)
    if test_notify:
        send_test_notice(place)
        say("notify_url accepted the test notice.")
    elif run_name is not None:
        run = run_check(place, run_name, files_dir)
        print_run(run_name, run, as_json=as_json)
        sys.exit(_RUN_EXITS[str(run.result)])
    else:
        statuses = _show(place, name, since, until, html, as_json=as_json)
        if fail_if_down:
            sys.exit(1 if "down" in statuses else 3 if "stale" in statuses else 0)


def _show(
    place: "Place",
    name: str | None,
    since: datetime | None,
    until: datetime | None,
    html: Path | None,
    *,
    as_json: bool,
) -> set[str]:
    """Returns the statuses that the checks have now."""
    from captcha_pipeline.operations.check_history import CheckHistory
    from captcha_pipeline.operations.check_queries import ListChecks
    from captcha_pipeline_cli.output.printing import note, say
    from captcha_pipeline_cli.views import check_tables
    from captcha_pipeline_client.monitoring.status_page import write_status_page

    with place.open(place.local_settings()) as backend:
        now = backend.perform(ListChecks(name=name))
        if not now.checks:
            note("No check is declared. Add one to the settings, as [checks.NAME].")
        elif html:
            write_status_page(backend, html, name, since, until)
            say(f"Wrote {html}.")
        elif since or until:
            history = backend.perform(CheckHistory(name=name, since=since, until=until, buckets=50, runs=100))
            check_tables.print_history(now, history, as_json=as_json)
        else:
            check_tables.print_checks(now, in_detail=name is not None, as_json=as_json)
    if now.notify_error:
        note(now.notify_error)
    return {check.status for check in now.checks}
