"""What an operation needs of a pipeline."""

from typing import Protocol

from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import Settings
from captcha_pipeline.store import Store


class Context(Protocol):
    settings: Settings
    store: Store
    key: Secret
