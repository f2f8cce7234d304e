"""Trouble that may pass."""

from captcha_pipeline.base.errors import UserError


class Unreachable(UserError):
    """AWS did not answer, or was too busy to, or the stack is in the middle of a deploy."""
