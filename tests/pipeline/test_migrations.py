"""Migrations run once, whole or not at all, and a released one is never edited."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256
from importlib.resources import files

import psycopg
import pytest

from captcha_pipeline.store import Database
from captcha_pipeline.store.migrate import apply_migrations

SCRIPTS = files("captcha_pipeline") / "migrations"
NAMES = sorted(script.name for script in SCRIPTS.iterdir() if script.is_file())
# Add a line for each file that a release adds. To change the schema, write a new file: databases in use have run these.
RELEASED = {"0001_initial.sql": "707b5496dab2201436c4eccbe7395b7894fdd0cfd653cb0e0809690880a928e4"}


def test_released_migrations_are_unchanged():
    assert {name: sha256((SCRIPTS / name).read_bytes()).hexdigest() for name in RELEASED} == RELEASED


def test_migrations_are_numbered_without_a_repeat():
    numbers = [name.partition("_")[0] for name in NAMES]
    assert len(set(numbers)) == len(numbers)


def test_workers_that_start_together_apply_each_file_once(conninfo):
    with closing(Database(conninfo, 4)) as database, ThreadPoolExecutor(4) as pool:
        applied = list(pool.map(apply_migrations, [database] * 4))
    assert sorted(applied) == [[], [], [], NAMES]


def test_a_migration_that_fails_leaves_nothing_behind(conninfo):
    with psycopg.connect(conninfo, autocommit=True) as connection, closing(Database(conninfo)) as database:
        connection.execute("CREATE TABLE captcha_gates ()")
        with pytest.raises(psycopg.errors.DuplicateTable):
            apply_migrations(database)
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
    assert tables == [("captcha_gates",)]
