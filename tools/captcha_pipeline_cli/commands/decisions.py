"""resolve, retry and cancel."""

from typing import Any, BinaryIO

import click

from captcha_pipeline_cli.commands import options

_jobs = click.argument("jobs", nargs=-1, metavar="[JOB]...")
_from_file = click.option(
    "--from", "file", type=click.File("rb"), metavar="FILE", help="Job ids, one per line; - is standard input."
)
_note = click.option("--note", metavar="TEXT", help="Why. It is kept with your user name, and `record` shows both.")


@click.command()
@_jobs
@_from_file
@click.option("--posted", is_flag=True, help="The target has it: count the job as succeeded.")
@click.option("--retry", is_flag=True, help="The target surely lacks it: post it again, as it is.")
@click.option("--not-posted", is_flag=True, help="The target surely lacks it: fail the job, so it can be corrected.")
@click.option("--receipt", metavar="TEXT", help="The target's reference: with --posted, or alone for a filed job.")
@_note
@click.option("--seen", metavar="TIME", help="Refuse unless this is still the job's changed_at, from `show --json`.")
@click.option("--yes", is_flag=True, help="At a terminal, do not ask first.")
@options.stack_or_state
def resolve(
    jobs: tuple[str, ...],
    file: BinaryIO | None,
    posted: bool,
    retry: bool,
    not_posted: bool,
    receipt: str | None,
    note: str | None,
    seen: str | None,
    yes: bool,
    **where: Any,
) -> None:
    """Settle unknown jobs, once you have looked at the target.

    At a terminal it first shows what the site answered, and asks. The decision applies to that post only: a job that
    has changed meanwhile is refused. Of several jobs, one that is refused does not stop the others, and the exit
    status is then 1.

    A decision can be corrected. --not-posted also takes a job that a person or a lookup counted as succeeded, and
    --posted takes back --not-posted, or a --retry that has not yet posted. --retry on a job that is already_there
    files it once more.

    \b
    Example:
      captcha-pipeline resolve order-1042 --posted --receipt F-2207 --note "It is in their list of 3 May"
    """
    if posted + retry + not_posted != 1 and (receipt is None or posted or retry or not_posted):
        raise click.UsageError("Give one of --posted, --retry and --not-posted.")
    if receipt is not None and (retry or not_posted):
        raise click.UsageError("--receipt goes with --posted.")
    from captcha_pipeline.operations.job_decisions import Resolve
    from captcha_pipeline_cli.views import decisions
    from captcha_pipeline_client.backends.place import Place

    decision = "posted" if posted else "retry" if retry else "not_posted" if not_posted else "receipt"
    job_ids = _job_ids(jobs, file)
    if seen is not None and len(job_ids) > 1:
        raise click.UsageError("--seen is for one job.")
    given = {"decision": decision, "receipt": receipt, "note": note, "seen": {} if seen is None else {job_ids[0]: seen}}
    if not decisions.resolve(Place(**where), job_ids, Resolve.model_validate({"job_ids": [], **given}), asks=not yes):
        raise SystemExit(1)


@click.command()
@_jobs
@_from_file
@_note
@options.stack_or_state
def retry(jobs: tuple[str, ...], file: BinaryIO | None, note: str | None, **where: Any) -> None:
    """Run failed jobs again as they are, with fresh attempts.

    A failed job's values stay in the database for 90 days, so this works after its message has left the DLQ. A later
    redrive of that message does not file it twice. Of several jobs, one that is refused does not stop the others,
    and the exit status is then 1.

    \b
    Example:
      captcha-pipeline retry order-1042 order-1043
    """
    from captcha_pipeline_cli.views import decisions
    from captcha_pipeline_client.backends.place import Place

    if not decisions.retry(Place(**where), _job_ids(jobs, file), note):
        raise SystemExit(1)


@click.command()
@_jobs
@_from_file
@click.option("--target", metavar="NAME", help="Cancel all of this target's waiting and solving jobs.")
@_note
@options.stack_or_state
def cancel(jobs: tuple[str, ...], file: BinaryIO | None, target: str | None, note: str | None, **where: Any) -> None:
    """Cancel jobs before their posts, or failed jobs for good.

    A cancelled job's id never runs again. A message that no worker has received yet is out of reach: pause, let the
    queue empty, and then cancel. Of several jobs, one that is refused does not stop the others, and the exit status
    is then 1.

    \b
    Example:
      captcha-pipeline cancel --target contact
    """
    if bool(jobs or file) == (target is not None):
        raise click.UsageError("Give either the jobs' ids or --target.")
    from captcha_pipeline_cli.views import decisions
    from captcha_pipeline_client.backends.place import Place

    if target is not None:
        decisions.cancel_target(Place(**where), target, note)
    elif not decisions.cancel(Place(**where), _job_ids(jobs, file), note):
        raise SystemExit(1)


def _job_ids(jobs: tuple[str, ...], file: BinaryIO | None) -> list[str]:
    if not (jobs or file):
        raise click.UsageError("Give the jobs' ids, or --from FILE.")
    from captcha_pipeline_cli.commands.job_ids import checked_ids

    return checked_ids(jobs, file)
