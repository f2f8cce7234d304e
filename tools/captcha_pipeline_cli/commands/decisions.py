"""resolve and cancel."""

from typing import Any, BinaryIO

import click

from captcha_pipeline_cli.commands import options


@click.command()
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@click.option(
    "--from", "file", type=click.File("rb"), metavar="FILE", help="Job ids, one per line; - is standard input."
)
@click.option("--posted", is_flag=True, help="The target has it: count the job as succeeded.")
@click.option("--receipt", metavar="TEXT", help="With --posted: the target's reference for it.")
@click.option("--retry", is_flag=True, help="The target surely lacks it: post it again, as it is.")
@click.option("--not-posted", is_flag=True, help="The target surely lacks it: fail the job, so it can be corrected.")
@options.stack_or_state
def resolve(
    jobs: tuple[str, ...],
    file: BinaryIO | None,
    posted: bool,
    receipt: str | None,
    retry: bool,
    not_posted: bool,
    **where: Any,
) -> None:
    """Settle unknown jobs, once you have looked at the target.

    Of several jobs, one that cannot be resolved does not stop the others; the exit code is then 1.

    \b
    Example:
      captcha-pipeline resolve order-1042 --posted --receipt F-2207
    """
    from captcha_pipeline.store.decisions import Decision
    from captcha_pipeline_cli.views import decisions
    from captcha_pipeline_client.backends.place import Place

    if posted + retry + not_posted != 1:
        raise click.UsageError("Give one of --posted, --retry and --not-posted.")
    if receipt is not None and not posted:
        raise click.UsageError("--receipt goes with --posted.")
    if not (jobs or file):
        raise click.UsageError("Give the jobs' ids, or --from FILE.")
    job_ids = [*jobs, *(decisions.read_ids(file) if file else ())]
    decision: Decision = "posted" if posted else "retry" if retry else "not_posted"
    if not decisions.resolve(Place(**where), job_ids, decision, receipt):
        raise SystemExit(1)


@click.command()
@click.argument("job", required=False)
@click.option("--target", metavar="NAME", help="Cancel all of this target's waiting and solving jobs.")
@options.stack_or_state
def cancel(job: str | None, target: str | None, **where: Any) -> None:
    """Cancel a job, or a target's jobs, before their posts.

    A cancelled job's id never runs again. A message that no worker has received yet is out of reach: pause, let the
    queue empty, and then cancel.

    \b
    Example:
      captcha-pipeline cancel --target contact
    """
    from captcha_pipeline.base.plurals import counted
    from captcha_pipeline.operations.job_decisions import Cancel
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_client.backends.place import Place

    if (job is None) == (target is None):
        raise click.UsageError("Give either a job's id or --target.")
    place = Place(**where)
    cancelled = place.perform(Cancel(job_id=job, target=target)).cancelled
    say(f"Cancelled {counted(cancelled, 'job')}.")
    if target and not cancelled:
        say(f"No job of a target named {target} was waiting or solving.")
    if target and place.stack:
        say("Messages still in the queue are not cancelled. `captcha-pipeline status` counts them.")
