"""worker."""

from pathlib import Path

import click

from captcha_pipeline_cli.commands import options


@click.command()
@options.queue_url
@options.amqp_url
@options.config
@options.database_url
@click.option("--state", type=click.Path(path_type=Path), metavar="DIR", help="A folder for a local database.")
@click.option(
    "--files-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder that holds jobs' attachments. Default: the bucket that ATTACHMENTS_BUCKET names, if any.",
)
def worker(
    queue_url: str | None,
    amqp_url: str | None,
    config: Path | None,
    database_url: str | None,
    state: Path | None,
    files_dir: Path | None,
) -> None:
    """Run jobs from SQS or RabbitMQ, and scheduled checks, until stopped.

    With no queue it runs only the checks. The key comes from CAPTCHAAI_API_KEY. Workers on one database share the
    plan. SIGTERM or Ctrl-C lets the jobs in flight finish. Exit status: 0 stopped, 2 could not start, or lost the
    database in --state.

    \b
    Example:
      captcha-pipeline worker --amqp-url amqp://localhost --state .captcha-pipeline
    """
    if queue_url is not None and amqp_url is not None:
        raise click.UsageError("Give either --queue-url or --amqp-url, not both.")
    if (database_url is None) == (state is None):  # no default: waiting jobs live there, and must outlive a container
        raise click.UsageError("Give either --database-url or --state.")

    from captcha_pipeline.config import load_settings
    from captcha_pipeline_hosts.worker.host import run_worker

    settings = load_settings(config)
    if queue_url is None and amqp_url is None and not settings.checks:
        raise click.UsageError("Nothing to run. Give either --queue-url or --amqp-url, or declare [checks] to run.")
    run_worker(settings, queue_url, amqp_url, state, database_url, files_dir)
