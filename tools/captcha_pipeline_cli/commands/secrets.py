"""set-key and set-password."""

import re
import sys
from typing import Any

import click

from captcha_pipeline_cli.commands import options

_MAX_LENGTH = 1000


@click.command()
@options.stack_only
def set_key(**where: Any) -> None:
    """Store the CaptchaAI key in a stack's secret, and resume.

    The key is read from a hidden prompt or from standard input, so that it stays out of the shell's history.

    \b
    Example:
      captcha-pipeline set-key --stack CaptchaPipeline
    """
    from captcha_pipeline.base.errors import UserError
    from captcha_pipeline.operations.pauses import Resume
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_client.backends.place import Place

    stack = Place(**where).deployed(instead="export CAPTCHAAI_API_KEY")
    if sys.stdin.isatty():
        key = click.prompt("CaptchaAI key", hide_input=True, err=True).strip()
    else:
        key = sys.stdin.buffer.read(4096).decode("utf-8-sig", errors="replace").strip()
    if not re.fullmatch(r"[\w.-]{1,500}", key, re.ASCII):
        raise UserError("That is not a key, and nothing was stored. Give the key alone, without quotes or a name.")
    stack.store_key(key)
    say("Stored the key.")
    stack.perform(Resume())
    say(f"Resumed. To try the key: captcha-pipeline doctor --stack {stack.name}")


@click.command()
@click.argument("target")
@options.stack_only
def set_password(target: str, **where: Any) -> None:
    """Store the password of a target's account in a stack's secret.

    It is read from a hidden prompt or from standard input, so that it stays out of the shell's history. If the
    target is held for its sign-in, it is resumed.

    \b
    Example:
      captcha-pipeline set-password portal --stack CaptchaPipeline
    """
    from captcha_pipeline_cli.output.printing import say
    from captcha_pipeline_client.backends import passwords
    from captcha_pipeline_client.backends.place import Place

    stack = Place(**where).deployed(instead="export the variable that the target's sign_in.password_env names")
    user = passwords.account_name(stack, target)
    passwords.store_password(stack, target, _read_password(user))
    say(f"Stored the password of {user}.")
    if passwords.resume_if_held_for_sign_in(stack, target):
        say(f"Resumed {target}.")
    say(f"To try it: captcha-pipeline doctor --stack {stack.name}")


def _read_password(user: str) -> str:
    from captcha_pipeline.base.errors import UserError

    password: str
    if sys.stdin.isatty():  # asked twice, since a typing error would count against the account
        password = click.prompt(f"Password of {user}", hide_input=True, confirmation_prompt=True, err=True).strip()
    else:
        password = sys.stdin.buffer.read(8 * _MAX_LENGTH).decode("utf-8-sig", errors="surrogateescape").strip()
    if not (0 < len(password) <= _MAX_LENGTH and password.isprintable()):
        raise UserError(f"Nothing was stored. Give the password alone: one line of up to {_MAX_LENGTH} characters.")
    return password
