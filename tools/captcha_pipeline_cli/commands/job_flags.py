"""The flags that `run` and `send` share."""

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from captcha_pipeline_cli.commands import options

if TYPE_CHECKING:
    from captcha_pipeline_client.sheets import JobFile

_SAME_IN_A_MAPPING = (
    *("encoding", "id_column", "pageurl", "sheet", "ignore"),
    *("date_format", "files_dir", "hidden_rows"),
)


def _pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given:
        is_value = option.name != "renames"  # a value may hold "=", and so may a heading
        name, sign, value = text.partition("=") if is_value else text.rpartition("=")
        if not (sign and name.strip() and (is_value or value.strip())):
            raise click.BadParameter(f"write it as {option.metavar}.")
        if name.strip() in pairs:
            raise click.BadParameter(f"{name.strip()!r} is given twice. Keep one.")
        pairs[name.strip()] = value if is_value else value.strip()
    return pairs


def job_flags(command: options.Command) -> options.Command:
    """The argument JOBS, and how to read it."""
    folder = click.Path(exists=True, file_okay=False)
    pairs: dict[str, Any] = {"multiple": True, "callback": _pairs}
    flags = [
        options.job_file,
        click.option("--as", "saved_as", metavar="NAME", help="Read the file as [sheets.NAME] in the settings says."),
        click.option("--save-as", metavar="NAME", help="Save the flags that read the file, for --as NAME."),
        click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold data."),
        click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out. Repeatable."),
        click.option("--map", "renames", metavar="COLUMN=NAME", help="Rename a column. Repeatable.", **pairs),
        click.option(
            "--set",
            "constants",
            metavar="NAME=VALUE",
            help="A field for all jobs. {COLUMN} in the value stands for that cell. Repeatable.",
            **pairs,
        ),
        click.option(
            "--value",
            "replacements",
            metavar="COLUMN:OLD=NEW",
            help="Post NEW for that column's cells that say OLD. Give it for each value.",
            **pairs,
        ),
        click.option("--date-format", metavar="FORMAT", help="For date cells, such as %d/%m/%Y. Default: ISO 8601."),
        click.option(
            "--number-format",
            metavar="[COLUMN=]PATTERN",
            multiple=True,
            help="For number cells, such as 0,00. Default: as the sheet shows them.",
        ),
        click.option(
            "--hidden-rows",
            type=click.Choice(["include", "skip"]),
            help="Whether hidden and filtered rows are jobs. Default: stop if there are any.",
        ),
        click.option("--files-dir", type=folder, metavar="DIR", help="The attachments' folder. Default: the file's."),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


def with_jobs(flags: dict[str, Any], work: Callable[["JobFile"], int]) -> int:
    """Does the work on the file. A saved mapping learns which of its id and `set` columns the form has no field for."""
    from captcha_pipeline.config import settings_path
    from captcha_pipeline_cli.output.printing import note
    from captcha_pipeline_client.batches.stops import SpareColumns
    from captcha_pipeline_client.sheets.mistakes import quoted
    from captcha_pipeline_client.sheets.saved_mappings import ignore_from_now_on, uses_by_itself

    settings, name = settings_path(flags.get("config")), flags["saved_as"]
    while True:
        try:
            with _open_jobs(flags) as jobs:
                return work(jobs)
        except SpareColumns as spare:
            if name is None or not uses_by_itself(settings, name, jobs.mapping):
                raise
            if flags["dry_run"]:
                flags = flags | {"ignore": (*flags["ignore"], *spare.headings)}
            else:
                ignore_from_now_on(settings, name, spare.headings)
            adds = "A real run adds" if flags["dry_run"] else "Added"
            note(
                f"The form has no field for {', '.join(map(quoted, spare.headings))}. Such a column still gives the "
                f"ids or its part of `set`, but is not posted by itself. {adds} that to [sheets.{name}] in {settings}."
            )


def _open_jobs(flags: dict[str, Any]) -> "JobFile":
    """The mapping is saved only once it has read the file."""
    from captcha_pipeline.config import settings_path
    from captcha_pipeline_cli.output.printing import note
    from captcha_pipeline_client.sheets import JobFile, SheetMapping
    from captcha_pipeline_client.sheets.saved_mappings import amended, save_mapping, saved_mapping

    if flags["dry_run"] and flags["out"]:
        raise click.UsageError("Give --dry-run or --out, not both: a dry run has no results.")
    settings = settings_path(flags.get("config"))
    saved = SheetMapping() if flags["saved_as"] is None else saved_mapping(settings, flags["saved_as"])
    jobs = JobFile(flags["jobs"], amended(saved, _mapping_keys(flags)))
    if (name := flags["save_as"]) is not None:
        save_mapping(settings, name, jobs.mapping, replace=name == flags["saved_as"])
        note(f"Saved the mapping in {settings}. Next time, --as {shlex.quote(name)} stands for these flags.")
    return jobs


def _mapping_keys(flags: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, dict[str, str]] = {}
    for cell, new in flags["replacements"].items():
        column, colon, old = cell.partition(":")
        if not colon:
            raise click.BadParameter("write it as COLUMN:OLD=NEW.", param_hint="--value")
        values.setdefault(column, {})[old] = new
    keys = {name: flags[name] for name in _SAME_IN_A_MAPPING} | {"map": flags["renames"], "set": flags["constants"]}
    keys |= {"values": values, "number_format": _number_format(flags["number_format"])}
    return {key: value for key, value in keys.items() if value not in (None, (), {})}


def _number_format(given: tuple[str, ...]) -> str | dict[str, str]:
    by_column = {column: pattern for column, _, pattern in (text.rpartition("=") for text in given)}
    if "" in by_column and len(given) > 1:
        raise click.BadParameter("give one PATTERN for all, or COLUMN=PATTERN for each.", param_hint="--number-format")
    return by_column.get("", by_column)
