"""record and learn."""

import sys
from pathlib import Path
from typing import Any

import click

from captcha_pipeline_cli.commands import options

_MEANINGS: dict[str, Any] = {name: name.replace("-", "_") for name in ("filed", "refused", "try-again", "next-step")}


@click.command()
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@click.option("--from", "source", metavar="FILE", help="All the jobs that came from a file of this name.")
@click.option("--target", metavar="NAME", help="All the jobs of this target.")
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE.html", help="Write one web page that prints well."
)
@click.option(
    "--forget", is_flag=True, help="Erase the jobs' values and confirmations now. The rest of a record stays."
)
@options.config
@options.stack_or_state
@options.as_json
def record(
    jobs: tuple[str, ...], source: str | None, target: str | None, out: Path | None, forget: bool, **flags: Any
) -> None:
    """Say what was filed, as a record to hand to the site's owner.

    A record has the times, account, authorization and receipt, each file's size and SHA-256, the source file and row,
    and who started and settled the job. For a target with record_days, it also has the values as sent and the site's
    confirmation, until those days have passed. With --json, each record is one line.

    \b
    Example:
      captcha-pipeline record --from filings.xlsx --out filings.html
    """
    from captcha_pipeline_cli.views import record_report
    from captcha_pipeline_client.backends.place import Place

    as_json = flags.pop("as_json")
    if bool(jobs) == bool(source or target):
        raise click.UsageError("Give either the jobs' ids, or --from FILE or --target NAME.")
    if forget and out:
        raise click.UsageError("Write the record first with --out, and then erase its values with --forget.")
    selection = record_report.Selection(jobs, source, target)
    if forget:
        sys.exit(record_report.forget(Place(**flags), selection, as_json=as_json))
    record_report.show_records(Place(**flags), selection, out, as_json=as_json)


@click.command()
@click.argument("job")
@click.option(
    "--means",
    type=click.Choice(list(_MEANINGS)),
    help="What the reply means: the site has the job, refused its data, wants another try, or shows a further page.",
)
@click.option("--words", metavar="TEXT", help="The words of the reply that say so. Default: the surest rule.")
@click.option("--reference", metavar="TEXT", help="The site's reference for this filing, as the reply shows it.")
@options.config
@options.stack_or_state
@options.as_json
def learn(job: str, means: str | None, config: Path | None, as_json: bool, **flags: Any) -> None:
    """Teach a target's rules from the reply to one of its jobs.

    It shows what the site newly said, and asks what that means and which part is the reference. It then saves the rule
    in the settings, and settles this job and the target's other unknown jobs that got such a reply. Without --means and
    without a terminal, it only shows the reply. A running worker must be restarted, and a stack deployed again.

    \b
    Example:
      captcha-pipeline learn F-1001 --means filed --reference R-2041
    """
    from captcha_pipeline.config import settings_path
    from captcha_pipeline_cli.views import lessons
    from captcha_pipeline_client.backends.place import Place

    answers = lessons.Answers(_MEANINGS.get(means or ""), flags.pop("words"), flags.pop("reference"))
    lessons.learn(Place(**flags), settings_path(config), job, answers, as_json=as_json)
