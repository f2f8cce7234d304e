"""set-key and set-password."""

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
    if sys.stdin.isatty():
        key = click.prompt("CaptchaAI key", hide_input=True, err=True).strip()
    else:
        key = sys.stdin.buffer.read(4096).decode("utf-8-sig", errors="replace").strip()
    secrets.store_key(stack, key)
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
    secrets.store_password(stack, target, _read_password(user))
    say(f"Stored the password of {user}.")
    _print_stops(stack.perform(LiftSignInHold(target=target)))
    say(f"To try it: captcha-pipeline doctor --stack {stack.name}")


def _print_stops(answer: "Lifted") -> None:
    from captcha_pipeline_cli.output.printing import say

    for stop in answer.lifted:
        say(f"Resumed {stop.target or 'the jobs that waited for a key'}.")
    for stop in answer.remaining:
        say(f"{stop.target or 'The pipeline'} is still stopped: {stop.detail.rstrip('.')}. {stop.remedy}")


def _read_password(user: str) -> str:
    if sys.stdin.isatty():  # asked twice, since a typing error would count against the account
        return str(click.prompt(f"Password of {user}", hide_input=True, confirmation_prompt=True, err=True)).strip()
    return sys.stdin.buffer.read(8192).decode("utf-8-sig", errors="surrogateescape").strip()
