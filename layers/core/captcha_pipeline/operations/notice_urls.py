"""Where notices and heartbeats go: to the address in the settings, or to the one in a stack's secret."""

from captcha_pipeline.config import IN_A_SECRET, Settings, parse_url_of_a_stack
from captcha_pipeline.operations.apprise_delivery import problem_with
from captcha_pipeline.operations.context import ReadSecretUrl


class NoUrl(Exception):
    """Its text goes on from the key's name, and never holds the address."""


def url_of(settings: Settings, key: str, read_secret: ReadSecretUrl | None = None) -> str:
    """Of a key that is set. A secret is read each time, so that a new address needs no deploy."""
    url: str = getattr(settings, key)
    if url != IN_A_SECRET:
        if problem := problem_with(url) if key == "notify_url" else None:
            raise NoUrl(problem)
        return url
    if read_secret is None:
        raise NoUrl(f"stands for a stack's secret. Here, export CAPTCHA_PIPELINE_{key.upper()}")
    if not (stored := read_secret(key)):
        raise NoUrl(f"is not stored in the stack yet. Store it with `captcha-pipeline set-url {key}`")
    try:
        return parse_url_of_a_stack(key, stored)
    except ValueError:
        raise NoUrl(f"is not usable as it is stored. Store it again with `captcha-pipeline set-url {key}`") from None
