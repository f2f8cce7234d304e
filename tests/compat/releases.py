"""What each released commit stored, put back as it was. The record.py in its folder made the files."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psycopg


@dataclass
class Release:
    commit: str
    last_migration: str

    def __str__(self):
        return self.commit

    @property
    def folder(self):
        return Path(__file__).with_name(self.commit)

    @cached_property
    def state(self):
        return json.loads((self.folder / "state.json").read_text())

    @cached_property
    def files(self):
        return json.loads((self.folder / "files.json").read_text())

    def restore(self, conninfo):
        with psycopg.connect(conninfo) as connection:
            connection.execute((self.folder / "database.sql").read_bytes())


FORMAT_1 = Release("651b79d", "0001_initial.sql")
FORMAT_2 = Release("f3f46e6", "0006_checks.sql")
RELEASES = [FORMAT_1, FORMAT_2]


def last_migration_in(conninfo):
    with psycopg.connect(conninfo) as connection:
        return connection.execute("SELECT max(name) FROM captcha_migrations").fetchone()[0]


def as_far_as(released, now):
    """`now` without the keys that were added since, at any depth."""
    if isinstance(released, dict) and isinstance(now, dict):
        return {key: as_far_as(released[key], value) for key, value in now.items() if key in released}
    if isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        return [as_far_as(*pair) for pair in zip(released, now, strict=True)]
    return now
