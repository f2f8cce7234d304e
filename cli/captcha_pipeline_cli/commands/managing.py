"""resolve, cancel, pause and resume."""

from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@click.argument("job")
@click.option("--posted", is_flag=True, help="The target has it: count the job as succeeded.")
@click.option("--retry", is_flag=True, help="The target surely lacks it: post it again.")
@options.stack_or_state
def resolve(job: str, posted: bool, retry: bool, **where: Any) -> None:
    """Settle an unknown job, once you have looked at the target.

    \b
    Example:
      captcha-pipeline resolve order-1042 --posted
    """
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.output.printing import say

    if posted == retry:
        raise click.UsageError("Give either --posted or --retry.")
    place = Place(**where)
    place.ask("resolve", job_id=job, decision="posted" if posted else "retry")
    if posted:
        say(f"{job} now counts as succeeded.")
    else:
        say(f"{job} will be posted again{'' if place.stack else ', by a running or the next `run` or `worker`'}.")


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
@options.stack_or_state
def pause(**where: Any) -> None:
    """Start no more jobs. They wait, at no cost in attempts.

    \b
    Example:
      captcha-pipeline pause --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.admin.backend import Place

    Place(**where).ask("pause")
    click.echo("Paused. Jobs whose solve is already bought go on to their end.")


@click.command()
@options.stack_or_state
def resume(**where: Any) -> None:
    """Lift a pause and the breakers.

    \b
    Example:
      captcha-pipeline resume --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.output.printing import say

    lifted = Place(**where).ask("resume")["lifted"]
    say(f"Resumed. Lifted: {', '.join(lifted)}." if lifted else "Nothing was paused.")
