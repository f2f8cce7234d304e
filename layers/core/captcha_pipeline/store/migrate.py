"""Applies the numbered SQL files, each once. A released file is never edited; a change is a new file."""

from importlib.resources import files

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store.database import BEGIN, Connection, Database
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline.store.transaction import ADMISSION_LOCK

FIRST_MIGRATION = "0001_initial.sql"
_SCRIPTS = files("captcha_pipeline") / "migrations"
_MIGRATION_LOCK = 0x63617074_00000002


def apply_migrations(database: Database, patience: float = 10) -> list[str]:
    """Returns the names of the files that it applied, all in one transaction. Raises DatabaseUnavailable."""
    return database.run(_migrate, Deadline.after(patience))


def pending_migrations(database: Database, patience: float = 10) -> list[str]:
    """The files that the database lacks; it may have later ones. Writes nothing. Raises DatabaseUnavailable."""
    return database.run(_pending, Deadline.after(patience))


def appear_upgraded(connection: Connection) -> None:
    """For the rest of a transaction that only reads, and that must be rolled back."""
    connection.execute("SELECT pg_advisory_xact_lock_shared(%s)", [_MIGRATION_LOCK])
    pending = _pending(connection)
    if FIRST_MIGRATION in pending:  # with no tables yet, the migrations lock nobody out
        for name in pending:
            connection.execute((_SCRIPTS / name).read_bytes())
    elif pending:
        stand_ins = _SCRIPTS / "stand_ins" / max(_known() - set(pending))
        if not stand_ins.is_file():
            raise Refused("no release left the tables as they are. Upgrade them with `run` or `worker`.")
        connection.execute(stand_ins.read_bytes())


def _known() -> set[str]:
    return {file.name for file in _SCRIPTS.iterdir() if file.name.endswith(".sql")}


def _pending(connection: Connection) -> list[str]:
    names = _known()
    if connection.execute("SELECT 1 WHERE to_regclass('captcha_migrations') IS NOT NULL").rowcount:
        names -= {row["name"] for row in connection.execute("SELECT name FROM captcha_migrations")}
    return sorted(names)


def _migrate(connection: Connection) -> list[str]:
    if not _pending(connection):  # so a role that may not create tables can use those that are there
        return []
    connection.execute(f"{BEGIN}; SET LOCAL statement_timeout = 0")
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
    connection.execute(
        "CREATE TABLE IF NOT EXISTS captcha_migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
    )
    pending = _pending(connection)
    # Running workers wait here, at their transactions' start, instead of midway, where they could deadlock with us.
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [ADMISSION_LOCK])
    for name in pending:
        connection.execute((_SCRIPTS / name).read_bytes())
        connection.execute("INSERT INTO captcha_migrations (name) VALUES (%s)", [name])
    connection.commit()
    return pending
