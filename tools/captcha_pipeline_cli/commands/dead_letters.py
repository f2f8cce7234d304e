"""redrive."""

from typing import Any

import click

from captcha_pipeline_cli.commands import options


@click.command()
@options.stack_only
def redrive(**where: Any) -> None:
    """Move a stack's dead letters back to its queue.

    Failed jobs get fresh attempts, and no post is repeated. SQS moves the messages in the background.

    \b
    Example:
      captcha-pipeline redrive --stack CaptchaPipeline
    """
    from captcha_pipeline.base.plurals import counted
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_client.backends.place import Place

    stack = Place(**where).deployed(instead="`captcha-pipeline run JOBS --retry-failed` gives failed jobs new attempts")
    if not (count := stack.queue_depths()["dead_letters"]):
        say("The dead-letter queue is empty.")
    elif stack.start_redrive():
        say(f"SQS is moving about {counted(count, 'message')} back. `captcha-pipeline status` shows what is left.")
    else:
        say(f"A redrive is running already, with about {counted(count, 'message')} left.")
