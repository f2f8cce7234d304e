"""Postgres. Each module holds the steps for one concern; a step is a function of one Transaction."""

from captcha_pipeline.store.database import Database, DatabaseUnavailable
from captcha_pipeline.store.migrate import NewerSchema
from captcha_pipeline.store.store import SendWakes, Store

__all__ = ["Database", "DatabaseUnavailable", "NewerSchema", "SendWakes", "Store"]
