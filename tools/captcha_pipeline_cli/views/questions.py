"""Questions for a person. They go to standard error, so that they never mix with data."""

import sys
from collections.abc import Sequence

import click

from captcha_pipeline.base.validation import printable
from captcha_pipeline_cli.output.printing import note


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str, default: str | None = None, *, is_secret: bool = False) -> str:
    text = printable(question, limit=len(question))
    while True:
        answer = str(click.prompt(text, default, hide_input=is_secret, show_default=bool(default), err=True)).strip()
        if answer or default is not None:
            return answer or default or ""


def confirm(question: str) -> bool:
    return click.confirm(printable(question, limit=len(question)), default=False, err=True)


def choose(question: str, options: Sequence[str], *, default: int | None = None) -> int:
    """The place of the chosen one in `options`."""
    for number, option in enumerate(options, 1):
        note(f"  {number}. {option}")
    shown_default = None if default is None else default + 1
    return int(click.prompt(question, shown_default, type=click.IntRange(1, len(options)), err=True)) - 1
