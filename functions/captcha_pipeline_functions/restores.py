"""Keeps the id of the latest event outside the database, so that the stack notices one that has gone back in time."""

from functools import cached_property
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.listener import log, log_unexpected
from captcha_pipeline.store import Database, DatabaseUnavailable, restores
from captcha_pipeline.store.connection import Connection

_PATIENCE = Config(connect_timeout=2, read_timeout=2, retries={"mode": "standard", "total_max_attempts": 3})


class RestoreGuard:
    """`parameter` names the id's place in Parameter Store. Without one, the guard does nothing."""

    def __init__(self, parameter: str | None) -> None:
        self._parameter = parameter
        self._seen: int | None = None

    def check(self, connection: Connection) -> None:
        """For each new connection, since a restored database is never reached through an old one.

        The sweeper has usually just checked it. A cold start then needs no client for Parameter Store, and no call.
        """
        if not self._parameter:
            return
        if (seen := restores.recently_checked_against(connection, self._parameter)) is None:
            self._compare(connection)
        else:
            self._seen = max(seen, self._seen or 0)

    def advance(self, database: Database, deadline: Deadline) -> None:
        """For each sweep. It also notices tables that were replaced under an open connection."""
        if not self._parameter:
            return
        database.run(self._compare, deadline)
        if (latest := database.run(restores.latest_event_id, deadline)) > (self._seen or 0):
            try:
                self._ssm.put_parameter(Name=self._parameter, Value=str(latest), Overwrite=True)
            except (BotoCoreError, ClientError) as error:
                log_unexpected("latest event not noted", error)

    def _compare(self, connection: Connection) -> None:
        assert self._parameter
        try:
            self._seen = int(self._ssm.get_parameter(Name=self._parameter)["Parameter"]["Value"])
            is_fresh = True
        except (BotoCoreError, ClientError, ValueError) as error:
            if self._seen is None:  # otherwise the last value serves, since a post's result may wait to be recorded
                raise DatabaseUnavailable(f"the parameter {self._parameter} cannot be read: {error}") from None
            is_fresh = False
        if restores.pause_if_behind(connection, self._seen):
            log.error("database is behind", extra={"detail": restores.BEHIND})
        if is_fresh:
            restores.note_check(connection, self._parameter, self._seen)

    @cached_property
    def _ssm(self) -> Any:
        return boto3.client("ssm", config=_PATIENCE)
