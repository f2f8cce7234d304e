"""What commit 651b79d stored, put back as it was. record.py made the files."""

import fcntl
import json
import tempfile
from pathlib import Path

import psycopg
import pytest

RECORDED = Path(__file__).with_name("651b79d")


def recorded(name):
    return json.loads((RECORDED / name).read_text())


def restore(conninfo):
    with psycopg.connect(conninfo) as connection:
        connection.execute((RECORDED / "database.sql").read_bytes())


def migrations_in(conninfo):
    with psycopg.connect(conninfo) as connection:
        return [name for (name,) in connection.execute("SELECT name FROM captcha_migrations ORDER BY name")]


def as_far_as(released, now):
    """`now` without the keys that were added since, at any depth."""
    if isinstance(released, dict) and isinstance(now, dict):
        return {key: as_far_as(released[key], value) for key, value in now.items() if key in released}
    if isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        return [as_far_as(*pair) for pair in zip(released, now, strict=True)]
    return now


@pytest.fixture
def site_port():
    """The jobs' own, which one test at a time can have."""
    port = recorded("state.json")["site_port"]
    with (Path(tempfile.gettempdir()) / f"captcha-pipeline-tests-{port}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield port


@pytest.fixture
def upgrading(site_port, make_rig, conninfo):
    """A rig on the released database, a moment after its workers stopped. Its pipeline migrates at first use."""
    restore(conninfo)
    rig = make_rig(conninfo=conninfo, site={"port": site_port}, simulate={"threads": 2})
    [(age,)] = rig.sql("SELECT extract(epoch FROM now() - max(at))::float FROM captcha_history")
    rig.pass_time(-age)
    return rig
