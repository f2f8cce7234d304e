"""Runs a step in a transaction and, once that is committed, logs its changes and sends its wakes."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import psycopg
from psycopg.rows import DictRow

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.job import wake_body
from captcha_pipeline.model.listener import Listener, log, log_unexpected
from captcha_pipeline.store import backlog
from captcha_pipeline.store.connection import Connection
from captcha_pipeline.store.database import Database, DatabaseUnavailable
from captcha_pipeline.store.migrate import NewerSchema
from captcha_pipeline.store.standby import Standby
from captcha_pipeline.store.transaction import AdmissionComesFirst, Transaction

P = ParamSpec("P")
T = TypeVar("T")
_NEWER_SCHEMA = "CP001"  # the SQLSTATE that captcha_begin raises

# Sends each body at most once, and raises unless all were sent. A second copy would look like a redrive.
SendWakes = Callable[[list[str]], None]


class Store:
    """Without `send_wakes`, parked jobs stay parked until some worker or sweeper wakes them."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        send_wakes: SendWakes | None = None,
        listener: Listener | None = None,
        *,
        pulls: bool = False,
    ) -> None:
        self.database = database
        self.settings = settings
        self.listener = listener or Listener()
        self.standby = Standby()
        self._send_wakes, self._pulls = send_wakes, pulls

    def run(
        self, deadline: Deadline, step: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Raises DatabaseUnavailable at the deadline, or NewerSchema."""
        result, unsent = self._commit(deadline, lambda tx: step(tx, *args, **kwargs))
        try:
            # A sender's idle connection may have died, so one new generation is tried at once.
            if unsent and (
                still_unsent := self._commit(deadline.within(0), lambda tx: backlog.wake_anew(tx, unsent))[1]
            ):
                self._commit(deadline.within(0), lambda tx: backlog.take_back(tx, still_unsent))
        except (DatabaseUnavailable, NewerSchema):
            pass  # the step itself is committed, and the wakes will expire
        return result

    def _commit(self, deadline: Deadline, step: Callable[[Transaction], T]) -> tuple[T, list[DictRow]]:
        """The step's result, and the wakes that could not be sent."""
        try:
            result, tx = self.database.run(lambda connection: self._transact(connection, step), deadline)
        except psycopg.DatabaseError as error:
            if error.sqlstate != _NEWER_SCHEMA:
                raise
            refusal = NewerSchema(error.diag.message_detail or "")
            self.listener.schema_is_newer(refusal)
            raise refusal from None
        for change in tx.changes:
            log.info("job changed", extra=vars(change))
            self.listener.job_changed(change)
        if tx.may_have_work and self._pulls:
            self.listener.work_available()
        wakes = sorted((wake for woken in tx.wakes for wake in woken.rows), key=lambda wake: wake["seq"])
        try:
            if wakes and self._send_wakes:
                self._send_wakes([wake_body(wake["body"], wake["generation"]) for wake in wakes])
        except Exception as error:
            log_unexpected("wakes not sent", error)
            return result, wakes
        return result, []

    def _transact(self, connection: Connection, step: Callable[[Transaction], T]) -> tuple[T, Transaction]:
        def begin() -> Transaction:
            return Transaction(connection, self.settings, can_wake=self._send_wakes is not None, pulls=self._pulls)

        try:
            result = step(tx := begin())
        except AdmissionComesFirst:
            connection.rollback()
            (tx := begin()).lock_admission()
            result = step(tx)
        if not tx.has_ended:
            tx.commit()
        return result, tx
