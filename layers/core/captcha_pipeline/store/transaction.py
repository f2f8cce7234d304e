"""One transaction, whose statements travel together to save round trips while the admission lock is held."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from psycopg import ClientCursor
from psycopg.rows import DictRow

from captcha_pipeline.config import Settings
from captcha_pipeline.model.listener import Change
from captcha_pipeline.store.database import Connection

Parameters = Sequence[Any] | Mapping[str, Any]
_ADMISSION_LOCK = 0x63617074_00000001


class Deferred:
    """The rows of a statement that travels with the next round trip. Reading them makes that trip, if it is due."""

    def __init__(self, tx: "Transaction", rows: list[DictRow]) -> None:
        self._tx, self._rows = tx, rows

    @property
    def rows(self) -> list[DictRow]:
        self._tx.flush()
        return self._rows


class Transaction:
    clock: datetime  # what now() last returned

    def __init__(self, connection: Connection, settings: Settings, *, can_wake: bool) -> None:
        self.settings = settings
        self.can_wake = can_wake
        self.changes: list[Change] = []  # logged after the commit
        self.wakes: list[list[DictRow]] = []  # sent after the commit
        self._connection = connection
        self._cursor = ClientCursor(connection)
        self._queued: list[tuple[str, list[DictRow]]] = [("BEGIN", [])]

    def queue(self, statement: str, parameters: Parameters | None = None) -> list[DictRow]:
        """Adds a statement to the next round trip, which fills the list that is returned."""
        rows: list[DictRow] = []
        self._queued.append((self._cursor.mogrify(statement, parameters) if parameters else statement, rows))
        return rows

    def defer(self, statement: str, parameters: Parameters | None = None) -> Deferred:
        """Like `queue`, for a statement whose rows are wanted."""
        return Deferred(self, self.queue(statement, parameters))

    def fetch(self, statement: str, parameters: Parameters | None = None) -> list[DictRow]:
        rows = self.queue(statement, parameters)
        self.flush()
        return rows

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
        self.queue(f"SELECT pg_advisory_xact_lock({_ADMISSION_LOCK})")

    def commit(self) -> None:
        self.queue("COMMIT")
        self.flush()

    def flush(self) -> None:
        queued, self._queued = self._queued, []
        if not queued:
            return
        self._cursor.execute("\n;".join(statement for statement, _ in queued))
        for _, rows in queued:
            if self._cursor.rownumber is not None:
                rows.extend(self._cursor.fetchall())
            self._cursor.nextset()
