"""pause and resume."""

from datetime import timedelta
from typing import Any

import click

from captcha_pipeline_cli.commands import options, time_types


@click.command()
@click.option("--target", metavar="NAME", help="Pause only this target.")
@click.option(
    "--for", "length", type=time_types.duration, metavar="TIME", help="End the pause after 30m, 2h or the like."
)
@options.config
@options.stack_or_state
def pause(target: str | None, length: timedelta | None, **where: Any) -> None:
    """Start no more jobs, and no scheduled runs of checks.

    Jobs wait at no cost in attempts. Checks read as paused: they send no notice and lose no uptime. A second pause can
    lengthen the first, but only resume shortens it.

    \b
    Example:
      captcha-pipeline pause --target contact --for 30m
    """
    from captcha_pipeline.operations.pauses import Pause
    from captcha_pipeline_cli.output.printing import moment, say
    from captcha_pipeline_cli.views.places import command_for
    from captcha_pipeline_client.backends.place import Place

    place = Place(**where)
    request = Pause(target=target, seconds=length.total_seconds()) if length else Pause(target=target)
    until = place.perform(request, place.settings_if_any() if target else None).until
    resume = command_for(place, "resume", *(["--target", target] if target else []))
    if target:
        say(f"Paused {target}. No more is posted to it; a post that is on its way goes on to its end.")
    else:
        say("Paused. Jobs whose solve is already bought go on to their end.")
    if until:
        say(f"The pause ends at {moment(until)}, or sooner with `{resume}`.")
    else:
        say(f"{'An earlier pause has no end. ' if length else ''}Lift it with `{resume}`.")


@click.command()
@click.option("--target", metavar="NAME", help="Lift only this target's pause, hold and breakers.")
@options.config
@options.stack_or_state
def resume(target: str | None, **where: Any) -> None:
    """Lift the pauses, the holds and the breakers.

    It also ends a maintenance window early. A site's or the provider's Retry-After stays.

    \b
    Example:
      captcha-pipeline resume --stack CaptchaPipeline
    """
    from captcha_pipeline.operations.pauses import Resume
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_cli.views.places import command_for
    from captcha_pipeline_client.backends.place import Place

    place = Place(**where)
    answer = place.perform(Resume(target=target), place.settings_if_any() if target else None)
    if answer.lifted:
        say(f"Resumed. Lifted: {', '.join(answer.lifted)}.")
    else:
        say(f"{target} was not held." if target else "Nothing was paused.")
    if answer.paused:
        say(f"The whole pipeline is still paused, until `{command_for(place, 'resume')}`.")
