"""The entry point: the list of commands, and how an ordinary mistake is shown."""

import errno
import io
import os
import signal
import sys
from typing import Any

import click

from captcha_pipeline_cli.commands import (
    checks,
    events,
    local,
    managing,
    preparing,
    reading,
    secrets,
    sending,
    simulate,
    worker,
)
from captcha_pipeline_cli.errors import UserError

_COMMANDS = [  # in the order in which one meets them
    *(local.demo, preparing.init, preparing.doctor, preparing.check, local.run, worker.worker),
    *(preparing.set_key, secrets.set_password, sending.send, reading.status, reading.show, reading.results),
    *(events.events, checks.checks),
    *(managing.resolve, managing.cancel, managing.pause, managing.resume, sending.redrive, simulate.simulate),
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


def _explain(error: Exception) -> None:
    """Raises it again unless it is an ordinary one."""
    from captcha_pipeline.config import ConfigError
    from captcha_pipeline.store import DatabaseUnavailable
    from captcha_pipeline.store.decisions import Refused
    from captcha_pipeline_cli.output.printing import note

    if isinstance(error, UserError | ConfigError | Refused):
        text = str(error)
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


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a job's letters
    cli(prog_name="captcha-pipeline")
