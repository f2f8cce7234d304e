"""The flags of `run` and `send` that say which of a file's jobs to start, and where their results go."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from captcha_pipeline_cli.commands import options

if TYPE_CHECKING:
    from captcha_pipeline_cli.run.batch import Batch
    from captcha_pipeline_client.sheets import JobFile

WHERE = ("stack", "profile", "region", "state", "database_url")


def batch_flags(command: options.Command) -> options.Command:
    path = click.Path(path_type=Path)
    flags = [
        click.option("--limit", type=click.IntRange(1), metavar="N", help="Start only N jobs that have not ended."),
        click.option(
            "--out",
            type=path,
            metavar="FILE",
            help="Give the job file back with its results: as the same kind, .xlsx or .csv.",
        ),
        click.option("--allow-repeats", is_flag=True, help="File rows whose content was filed under another id."),
        click.option(
            "--yes",
            is_flag=True,
            help="Ask nothing. At a target with strict = false, also post the columns that its form lacks.",
        ),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


def batch_of(jobs: "JobFile", flags: dict[str, Any], *, retry_failed: bool) -> "Batch":
    from captcha_pipeline_cli.commands.next_commands import next_commands
    from captcha_pipeline_cli.run.batch import Batch
    from captcha_pipeline_cli.views import questions
    from captcha_pipeline_client.batches import Choices
    from captcha_pipeline_client.sheets.results_file import ResultsFile

    choices = Choices(flags["limit"], retry_failed, flags["allow_repeats"], allow_extra_columns=flags["yes"])
    out = ResultsFile(flags["out"], jobs) if flags["out"] else None
    may_ask = not (flags["yes"] or flags["as_json"]) and questions.at_a_terminal()
    is_saved = flags["saved_as"] is not None
    return Batch(
        jobs, choices, out, next_commands(jobs, WHERE), may_ask, flags["as_json"], has_a_saved_mapping=is_saved
    )
