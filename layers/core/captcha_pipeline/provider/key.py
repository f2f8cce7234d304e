"""Reading the API key, which may be missing or out of reach."""

from captcha_pipeline.base.secret import Secret
from captcha_pipeline.model.failures import Wait
from captcha_pipeline.model.states import Reason


def read_key(secret: Secret, *, anew: bool = False) -> str:
    """Raises Wait: neither trouble is a job's fault."""
    try:
        key = secret.refresh() if anew else secret.get()
    except Exception as error:  # its text could quote the secret
        raise Wait(
            Reason.KEY_UNREADABLE,
            f"the API key's secret could not be read ({type(error).__name__}). Check its value, and the permission "
            "to read it. Jobs go on by themselves once it can be read.",
        ) from None
    if not key:
        raise Wait(Reason.NO_KEY, "no API key is set. Store one with `captcha-pipeline set-key`.")
    return key
