"""Reads a target's password from the stack's secret."""

import os

from botocore.exceptions import BotoCoreError, ClientError

from captcha_pipeline.config.aws import password_secret_name
from captcha_pipeline.model.failures import Transient
from captcha_pipeline.model.states import Reason
from captcha_pipeline_functions.secrets import read_secret


def fetch_password(target_name: str) -> str:
    """The password, or "" while none is set. It is not kept, so that an old one is never sent after `set-password`."""
    name = password_secret_name(os.environ["PASSWORD_SECRET_PREFIX"], target_name)
    try:
        return read_secret(name)
    except (BotoCoreError, ClientError) as error:
        detail = f"the password's secret {name} could not be read: {type(error).__name__}"
        raise Transient(Reason.INTERNAL_ERROR, detail, outage=True) from None
