"""pause and resume."""

from typing import Any

import click

from captcha_pipeline_cli.commands import options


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
    from captcha_pipeline.operations.pauses import Pause
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_cli.views.places import command_for
    from captcha_pipeline_client.backends.place import Place

    place = Place(**where)
    place.perform(Pause(target=target), place.settings_if_any() if target else None)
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
