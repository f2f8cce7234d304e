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
def worker(
    queue_url: str | None, amqp_url: str | None, config: Path | None, database_url: str | None, state: Path | None
) -> None:
    """Run jobs from SQS or RabbitMQ until stopped.

    The key comes from CAPTCHAAI_API_KEY. Workers on one database share the plan. SIGTERM or Ctrl-C lets the jobs in
    flight finish. Exit status: 0 stopped, 2 could not start.

    \b
    Example:
      captcha-pipeline worker --amqp-url amqp://localhost --state .captcha-pipeline
    """
    if (queue_url is None) == (amqp_url is None):
        raise click.UsageError("Give either --queue-url or --amqp-url.")
    if (database_url is None) == (state is None):  # no default: waiting jobs live there, and must outlive a container
        raise click.UsageError("Give either --database-url or --state.")

    from captcha_pipeline.config import load_settings
    from captcha_pipeline_cli.worker.host import run_worker

    run_worker(load_settings(config), queue_url, amqp_url, state, database_url)
