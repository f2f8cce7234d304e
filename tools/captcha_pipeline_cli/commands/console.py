"""console."""

from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The port to serve on. Default: any free one."
)
@click.option("--read-only", is_flag=True, help="Show everything, change nothing, and run no job.")
@click.option("--queue-url", metavar="URL", help="A worker's SQS queue, to show its dead letters.")
@click.option("--amqp-url", metavar="URL", help="A worker's RabbitMQ broker, to show its dead letters.")
@options.config
@options.stack_or_state
def console(port: int, read_only: bool, queue_url: str | None, amqp_url: str | None, **where: Any) -> None:
    """Serve web pages that show what is wrong, fix it, and file a workbook.

    It serves this machine only, and prints an address with a secret in it. On a state folder it also runs the jobs
    that you start there, and the checks. Ctrl-C lets the jobs in flight finish.

    \b
    Example:
      captcha-pipeline console --stack CaptchaPipeline
    """
    if queue_url and amqp_url:
        raise click.UsageError("Give either --queue-url or --amqp-url, not both.")

    from captcha_pipeline_cli.run.console import serve_until_stopped
    from captcha_pipeline_client.backends.place import Place
    from captcha_pipeline_client.workplace import Workplace

    serve_until_stopped(Workplace(Place(**where), read_only=read_only, queue_url=queue_url, amqp_url=amqp_url), port)
