"""Performs operations in this process, on a state folder's Postgres or on a database of the user's own."""

import os
from functools import cached_property

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.operations.kept_values import erase_expired_values
from captcha_pipeline.operations.operation import A, Operation
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database
from captcha_pipeline.store.migrate import require_current_schema
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_hosts.local.resources import upgrade

PATIENCE = 10  # with Postgres, in seconds


class Local(Backend):
    """It wakes no job: it has no queue, and the sweeper of a `run` or `worker` does so within a second.

    An operation that only reads brings the tables up to date only if it `may_upgrade`. Otherwise someone who just
    looks at a shared database would lock out the workers of an earlier release.
    """

    def __init__(self, database: Database, settings: Settings, *, may_upgrade: bool = False) -> None:
        self._database, self._may_upgrade = database, may_upgrade
        self._pipeline = Pipeline(settings, database, os.environ.get("CAPTCHAAI_API_KEY", "").strip(), send_wakes=None)

    def perform(self, operation: Operation[A]) -> A:
        pipeline = self._for_reading if operation.only_reads() and not self._may_upgrade else self.pipeline
        return operation.perform(pipeline, Deadline.after(PATIENCE))

    @cached_property
    def pipeline(self) -> Pipeline:
        upgrade(self._database)
        if self._may_upgrade:
            erase_expired_values(self._pipeline, Deadline.after(PATIENCE))
        return self._pipeline

    @cached_property
    def _for_reading(self) -> Pipeline:
        require_current_schema(self._database, patience=3)
        return self._pipeline
