"""The passwords of a stack's targets."""

from captcha_pipeline.operations.pauses import Resume
from captcha_pipeline.operations.status import Status
from captcha_pipeline.sites.sign_in_ledger import SIGN_IN_HOLD
from captcha_pipeline_client.backends.stack import Stack


def resume_if_held_for_sign_in(stack: Stack, target: str) -> bool:
    """A new password is no answer to a hold for any other cause."""
    gates = stack.perform(Status()).targets[target].gates
    if is_held := any(gate.detail.startswith(SIGN_IN_HOLD) for gate in gates):
        stack.perform(Resume(target=target))
    return is_held
