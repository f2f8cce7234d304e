"""The entry point: the list of commands, and how an ordinary mistake is shown."""

import errno
import io
import logging
import os
import signal
import sys
from typing import Any

import click

from captcha_pipeline_cli.commands import (
    checks,
    console,
    dead_letters,
    decisions,
    demo,
    doctor,
    events,
    pauses,
    records,
    reports,
    run,
    secrets,
    send,
    set_up,
    simulate,
    worker,
)

_COMMANDS = [  # in the order in which one meets them
    *(demo.demo, console.console, set_up.init, doctor.doctor, set_up.check, run.run, records.learn, worker.worker),
    *(secrets.set_key, secrets.set_password, secrets.set_url, send.send),
    *(reports.status, reports.show, reports.results, records.record, events.events, checks.checks),
    *(decisions.resolve, decisions.retry, decisions.cancel, pauses.pause, pauses.resume),
    *(dead_letters.dlq, dead_letters.redrive, simulate.simulate),
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # here, where its failure can be handled
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort) as stop:
            if isinstance(stop.__context__, EOFError):
                click.echo("\nThe input ended before a question was answered. Give the answer as a flag.", err=True)
                sys.exit(2)
            click.echo("\nInterrupted.", err=True)
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            _discard_output()
            sys.exit(128 + signal.SIGPIPE)
        except Exception as error:
            _explain(error)
            sys.exit(2)


class _Notices(logging.Handler):
    """Shows what the application layer has to say while it works."""

    def emit(self, record: logging.LogRecord) -> None:
        from captcha_pipeline_cli.output.printing import note

        note(record.getMessage())


def _explain(error: Exception) -> None:
    """Raises it again unless it is an ordinary one."""
    from pydantic import ValidationError

    from captcha_pipeline.base.errors import UserError
    from captcha_pipeline.base.validation import problems_in
    from captcha_pipeline.config import ConfigError
    from captcha_pipeline.operations.actions import ACTIONS
    from captcha_pipeline.store import DatabaseUnavailable
    from captcha_pipeline.store.decisions import Refused
    from captcha_pipeline_cli.output.printing import note

    if isinstance(error, UserError | ConfigError | Refused):
        text = str(error)
    elif isinstance(error, ValidationError) and error.title in (one.__name__ for one in ACTIONS.values()):
        text = "; ".join(map(str, problems_in(error)))  # an argument that its operation does not take
    elif isinstance(error, DatabaseUnavailable):
        text = f"Cannot reach Postgres: {error}\nTry again once it answers."
    elif isinstance(error, OSError) and error.errno == errno.ENOSPC:
        text = "The disk is full, so the output is incomplete. Free some space."
        _discard_output()
    else:
        raise error
    for line in text.split("\n"):
        note(line)


def _discard_output() -> None:
    """Or Python would try to write it once more as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="captcha-pipeline")
def cli() -> None:
    """Submit CAPTCHA-protected forms that you own or are authorized to automate.

    Commands act on this machine's state, or with --stack on a deployed stack.

    \b
    Example:
      captcha-pipeline demo
    """
    notices = logging.getLogger("captcha_pipeline_client")
    notices.handlers, notices.propagate = [_Notices()], False
    notices.setLevel(logging.INFO)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a job's letters
    cli(prog_name="captcha-pipeline")
