"""status, show and results."""

from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@options.config
@options.stack_or_state
@options.as_json
def status(as_json: bool, **where: Any) -> None:
    """Count each target's jobs, and say what holds them back.

    \b
    Example:
      captcha-pipeline status --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.views.status import print_status
    from captcha_pipeline_client.backends.place import Place

    print_status(Place(**where), as_json=as_json)


@click.command()
@click.argument("job")
@options.stack_or_state
@options.as_json
def show(job: str, as_json: bool, **where: Any) -> None:
    """Show one job, the site's words, and its history.

    \b
    Example:
      captcha-pipeline show order-1042
    """
    from captcha_pipeline_cli.views import job_report
    from captcha_pipeline_client.backends.place import Place

    job_report.show(Place(**where), job, as_json=as_json)


@click.command()
@click.option(
    "--only",
    type=click.Choice(["waiting", "solving", "posting", "succeeded", "failed", "unknown", "cancelled"], False),
    help="Only jobs in this state.",
)
@click.option("--reason", metavar="REASON", help="Only jobs with this reason, such as post_refused.")
@click.option("--target", metavar="NAME", help="Only this target's jobs.")
@click.option("--type", "captcha_type", metavar="TYPE", help="Only jobs of this CAPTCHA type, such as turnstile.")
@options.stack_or_state
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV instead of a table.")
@options.as_json
def results(
    only: str | None,
    reason: str | None,
    target: str | None,
    captcha_type: str | None,
    as_csv: bool,
    as_json: bool,
    **where: Any,
) -> None:
    """List jobs of every state, as a table, CSV or JSON Lines.

    It lists the jobs that workers have received, in order of arrival. CSV and JSON have job_id, state, reason, detail,
    http_status, attempts, receipt, target, type, final_url, opened_at, changed_at, site_message and suggested_rule.
    JSON also has metadata.

    \b
    Example:
      captcha-pipeline results --csv > results.csv
    """
    from captcha_pipeline_cli.views import job_report
    from captcha_pipeline_client.backends.place import Place

    if as_csv and as_json:
        raise click.UsageError("Give --csv or --json, not both.")
    filters = {"state": only, "reason": reason, "target": target, "type": captcha_type}
    job_report.results(Place(**where), filters, as_json=as_json, as_csv=as_csv)
