"""Fixtures for real Postgres: a fresh database on a shared server, or a whole server for one test."""

import os
import socket
from contextlib import ExitStack, closing, contextmanager
from itertools import count

import psycopg
import pytest
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from captcha_pipeline import Database, apply_migrations
from captcha_pipeline_hosts.local.postgres import LocalPostgres

FAST = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "32MB"}
_database_numbers = count()


class PrivatePostgres(LocalPostgres):
    """A server that one test may stop, crash and start again."""

    def execute(self, statement):
        with psycopg.connect(self.conninfo, autocommit=True) as connection:
            connection.execute(statement)

    def add_login(self, user, password):
        """Makes a role that owns a database of its name, and returns its conninfo over TCP."""
        self.execute(sql.SQL("create role {} login").format(sql.Identifier(user)))
        self.execute(sql.SQL("create database {0} owner {0}").format(sql.Identifier(user)))
        self.set_password(user, password)
        return make_conninfo(host="127.0.0.1", port=self.settings["port"], user=user, password=password, dbname=user)

    def set_password(self, user, password):
        self.execute(sql.SQL("alter role {} password {}").format(sql.Identifier(user), password))

    def serve_tls(self, certificate):
        """Restarts with a trustme certificate."""
        self.stop()
        path, owner = self.data / "server.pem", self.data.stat()
        certificate.private_key_and_cert_chain_pem.write_to_path(path)
        path.chmod(0o600)
        os.chown(path, owner.st_uid, -1)
        self.settings |= {"ssl": "on", "ssl_cert_file": path.name, "ssl_key_file": path.name}
        self.start()


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    """Shared by many tests, so none may stop it."""
    server = LocalPostgres(tmp_path_factory.mktemp("postgres"), {**FAST, "max_connections": 200})
    server.start()
    yield server
    server.stop(immediate=True)


@contextmanager
def _new_database(server, template="template1"):
    name = f"test_{next(_database_numbers)}"
    with psycopg.connect(server.conninfo, autocommit=True) as admin:
        admin.execute(f"create database {name} template {template}")
    yield make_conninfo(server.conninfo, dbname=name)
    with psycopg.connect(server.conninfo, autocommit=True) as admin:
        admin.execute(f"drop database if exists {name} with (force)")


@pytest.fixture
def conninfo(postgres_server):
    """A fresh, empty database."""
    with _new_database(postgres_server) as empty:
        yield empty


@pytest.fixture(scope="session")
def migrated_template(postgres_server):
    with _new_database(postgres_server) as template:
        with closing(Database(template)) as database:
            apply_migrations(database)
        yield conninfo_to_dict(template)["dbname"]


@pytest.fixture
def migrated_conninfo(postgres_server, migrated_template):
    """A fresh database with the tables. Copying them takes half as long as making them."""
    with _new_database(postgres_server, migrated_template) as copy:
        yield copy


@pytest.fixture
def private_postgres(tmp_path_factory):
    """Starts a PrivatePostgres. With `tcp` or a trustme `certificate`, it also takes passwords on 127.0.0.1."""
    with ExitStack() as stack:

        def start(settings=None, *, tcp=False, certificate=None):
            network = {"listen_addresses": "127.0.0.1", "port": free_port()} if tcp or certificate else {}
            server = PrivatePostgres(tmp_path_factory.mktemp("postgres"), {**FAST, **network, **(settings or {})})
            stack.callback(server.stop, immediate=True)
            server.start()
            if certificate:
                server.serve_tls(certificate)
            return server

        yield start


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
