"""Applies the numbered SQL files, each once. A released file is never edited; a change is a new file."""

from importlib.resources import files

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store.database import Connection, Database

_MIGRATION_LOCK = 0x63617074_00000002


def apply_migrations(database: Database, patience: float = 10) -> list[str]:
    """Returns the names of the files that it applied, all in one transaction. Raises DatabaseUnavailable."""
    return database.run(_migrate, Deadline.after(patience))


def _migrate(connection: Connection) -> list[str]:
    scripts = {
        file.name: file for file in (files("captcha_pipeline") / "migrations").iterdir() if file.name.endswith(".sql")
    }
    with connection.transaction():
        connection.execute("SET LOCAL statement_timeout = 0")
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
        connection.execute(
            "CREATE TABLE IF NOT EXISTS captcha_migrations (name text PRIMARY KEY, at timestamptz DEFAULT now())"
        )
        applied = {row["name"] for row in connection.execute("SELECT name FROM captcha_migrations")}
        pending = sorted(scripts.keys() - applied)
        for name in pending:
            connection.execute(scripts[name].read_bytes())
            connection.execute("INSERT INTO captcha_migrations (name) VALUES (%s)", [name])
    return pending
