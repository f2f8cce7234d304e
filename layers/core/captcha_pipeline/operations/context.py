"""What an operation, a sweep or an attempt needs of a pipeline."""

from collections.abc import Callable
from typing import Protocol

from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import Settings
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline.store import Store

ReadSecretUrl = Callable[[str], str]  # by the key's name. It gives "" while none is stored, and can raise NoUrl


class Context(Protocol):
    settings: Settings
    store: Store
    key: Secret
    visits: Visits
    robots: Robots
    secret_urls: ReadSecretUrl | None
