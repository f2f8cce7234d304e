"""resolve, cancel, pause and resume."""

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
    from captcha_pipeline_cli.admin import resolving
    from captcha_pipeline_cli.admin.backend import Place

    if posted + retry + not_posted != 1:
        raise click.UsageError("Give one of --posted, --retry and --not-posted.")
    if receipt is not None and not posted:
        raise click.UsageError("--receipt goes with --posted.")
    if not (jobs or file):
        raise click.UsageError("Give the jobs' ids, or --from FILE.")
    job_ids = [*jobs, *(resolving.read_ids(file) if file else ())]
    decision = "posted" if posted else "retry" if retry else "not_posted"
    if not resolving.resolve(Place(**where), job_ids, decision, receipt):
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
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.output.printing import counted, say

    if (job is None) == (target is None):
        raise click.UsageError("Give either a job's id or --target.")
    place = Place(**where)
    cancelled = place.ask("cancel", job_id=job, target=target)["cancelled"]
    say(f"Cancelled {counted(cancelled, 'job')}.")
    if target and not cancelled:
        say(f"No job of a target named {target} was waiting or solving.")
    if target and place.stack:
        say("Messages still in the queue are not cancelled. `captcha-pipeline status` counts them.")


@click.command()
@click.option("--target", metavar="NAME", help="Hold only this target.")
@options.config
@options.stack_or_state
def pause(target: str | None, **where: Any) -> None:
    """Start no more jobs. They wait, at no cost in attempts.

    \b
    Example:
      captcha-pipeline pause --target contact --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.admin.places import ask_about_target, command_for
    from captcha_pipeline_cli.output.printing import say

    place = Place(**where)
    ask_about_target(place, "pause", target)
    say(f"Paused{f' {target}' if target else ''}. Jobs whose solve is already bought go on to their end.")
    if target:
        by_run = "" if place.stack else ", or by starting `run` again"
        say(f"Lift it with `{command_for(place, 'resume', '--target', target)}`{by_run}.")


@click.command()
@click.option("--target", metavar="NAME", help="Lift only this target's hold and breakers.")
@options.config
@options.stack_or_state
def resume(target: str | None, **where: Any) -> None:
    """Lift the pause, the holds and the breakers.

    \b
    Example:
      captcha-pipeline resume --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.admin.places import ask_about_target, command_for
    from captcha_pipeline_cli.output.printing import say

    place = Place(**where)
    answer = ask_about_target(place, "resume", target)
    if answer["lifted"]:
        say(f"Resumed. Lifted: {', '.join(answer['lifted'])}.")
    else:
        say(f"{target} was not held." if target else "Nothing was paused.")
    if answer["paused"]:
        say(f"The whole pipeline is still paused, until `{command_for(place, 'resume')}`.")
