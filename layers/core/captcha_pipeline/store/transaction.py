"""One transaction, whose statements travel together to save round trips.

Locks are taken in one order: admission first, then jobs' rows. Gates and targets are written only under admission.
"""

import random
from datetime import datetime

from psycopg.rows import DictRow

from captcha_pipeline.config import Settings
from captcha_pipeline.model.listener import Change
from captcha_pipeline.rules.record import Moment, Record
from captcha_pipeline.store.connection import Connection, Parameters, Statement
from captcha_pipeline.store.schema import known_migrations

ADMISSION_LOCK = 0x63617074_00000001
BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"  # a read after a lock must see what its last holder wrote


class AdmissionComesFirst(Exception):
    """The step needs the admission lock after all, and has locked a row. The store repeats it with that lock held."""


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
    clock: datetime  # the database's, as last read

    def __init__(self, connection: Connection, settings: Settings, *, can_wake: bool, pulls: bool = False) -> None:
        self.settings = settings
        self.can_wake = can_wake
        self.pulls = pulls  # its host takes waiting jobs from Postgres, so they need no wakes
        self.records: dict[str, Record] = {}  # as stored, so that only the difference is written
        self.changes: list[Change] = []  # logged after the commit
        self.wakes: list[Deferred] = []  # sent after the commit
        self.may_have_work = False  # a host that pulls is told so after the commit
        self.has_locked_a_job = False
        self.has_ended = False
        self._connection = connection
        self._queued: list[tuple[Statement, Deferred | None]] = []
        self._holds_admission = False
        self._has_begun = False
        self._schema_check: Deferred | None = None

    @property
    def moment(self) -> Moment:
        """For the rules."""
        return Moment(self.clock, self.settings, random.random())

    def allow_newer_schema(self) -> None:
        """For a step that finishes work under way, which must not be lost to an upgrade. Call it first."""
        if not self._has_begun:
            self._schema_check = Deferred(self)

    @property
    def schema_is_newer(self) -> bool:
        return self._schema_check is not None and self._schema_check.rows[0]["is_newer"]

    def queue(self, statement: str, parameters: Parameters | None = None) -> None:
        """Adds a statement to the next round trip."""
        self._queued.append((self._connection.with_literals(statement, parameters), None))

    def queue_privately(self, statement: str, parameters: Parameters) -> None:
        """Like `queue`, but keeps the parameters out of the statement's text, which the server logs on an error."""
        self._queued.append((self._connection.with_bound_values(statement, parameters), None))

    def defer(self, statement: str, parameters: Parameters | None = None) -> Deferred:
        """Like `queue`, for a statement whose rows are wanted."""
        self._queued.append((self._connection.with_literals(statement, parameters), deferred := Deferred(self)))
        return deferred

    def fetch(self, statement: str, parameters: Parameters | None = None) -> list[DictRow]:
        return self.defer(statement, parameters).rows

    def now(self) -> datetime:
        """The database's clock, which all workers share, once the locks queued so far are held."""
        now: datetime = self.fetch("SELECT clock_timestamp() AS now")[0]["now"]
        self.clock = now
        return now

    def lock_admission(self) -> None:
        if self._holds_admission:
            return
        if self.has_locked_a_job:
            raise AdmissionComesFirst
        self.queue(f"SELECT pg_advisory_xact_lock({ADMISSION_LOCK})")
        self._holds_admission = True

    def commit(self) -> None:
        """The store calls it after a step. A step calls it itself to read its rows in the commit's round trip."""
        self._end("COMMIT")

    def discard(self) -> None:
        """For a step that has written nothing. A commit would wait for the disk, to record the locks on its rows."""
        self._end("ROLLBACK")

    def flush(self) -> None:
        queued, self._queued = self._queued, []
        if not self._has_begun:
            queued, self._has_begun = [*self._beginning(), *queued], True
        if not queued:
            return
        results = self._connection.exchange([statement for statement, _ in queued])
        for (_, deferred), result in zip(queued, results, strict=True):
            if deferred:
                deferred.fetched = self._connection.rows_of(result)

    def _beginning(self) -> list[tuple[Statement, Deferred | None]]:
        begin = f"SELECT captcha_begin({len(known_migrations())}, {self._schema_check is not None}) AS is_newer"
        return [(Statement(BEGIN.encode()), None), (Statement(begin.encode()), self._schema_check)]

    def _end(self, statement: str) -> None:
        self.queue(statement)
        self.flush()
        self.has_ended = True
