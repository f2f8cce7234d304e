"""Text for a terminal, a spreadsheet or a program. Whatever a user or a site wrote stays text in each."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import click
from rich.cells import cell_len

from captcha_pipeline.base.validation import plain


def say(text: str = "") -> None:
    click.echo(plain(text))


def note(text: str) -> None:
    """On standard error, so that it never mixes with data."""
    click.echo(plain(text), file=sys.stderr)  # looked up each time, since a progress bar stands in for it


def print_json(data: Any) -> None:
    click.echo(json.dumps(data))


def print_table(rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> None:
    """One line a row, never wrapped or cut, so that it can be searched and copied from."""
    lines = [[plain(cell) for cell in row] for row in rows]
    if header:
        lines.insert(0, [name.upper() for name in header])
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        click.echo("  ".join(padded).rstrip())


def print_csv(lines: Iterable[str]) -> None:
    """UTF-8 whatever the locale, since it is meant for a file."""
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    sys.stdout.writelines(lines)


def moment(at: datetime | str) -> str:
    return datetime.fromisoformat(str(at)).astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
