"""A stack's secrets: the provider's key, the passwords of its targets, and the addresses for notices."""

import re

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import IN_A_SECRET, parse_url_of_a_stack
from captcha_pipeline.config.aws import password_secret_name, url_secret_output
from captcha_pipeline.operations.key_trial import TryKey
from captcha_pipeline_client.backends.aws_errors import USUAL, explained
from captcha_pipeline_client.backends.stack import Stack

MAX_PASSWORD_LENGTH = 1000


def store_key(stack: Stack, key: str) -> None:
    """Only a key that the provider accepts replaces the one that is there."""
    if not re.fullmatch(r"[\w.-]{1,500}", key, re.ASCII):
        raise UserError("That is not a key, and nothing was stored. Give the key alone, without quotes or a name.")
    stack.perform(TryKey(key=key))
    _store(stack, stack.required("ApiKeySecret"), key)


def account_name(stack: Stack, target: str) -> str:
    """Raises UserError unless the stack signs in to that target."""
    users = {name: known.sign_in.user for name, known in stack.settings().targets.items() if known.sign_in}
    if target not in users:
        fix = f"Name one of: {', '.join(users)}." if users else "Add its sign_in table, and deploy again."
        raise UserError(f"{stack.name} has no target {printable(target)} with a sign-in. {fix}")
    return users[target]


def store_password(stack: Stack, target: str, password: str) -> None:
    if not (0 < len(password) <= MAX_PASSWORD_LENGTH and password.isprintable()):
        limit = f"one line of up to {MAX_PASSWORD_LENGTH} characters"
        raise UserError(f"Nothing was stored. Give the password alone: {limit}.")
    _store(stack, password_secret_name(stack.required("PasswordSecretPrefix"), target), password)


def url_secret(stack: Stack, key: str) -> str:
    if not (secret := stack.output(url_secret_output(key))):
        raise UserError(f'{stack.name} has no {key}. Add {key} = "{IN_A_SECRET}" to its settings, and deploy again.')
    return secret


def store_url(stack: Stack, key: str, url: str) -> None:
    try:
        url = parse_url_of_a_stack(key, url)
    except ValueError as error:
        raise UserError(f"Nothing was stored. {key}: {error}.") from None
    _store(stack, url_secret(stack, key), url)


@explained()
def _store(stack: Stack, secret: str, value: str) -> None:
    stack.session.client("secretsmanager", config=USUAL).put_secret_value(SecretId=secret, SecretString=value)
