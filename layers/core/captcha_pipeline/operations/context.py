"""What an operation, a sweep or an attempt needs of a pipeline."""

from typing import Protocol

from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import Settings
from captcha_pipeline.sites.robots import Robots
from captcha_pipeline.sites.visits import Visits
from captcha_pipeline.store import Store


class Context(Protocol):
    settings: Settings
    store: Store
    key: Secret
    visits: Visits
    robots: Robots
