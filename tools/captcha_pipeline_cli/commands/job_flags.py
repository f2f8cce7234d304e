"""The flags that `run` and `send` share."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from captcha_pipeline_cli.commands import options

if TYPE_CHECKING:
    from captcha_pipeline_cli.run.batch import Batch
    from captcha_pipeline_client.sheets import JobFile

_READING = ("encoding", "id_column", "pageurl", "sheet", "ignore", "renames", "constants", "date_format", "files_dir")
WHERE = ("stack", "profile", "region", "state", "database_url")


def _pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given:
        is_value = option.name == "constants"  # a value may hold "=", and so may a heading
        name, sign, value = text.partition("=") if is_value else text.rpartition("=")
        if not (sign and name.strip() and (is_value or value.strip())):
            raise click.BadParameter(f"write it as {option.metavar}.")
        if name.strip() in pairs:
            raise click.BadParameter(f"{name.strip()!r} is given twice. Keep one.")
        pairs[name.strip()] = value if is_value else value.strip()
    return pairs


def _date_format(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    codes = set(re.findall("%-?(.?)", text or ""))
    if text is not None and not (codes - {"%"} and codes <= set("aAbBcCdDeFGHIjmMpRSTuUVwWxXyY%")):
        raise click.BadParameter("write it with the codes of strftime, such as %d/%m/%Y.")
    if "M" in codes and not codes & {"H", "I"}:
        raise click.BadParameter("%M is the minute. The month is %m.")
    return text


def job_flags(command: options.Command) -> options.Command:
    """The argument JOBS, how to read it, and what to do with it."""
    path, folder = click.Path(path_type=Path), click.Path(exists=True, file_okay=False, path_type=Path)
    repeated: dict[str, Any] = {"multiple": True, "callback": _pairs}
    flags = [
        options.job_file,
        click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold data."),
        click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out. Repeatable."),
        click.option("--map", "renames", metavar="COLUMN=NAME", help="Rename a column. Repeatable.", **repeated),
        click.option("--set", "constants", metavar="NAME=VALUE", help="A field for all jobs. Repeatable.", **repeated),
        click.option(
            "--date-format",
            metavar="FORMAT",
            callback=_date_format,
            help="For date cells, such as %d/%m/%Y. Default: ISO 8601.",
        ),
        click.option("--files-dir", type=folder, metavar="DIR", help="The attachments' folder. Default: the file's."),
        click.option("--limit", type=click.IntRange(1), metavar="N", help="Start only N jobs that have not ended."),
        click.option("--out", type=path, metavar="FILE", help="Write the rows with their results, as .xlsx or .csv."),
        click.option("--yes", is_flag=True, help="Do not ask about columns that the form lacks."),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


def open_jobs(flags: dict[str, Any]) -> "JobFile":
    from captcha_pipeline_client.sheets import JobFile

    if flags["dry_run"] and flags["out"]:
        raise click.UsageError("Give --dry-run or --out, not both: a dry run has no results.")
    return JobFile(flags["jobs"], keep_rows=flags["out"] is not None, **{name: flags[name] for name in _READING})


def batch_of(jobs: "JobFile", flags: dict[str, Any]) -> "Batch":
    from captcha_pipeline_cli.commands.next_commands import next_commands
    from captcha_pipeline_cli.run.batch import Batch
    from captcha_pipeline_client.sheets.results_file import ResultsFile

    out = ResultsFile(flags["out"], jobs) if flags["out"] else None
    may_ask = not flags["yes"] and all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    return Batch(jobs, flags["limit"], out, next_commands(jobs, WHERE), may_ask=may_ask, as_json=flags["as_json"])
