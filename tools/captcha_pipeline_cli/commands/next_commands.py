"""The commands that follow this one, spelled with its own flags."""

import re
import shlex
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from captcha_pipeline_cli.output.next_steps import NextCommands
from captcha_pipeline_client.sheets import JobFile


def next_commands(jobs: JobFile, where: tuple[str, ...]) -> NextCommands:
    context = click.get_current_context()
    given = {
        name: value
        for name, value in context.params.items()
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        and name not in ("limit", "retry_failed", "dry_run", "save_as")
    }

    def words(flags: dict[str, Any]) -> str:
        named = [one for one in context.command.params if one.name in flags]
        return "".join(f" {shlex.quote(word)}" for one in named for word in _spelled(one, flags[str(one.name)]))

    corrected = given
    if out := given.get("out"):
        corrected = given | {"jobs": out, "out": _next_name(out)}
        if jobs.has_files and out.resolve().parent != jobs.path.resolve().parent:
            corrected.setdefault("files_dir", jobs.path.parent)
    program = f"captcha-pipeline {context.command.name}"
    return NextCommands(
        where=words({name: value for name, value in given.items() if name in where}),
        again=program + words(given),
        unchanged=program + words(given | {"retry_failed": True}),
        file_to_correct=str(corrected["jobs"]),
        corrected=program + words(corrected),
    )


def _spelled(parameter: click.Parameter, value: Any) -> list[str]:
    flag = parameter.opts[0]
    if isinstance(parameter, click.Argument) or value is True:
        return [flag if value is True else str(value)]
    if parameter.name == "database_url":  # it can hold a password
        return [flag, "URL"]
    if isinstance(value, dict):
        holds_values = parameter.name in ("constants", "replacements")
        is_logged = holds_values and not sys.stderr.isatty()  # field values stay out of logs
        value = tuple(f"{name}={'VALUE' if is_logged else text}" for name, text in value.items())
    return [word for one in (value if isinstance(value, tuple) else [value]) for word in (flag, str(one))]


def _next_name(out: Path) -> Path:
    """results-2.xlsx after results.xlsx, and so on to a name that is free."""
    stem, number = re.sub(r"-[2-9]$", "", out.stem), 2
    while (name := out.with_stem(f"{stem}-{number}")).exists() or name == out:
        number += 1
    return name
