"""The passwords of a stack's targets."""

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config.aws import password_secret_name
from captcha_pipeline.operations.pauses import Resume
from captcha_pipeline.operations.status import Status
from captcha_pipeline.sites.sign_in_ledger import SIGN_IN_HOLD
from captcha_pipeline_client.backends.aws_errors import USUAL, explained
from captcha_pipeline_client.backends.stack import Stack


def account_name(stack: Stack, target: str) -> str:
    """Raises UserError unless the stack signs in to that target."""
    users = {name: known.sign_in.user for name, known in stack.settings().targets.items() if known.sign_in}
    if target not in users:
        fix = f"Name one of: {', '.join(users)}." if users else "Add its sign_in table, and deploy again."
        raise UserError(f"{stack.name} has no target {printable(target)} with a sign-in. {fix}")
    return users[target]


@explained()
def store_password(stack: Stack, target: str, password: str) -> None:
    if not (prefix := stack.output("PasswordSecretPrefix")):
        raise UserError(f"{stack.name} has no secret for passwords. Check that its deploy has finished.")
    secrets = stack.session.client("secretsmanager", config=USUAL)
    secrets.put_secret_value(SecretId=password_secret_name(prefix, target), SecretString=password)


def resume_if_held_for_sign_in(stack: Stack, target: str) -> bool:
    """A new password is no answer to a hold for any other cause."""
    gates = stack.perform(Status()).targets[target].gates
    if is_held := any(gate.detail.startswith(SIGN_IN_HOLD) for gate in gates):
        stack.perform(Resume(target=target))
    return is_held
