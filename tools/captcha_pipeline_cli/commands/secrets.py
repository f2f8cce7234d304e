"""set-key, set-password and set-url."""

import sys
from typing import TYPE_CHECKING, Any

import click

from captcha_pipeline_cli.commands import options

if TYPE_CHECKING:
    from captcha_pipeline.operations.remedies import Lifted


@click.command()
@options.stack_only
def set_key(**where: Any) -> None:
    """Store the CaptchaAI key in a stack's secret.

    The key is read from a hidden prompt or from standard input, so that it stays out of the shell's history. The
    stack first tries it with one free call, and keeps its old key if the provider refuses. Jobs that were waiting
    for a key then start. An operator's pause and a target's hold stay.

    \b
    Example:
      captcha-pipeline set-key --stack CaptchaPipeline
    """
    from captcha_pipeline.operations.remedies import LiftKeyPause
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_client.backends import secrets
    from captcha_pipeline_client.backends.place import Place

    stack = Place(**where).deployed(instead="export CAPTCHAAI_API_KEY")
    secrets.store_key(stack, _read_hidden("CaptchaAI key"))
    say("The provider accepts the key, and it is stored.")
    _print_stops(stack.perform(LiftKeyPause()))


@click.command()
@click.argument("target")
@options.stack_only
def set_password(target: str, **where: Any) -> None:
    """Store the password of a target's account in a stack's secret.

    It is read from a hidden prompt or from standard input, so that it stays out of the shell's history. If the
    target is held for its sign-in, it is resumed. Any other hold or pause stays.

    \b
    Example:
      captcha-pipeline set-password portal --stack CaptchaPipeline
    """
    from captcha_pipeline.operations.remedies import LiftSignInHold
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_client.backends import secrets
    from captcha_pipeline_client.backends.place import Place

    stack = Place(**where).deployed(instead="export the variable that the target's sign_in.password_env names")
    user = secrets.account_name(stack, target)
    # Asked twice, since a typing error would count against the account.
    secrets.store_password(stack, target, _read_hidden(f"Password of {user}", twice=True))
    say(f"Stored the password of {user}.")
    _print_stops(stack.perform(LiftSignInHold(target=target)))
    say(f"To try it: captcha-pipeline doctor --stack {stack.name}")


@click.command()
@click.argument("key", type=click.Choice(["notify_url", "heartbeat_url"]), metavar="KEY")
@options.stack_only
def set_url(key: str, **where: Any) -> None:
    """Store notify_url or heartbeat_url in a stack's secret.

    The address is read from a hidden prompt or from standard input, so that it stays out of the shell's history.
    Notices that were waiting for it are then sent.

    \b
    Example:
      captcha-pipeline set-url notify_url --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_client.backends import secrets
    from captcha_pipeline_client.backends.place import Place

    stack = Place(**where).deployed(instead=f"export CAPTCHA_PIPELINE_{key.upper()}")
    secrets.url_secret(stack, key)  # before the person has typed it in
    secrets.store_url(stack, key, _read_hidden(key))
    say(f"Stored {key}.")
    say(f"To try it: captcha-pipeline doctor{' --notify' * (key == 'notify_url')} --stack {stack.name}")


def _print_stops(answer: "Lifted") -> None:
    from captcha_pipeline_cli.output.printing import say

    for stop in answer.lifted:
        say(f"Resumed {stop.target or 'the jobs that waited for a key'}.")
    for stop in answer.remaining:
        say(f"{stop.target or 'The pipeline'} is still stopped: {stop.detail.rstrip('.')}. {stop.remedy}")


def _read_hidden(question: str, *, twice: bool = False) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(question, hide_input=True, confirmation_prompt=twice, err=True)).strip()
    return sys.stdin.buffer.read(8192).decode("utf-8-sig", errors="surrogateescape").strip()
