"""State folders whose databases lie on the tests' shared server, since starting a Postgres for each run is slow."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
from psycopg.conninfo import make_conninfo

from captcha_pipeline_client.batches import opening
from captcha_pipeline_hosts.local.resources import open_database
from captcha_pipeline_hosts.local.state import DEFAULT_STATE


class Folders:
    def __init__(self, server, template, monkeypatch):
        self._server, self._template = server, template
        monkeypatch.setattr(opening, "host_database", self._host_database)

    def copy(self, folder, to):
        shutil.copytree(folder, to)
        if (name := to / DEFAULT_STATE / "postgres" / "name").exists():
            name.write_text(self._create(name.read_text()))
        return to

    @contextmanager
    def _host_database(self, settings, state, database_url, shares):
        name = Path(state or DEFAULT_STATE, "postgres", "name")
        if not name.exists():
            name.parent.mkdir(parents=True)
            name.write_text(self._create(self._template))
        with open_database(make_conninfo(self._server.conninfo, dbname=name.read_text())) as database:
            yield database

    def _create(self, template):
        name = f"folder_{uuid4().hex}"
        with psycopg.connect(self._server.conninfo, autocommit=True) as admin:
            admin.execute(f"create database {name} template {template}")
        return name
