"""worker."""

import signal
import sys
from pathlib import Path
from typing import Any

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
@click.option(
    "--metrics-port", type=click.IntRange(0, 65_535), metavar="N", help="Serve Prometheus metrics on this port."
)
@click.option("--metrics-host", metavar="ADDRESS", help="Serve them on this address. Default: 127.0.0.1.")
def worker(config: Path | None, **flags: Any) -> None:
    """Run jobs from SQS or RabbitMQ, and scheduled checks, until stopped.

    With no queue it runs only the checks. The key comes from CAPTCHAAI_API_KEY. Workers on one database share the
    plan. SIGTERM or Ctrl-C lets the jobs in flight finish. Exit status: 0 stopped, 2 could not start, or lost the
    database in --state.

    \b
    Example:
      captcha-pipeline worker --amqp-url amqp://localhost --state .captcha-pipeline
    """
    given = {name: value for name, value in flags.items() if value is not None}
    if {"queue_url", "amqp_url"} <= given.keys():
        raise click.UsageError("Give either --queue-url or --amqp-url, not both.")
    if ("database_url" in given) == ("state" in given):  # no default: waiting jobs must outlive a container
        raise click.UsageError("Give either --database-url or --state.")
    if "metrics_host" in given and "metrics_port" not in given:
        raise click.UsageError("--metrics-host needs --metrics-port.")

    from aws_lambda_powertools import Logger

    from captcha_pipeline.config import load_settings
    from captcha_pipeline.model.listener import log
    from captcha_pipeline_hosts.worker.host import Stops, WorkerOptions, run_worker

    settings, stops = load_settings(config), Stops()
    if not (given.keys() & {"queue_url", "amqp_url"} or settings.checks):
        raise click.UsageError("Nothing to run. Give either --queue-url or --amqp-url, or declare [checks] to run.")
    Logger(service=log.name, stream=sys.stderr)  # the library's only: botocore and pika would log bodies
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: stops.put(signal.Signals(received).name))
    run_worker(settings, WorkerOptions(**given), stops)
