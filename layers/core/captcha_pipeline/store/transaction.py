"""One transaction, whose statements travel together to save round trips while the admission lock is held."""

import random
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from psycopg import ClientCursor
from psycopg.rows import DictRow

from captcha_pipeline.config import Settings
from captcha_pipeline.model.listener import Change
from captcha_pipeline.rules.record import Moment, Record
from captcha_pipeline.store.database import BEGIN, Connection

Parameters = Sequence[Any] | Mapping[str, Any]
ADMISSION_LOCK = 0x63617074_00000001
_BEGIN = BEGIN.split(";")


class Deferred:
    """A statement that travels with the next round trip. Reading its rows makes that trip, if it is still to come."""

    def __init__(self, tx: "Transaction") -> None:
        self._tx = tx
        self.fetched: list[DictRow] | None = None

    @property
    def rows(self) -> list[DictRow]:
        if self.fetched is None:
            self._tx.flush()
        return self.fetched or []


class Transaction:
    clock: datetime  # what now() last returned

    def __init__(self, connection: Connection, settings: Settings, *, can_wake: bool, pulls: bool = False) -> None:
        self.settings = settings
        self.can_wake = can_wake
        self.pulls = pulls  # its host takes waiting jobs from Postgres, so they need no wakes
        self.records: dict[str, Record] = {}  # as stored, so that only the difference is written
        self.changes: list[Change] = []  # logged after the commit
        self.wakes: list[Deferred] = []  # sent after the commit
        self.may_have_work = False  # a host that pulls is told so after the commit
        self._connection = connection
        self._cursor = ClientCursor(connection)
        self._queued: list[tuple[str, Deferred | None]] = [(statement, None) for statement in _BEGIN]
        self._holds_admission = False

    @property
    def moment(self) -> Moment:
        """For the rules."""
        return Moment(self.clock, self.settings, random.random())

    def queue(self, statement: str, parameters: Parameters | None = None) -> None:
        """Adds a statement to the next round trip."""
        self._add(statement, parameters, None)

    def defer(self, statement: str, parameters: Parameters | None = None) -> Deferred:
        """Like `queue`, for a statement whose rows are wanted."""
        self._add(statement, parameters, deferred := Deferred(self))
        return deferred

    def fetch(self, statement: str, parameters: Parameters | None = None) -> list[DictRow]:
        return self.defer(statement, parameters).rows

    def now(self) -> datetime:
        """The database's clock, which all workers share, once the locks queued so far are held."""
        now: datetime = self.fetch("SELECT clock_timestamp() AS now")[0]["now"]
        self.clock = now
        return now

    def execute_privately(self, statement: str, parameters: Parameters) -> None:
        """Keeps the parameters out of the statement's text, which the server logs on an error."""
        self.flush()
        self._connection.execute(statement, parameters)

    def lock_admission(self) -> None:
        """Take it before any row lock."""
        if not self._holds_admission:
            self.queue(f"SELECT pg_advisory_xact_lock({ADMISSION_LOCK})")
            self._holds_admission = True

    def commit(self) -> None:
        self.queue("COMMIT")
        self.flush()

    def flush(self) -> None:
        queued, self._queued = self._queued, []
        if not queued:
            return
        self._cursor.execute("\n;".join(statement for statement, _ in queued))
        for _, deferred in queued:
            if deferred:
                deferred.fetched = self._cursor.fetchall()
            self._cursor.nextset()

    def _add(self, statement: str, parameters: Parameters | None, deferred: Deferred | None) -> None:
        self._queued.append((self._cursor.mogrify(statement, parameters) if parameters else statement, deferred))
