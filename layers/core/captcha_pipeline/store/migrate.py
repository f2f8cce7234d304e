"""Applies the numbered SQL files, each once. A released file is never edited; a change is a new file."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.version import __version__
from captcha_pipeline.store.connection import Connection
from captcha_pipeline.store.database import Database
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.schema import SCRIPTS, known_migrations
from captcha_pipeline.store.transaction import ADMISSION_LOCK, BEGIN

_MIGRATION_LOCK = 0x63617074_00000002
_SETTINGS = "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '5s'"


class NewerSchema(Refused):
    """A later release has upgraded the database."""

    def __init__(self, latest_migration: str) -> None:
        super().__init__(
            f"This database was upgraded by a release after {__version__} (it has {latest_migration}). "
            "Upgrade captcha-pipeline here. Nothing was changed."
        )


class NoTables(Refused):
    """The database has never been used."""


def apply_migrations(database: Database, patience: float = 10) -> list[str]:
    """Returns the names of the files that it applied, all in one transaction.

    Raises DatabaseUnavailable, or Refused if a later release has upgraded the database.
    """
    return database.run(_migrate, Deadline.after(patience))


def require_current_schema(database: Database, patience: float = 10) -> None:
    """Writes nothing. Raises Refused, saying what to upgrade, or DatabaseUnavailable."""
    applied = database.run(_applied, Deadline.after(patience))
    _refuse_if_newer(applied)
    if not applied:
        raise NoTables(
            "This database has no tables of captcha-pipeline. Check that it is the right one, or run some jobs first."
        )
    if known_migrations() - applied:
        raise Refused(
            f"This database was last used by a release before {__version__}, and reading does not upgrade it. "
            "Upgrade its workers: the first `worker` or `run` of this release brings the tables up to date."
        )


def _refuse_if_newer(applied: set[str]) -> None:
    if later := applied - known_migrations():
        raise NewerSchema(max(later))


def _applied(connection: Connection) -> set[str]:
    if not connection.execute("SELECT 1 WHERE to_regclass('captcha_migrations') IS NOT NULL").rowcount:
        return set()
    return {row["name"] for row in connection.execute("SELECT name FROM captcha_migrations")}


def _pending(connection: Connection) -> list[str]:
    applied = _applied(connection)
    _refuse_if_newer(applied)
    return sorted(known_migrations() - applied)


def _migrate(connection: Connection) -> list[str]:
    if not _pending(connection):  # so a role that may not create tables can use those that are there
        return []
    connection.execute(f"{BEGIN}; {_SETTINGS}")
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
    connection.execute(
        "CREATE TABLE IF NOT EXISTS captcha_migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
    )
    pending = _pending(connection)
    # Running workers wait here, at their transactions' start, instead of midway, where they could deadlock with us.
    connection.execute("LOCK TABLE captcha_migrations")
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [ADMISSION_LOCK])
    for name in pending:
        connection.execute((SCRIPTS / name).read_bytes())
        connection.execute("INSERT INTO captcha_migrations (name) VALUES (%s)", [name])
    connection.commit()
    return pending
