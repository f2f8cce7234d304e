"""One Postgres for a test run, and a fresh database in it for each test."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from captcha_pipeline import Database, apply_migrations
from captcha_pipeline_hosts.local.postgres import LocalPostgres

_TEMPLATE = "captcha_template"


class Databases:
    def __init__(self, server: str) -> None:
        self._server = server
        self._numbers = count(1)
        self._execute(f"CREATE DATABASE {_TEMPLATE}")
        with closing(Database(make_conninfo(server, dbname=_TEMPLATE))) as template:
            apply_migrations(template)

    @contextmanager
    def new(self) -> Iterator[str]:
        name = f"captcha_test_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {_TEMPLATE}")
        try:
            yield make_conninfo(self._server, dbname=name)
        finally:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement: str) -> None:
        with psycopg.connect(self._server, autocommit=True) as connection:
            connection.execute(statement)


@contextmanager
def temporary_postgres(folder: Path) -> Iterator[Databases]:
    server = LocalPostgres(folder, {"fsync": "off", "full_page_writes": "off", "shared_buffers": "32MB"})
    server.start()
    try:
        yield Databases(server.conninfo)
    finally:
        server.stop(immediate=True)
