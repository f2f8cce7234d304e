"""Where this user has filed at each origin. One database knows nothing of what another has filed.

Each batch leaves a random mark both here and in its state folder. A folder that has the mark knows of that batch, even
if it was moved or copied since. One that lacks it does not, even if it has the same path.
"""

import shlex
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from platformdirs import user_state_path
from psycopg.conninfo import conninfo_to_dict

from captcha_pipeline_client.backends.backend import notices
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches.stops import Stop
from captcha_pipeline_hosts.local.state import DEFAULT_STATE

_MARKS = "batches"  # a file in the state folder, with a mark a line
_TABLE = """create table if not exists filings (
    origin text, kind text, name text, mark text, at real, primary key (origin, kind, name))"""

Origins = Mapping[str, set[str]]  # by target


class _Filing(NamedTuple):
    origin: str
    kind: str  # state folder, database or stack
    name: str
    mark: str
    at: float

    @property
    def is_gone(self) -> bool:
        try:
            return self.kind == "state folder" and self.mark not in _marks(Path(self.name))
        except OSError:  # it is there, but cannot be read
            return False


def stops(place: Place, origins: Origins, *, allow_repeats: bool = False) -> list[Stop]:
    """None where the person has named a folder or a database, and so has chosen what the batch should know."""
    if place.state or place.database_url or (place.stack and allow_repeats):
        return []
    filings = _filings(origins)
    if place.stack:  # it stops once, and again only after more has been filed elsewhere
        here = {one.origin: one.at for one in filings if (one.kind, one.name) == _identify(place)}
        others = [one for one in filings if one.at > here.get(one.origin, 0)]
        remedy = "Make sure that none of these rows was filed from there. Then add --allow-repeats, this once."
    else:
        marks = _marks(DEFAULT_STATE) if filings else set()
        others = [one for one in filings if one.mark not in marks]
        others = _without_superseded(others)
        folders = dict.fromkeys(one.name for one in others if one.kind == "state folder" and not one.is_gone)
        ways = [f"To go on with that record, add --state {shlex.quote(name)}" for name in folders]
        remedy = "\n".join([*ways, f"To use this folder's own record all the same, add --state {DEFAULT_STATE}"])
    if not others:
        return []
    lines = [
        f"You have filed at {one.origin} from the {one.kind} {one.name}"
        + (", which has since been moved, deleted or replaced." if one.is_gone else ".")
        for one in others
    ]
    kind, name = _identify(place)
    lines.append(f"The {kind} {name} does not know what was filed from there, and would file it again.")
    return [Stop("elsewhere", "\n".join(lines), remedy)]


def remember(place: Place, origins: Origins) -> None:
    """Call it before the first post. A folder that is gone is forgotten, since the person has chosen another."""
    (kind, name), mark = _identify(place), uuid4().hex
    if kind == "state folder":
        with Path(name, _MARKS).open("a") as marks:
            marks.write(f"{mark}\n")
    try:
        gone = [one[:3] for one in _filings(origins) if one.is_gone]
        _path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _index() as index:
            index.executemany("delete from filings where (origin, kind, name) = (?, ?, ?)", gone)
            rows = [(origin, kind, name, mark, time.time()) for origin in _each(origins)]
            index.executemany("insert or replace into filings values (?, ?, ?, ?, ?)", rows)
    except (OSError, sqlite3.Error) as error:
        notices.warning("%s cannot be written (%s), so a run from another folder will not be stopped.", _path(), error)


def _without_superseded(filings: list[_Filing]) -> list[_Filing]:
    """Of a folder and its later copy, only the copy knows everything."""
    kept: list[_Filing] = []
    known: set[tuple[str, str]] = set()
    for one in filings:
        if (one.origin, one.mark) not in known:
            kept.append(one)
            with suppress(OSError):
                known.update((one.origin, mark) for mark in _marks(Path(one.name)) if one.kind == "state folder")
    return kept


def _filings(origins: Origins) -> list[_Filing]:
    """The latest first."""
    wanted = _each(origins)
    try:
        if not _path().exists():
            return []
        with _index() as index:
            return [
                _Filing(*row) for row in index.execute("select * from filings order by at desc") if row[0] in wanted
            ]
    except (OSError, sqlite3.Error) as error:
        notices.warning("%s cannot be read (%s). It says where you have filed before.", _path(), error)
        return []


def _identify(place: Place) -> tuple[str, str]:
    if place.stack:
        return "stack", place.stack
    if place.database_url:
        parts = conninfo_to_dict(place.database_url)  # without its password
        return "database", f"{parts.get('dbname', '')} on {parts.get('host', 'this machine')}".strip()
    return "state folder", str((place.state or DEFAULT_STATE).resolve())


def _marks(folder: Path) -> set[str]:
    try:
        return set((folder / _MARKS).read_text().split())
    except (FileNotFoundError, NotADirectoryError):
        return set()


def _each(origins: Origins) -> set[str]:
    return {origin for of_a_target in origins.values() for origin in of_a_target}


def _path() -> Path:
    return user_state_path("captcha-pipeline") / "filings.sqlite"


@contextmanager
def _index() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(_path())) as connection, connection:
        connection.execute(_TABLE)
        yield connection
