"""Writes the middle of docs/reference/commands.md from the commands' own help. `make generated` runs it."""

import inspect
import re
from pathlib import Path

import click

from captcha_pipeline_cli.main import cli

PAGE = Path(__file__).parents[2] / "docs/reference/commands.md"
_GENERATED = re.compile(r"(?<=<!-- From here on, `make generated` writes. -->\n).*?(?=<!-- To here. -->)", re.DOTALL)
_SHARED = ("--stack", "--profile", "--region", "--state", "--database-url", "--config", "--json")


def every_command(group=cli, prefix=""):
    for name, command in group.commands.items():
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from every_command(command, f"{prefix}{name} ")


def current_page():
    described = {}
    sections = [_section(name, command, described) for name, command in every_command()]
    return _GENERATED.sub(lambda _: "\n" + "\n".join(sections) + "\n", PAGE.read_text())


def _section(name, command, described):
    text, _, example = inspect.cleandoc(command.help).replace("\b\n", "").partition("Example:\n")
    context = click.Context(command)
    arguments = " ".join(command.collect_usage_pieces(context)[1:])
    parts = [f"### {name}", f"`captcha-pipeline {name} {arguments}".rstrip() + "`", text.strip()]
    parts.append(f"```sh\n{inspect.cleandoc(chr(10) + example)}\n```")
    rows, elsewhere = [], {}
    for option in (one for one in command.params if isinstance(one, click.Option) and not one.hidden):
        flag, usage, meaning = option.opts[0], option.get_help_record(context)[0], option.help
        first = "shared-flags" if flag in _SHARED else described.setdefault((usage, meaning), name)
        if first == name or flag == "--port":
            rows.append(f"| `{_cell(usage)}` | {_cell(meaning)} |")
        else:
            elsewhere.setdefault(first, []).append(f"`{flag}`")
    if rows:
        parts.append("\n".join(["| Flag | Meaning |", "|---|---|", *rows]))
    if elsewhere:
        parts.append("\n".join(_also(place, flags) for place, flags in elsewhere.items()))
    return "\n\n".join(parts) + "\n"


def _also(place, flags):
    if place == "shared-flags":
        return f"It takes the [shared flags](#shared-flags) {', '.join(flags)}."
    return f"It takes {', '.join(flags)} as [{place}](#{place.replace(' ', '-')}) does."


def _cell(text):
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(current_page())
