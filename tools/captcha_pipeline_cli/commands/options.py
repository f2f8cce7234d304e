"""Flags that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

Command = TypeVar("Command", bound=Callable[..., Any])


def _url(flag: str, variable: str, purpose: str, *, unless: tuple[str, ...]) -> Callable[[Command], Command]:
    """A URL can hold a password, which a flag shows in the process list. A flag of `unless` wins over the variable."""

    def or_from_environment(context: click.Context, _: click.Parameter, value: str | None) -> str | None:
        if value is not None or ParameterSource.COMMANDLINE in map(context.get_parameter_source, unless):
            return value
        return os.environ.get(variable, "").strip() or None

    return click.option(flag, metavar="URL", callback=or_from_environment, help=f"{purpose} Default: {variable}.")


config = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The settings. Default: the file that CAPTCHA_PIPELINE_CONFIG names, else pipeline.toml.",
)
state = click.option(
    "--state",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder of the local database. Default: .captcha-pipeline.",
)
database_url = _url(
    "--database-url",
    "CAPTCHA_PIPELINE_DATABASE_URL",
    "A Postgres of your own, instead of --state.",
    unless=("state", "stack"),
)
queue_url = _url("--queue-url", "CAPTCHA_PIPELINE_QUEUE_URL", "The SQS queue to take jobs from.", unless=("amqp_url",))
amqp_url = _url(
    "--amqp-url",
    "CAPTCHA_PIPELINE_AMQP_URL",
    "The RabbitMQ broker to take jobs from, instead of --queue-url.",
    unless=("queue_url",),
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


def job_file(command: Command) -> Command:
    """The argument JOBS, and how to read it."""
    for decorate in (
        click.option("--encoding", metavar="NAME", help="The file's encoding. Default: UTF-8."),
        click.option("--pageurl", metavar="URL", help="The page for jobs that name none."),
        click.option("--id-column", metavar="NAME", help="The sheet's column that holds each job's id."),
        click.argument("jobs", type=click.Path(path_type=Path)),
    ):
        command = decorate(command)
    return command


def _on_aws(command: Command) -> Command:
    for decorate in (
        click.option("--region", metavar="NAME", help="The stack's AWS region. Default: the profile's."),
        click.option("--profile", metavar="NAME", help="The AWS profile. Default: as the AWS CLI finds it."),
        click.option("--stack", metavar="NAME", help="The deployed stack to act on, such as CaptchaPipeline."),
    ):
        command = decorate(command)
    return command


def stack_or_state(command: Command) -> Command:
    """The arguments of `backend.Place`."""
    return _on_aws(state(database_url(command)))


def stack_only(command: Command) -> Command:
    """The local flags are taken too, so that the command can say what to do instead."""
    return _on_aws(click.option("--state", hidden=True)(click.option("--database-url", hidden=True)(command)))
