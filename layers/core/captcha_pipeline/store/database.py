"""Connections, and the retry of a transaction on a new one."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psycopg
from psycopg import errors
from psycopg.rows import dict_row

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.store.connection import Connection

T = TypeVar("T")

_WORTH_A_NEW_CONNECTION = (
    psycopg.OperationalError,
    errors.IdleInTransactionSessionTimeout,
    errors.ReadOnlySqlTransaction,  # the old primary, after a failover
)
# The driver reads times by what the session reports of these two, and PgBouncer keeps them apart for each client.
_TIME_FORMAT = "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'"


class DatabaseUnavailable(Exception):
    """Postgres did not answer in time. The last transaction may or may not have been committed."""


class Database:
    """Up to `max_connections`, opened when needed. It has no thread of its own, so Lambda can freeze it."""

    def __init__(
        self, conninfo: str | Secret, max_connections: int = 1, on_connect: Callable[[Connection], None] | None = None
    ) -> None:
        self._on_connect = on_connect
        self._conninfo = conninfo if isinstance(conninfo, Secret) else Secret(conninfo)
        self._permits = threading.Semaphore(max_connections)
        self._idle: list[Connection] = []

    def run(self, work: Callable[[Connection], T], deadline: Deadline) -> T:
        """Repeats `work` until the deadline, so it must recognise its own earlier commit.

        It is tried twice even past the deadline: a result is worth recording, and an idle connection may be dead.
        """
        pause = 0.0
        while True:
            try:
                return self._run_once(work)
            except _WORTH_A_NEW_CONNECTION as error:
                self.close()
                if error.pgconn and (error.pgconn.used_password or error.pgconn.needs_password):
                    self._refresh_password()
                if pause and not deadline.left:
                    raise DatabaseUnavailable(str(error).strip().partition("\n")[0]) from None
            time.sleep(min(pause * random.uniform(0.5, 1), deadline.left))
            pause = min(pause * 2 + 0.05, 2)

    def close(self) -> None:
        """Closes the idle connections."""
        while connection := self._take_idle():
            connection.close()

    def _refresh_password(self) -> None:
        """It may have been rotated. A failure to fetch it must not end the tries to record a result."""
        try:
            self._conninfo.refresh()
        except Exception as error:
            log_unexpected("database password not refreshed", error)

    def _run_once(self, work: Callable[[Connection], T]) -> T:
        with self._permits:
            connection = self._take_idle() or self._connect()
            try:
                return work(connection)
            finally:
                if not _is_idle(connection):
                    with suppress(psycopg.Error):
                        connection.rollback()
                if _is_idle(connection):
                    self._idle.append(connection)
                else:
                    connection.close()

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> Connection:
        connection = Connection.connect(
            self._conninfo.get(),
            autocommit=True,
            row_factory=dict_row,
            prepare_threshold=None,  # a plan cached while the tables were small would scan a backlog
            application_name="captcha-pipeline",
            client_encoding="utf8",
            connect_timeout=5,
            keepalives_idle=30,
            tcp_user_timeout=10_000,  # a NAT drops idle flows in silence
        )
        try:
            connection.execute(_TIME_FORMAT)
            if self._on_connect:
                self._on_connect(connection)
        except BaseException:
            connection.close()
            raise
        return connection


def _is_idle(connection: Connection) -> bool:
    return connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE
