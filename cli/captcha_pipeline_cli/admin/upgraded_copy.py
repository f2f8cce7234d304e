"""Reads a state folder of an earlier release without changing it, so that the earlier release can still use it."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from captcha_pipeline.store import Database
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.local.hosting import open_database

_PREFIX = "captcha_copy_"


@contextmanager
def upgraded_copy(conninfo: str) -> Iterator[Database]:
    """A migrated copy of the database, on the same server, until the block ends. Nothing else may be connected."""
    name, original = f"{_PREFIX}{uuid4().hex}", conninfo_to_dict(conninfo)["dbname"]
    # The connection bears the copy's name, which tells a copy in use from one that a killed command left.
    with psycopg.connect(conninfo, dbname="template1", application_name=name, autocommit=True) as server:
        left_behind = server.execute(
            """SELECT datname FROM pg_database copy WHERE starts_with(datname, %s)
               AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = copy.datname)""",
            [_PREFIX],
        )
        for (other,) in left_behind.fetchall():
            server.execute(f"DROP DATABASE IF EXISTS {other}")
        try:
            server.execute(f"CREATE DATABASE {name} TEMPLATE {original}")
        except psycopg.errors.ObjectInUse:
            raise UserError(
                "An earlier release of captcha-pipeline is using this state. Stop it and try again, or read the state "
                "with that release."
            ) from None
        except psycopg.errors.DiskFull:
            raise UserError(
                "This state is of an earlier release, and reading it takes a copy, for which the disk is too full. "
                "Free some space, or upgrade it with `run` or `worker`."
            ) from None
        try:
            with open_database(make_conninfo(conninfo, dbname=name)) as copy:
                yield copy
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
