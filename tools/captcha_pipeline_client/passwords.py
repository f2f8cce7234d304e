"""The passwords that this process takes from its environment."""

import os

from captcha_pipeline.config import Settings


def missing_variable(settings: Settings, target: str) -> str | None:
    """The variable that should hold the target's password, if it does not."""
    account = settings.targets[target].sign_in
    variable = account.password_env if account else None
    return variable if variable and not os.environ.get(variable, "").strip() else None
