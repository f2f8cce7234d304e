"""set-password."""

import sys
from typing import Any

import click

from captcha_pipeline_cli.commands import options
from captcha_pipeline_cli.errors import UserError

_MAX_LENGTH = 1000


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
    from captcha_pipeline_cli.admin import passwords
    from captcha_pipeline_cli.admin.backend import Place
    from captcha_pipeline_cli.output.printing import say

    stack = Place(**where).deployed(instead="export the variable that the target's sign_in.password_env names")
    user = passwords.account_name(stack, target)
    passwords.store_password(stack, target, _read_password(user))
    say(f"Stored the password of {user}.")
    if passwords.resume_if_held_for_sign_in(stack, target):
        say(f"Resumed {target}.")
    say(f"To try it: captcha-pipeline doctor --stack {stack.name}")


def _read_password(user: str) -> str:
    password: str
    if sys.stdin.isatty():  # asked twice, since a typing error would count against the account
        password = click.prompt(f"Password of {user}", hide_input=True, confirmation_prompt=True, err=True).strip()
    else:
        password = sys.stdin.buffer.read(8 * _MAX_LENGTH).decode("utf-8-sig", errors="surrogateescape").strip()
    if not (0 < len(password) <= _MAX_LENGTH and password.isprintable()):
        raise UserError(f"Nothing was stored. Give the password alone: one line of up to {_MAX_LENGTH} characters.")
    return password
