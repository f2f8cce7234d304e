"""The `--state` folder. Its layout is a stored format:

    postgres/     the database
    owner.lock    held by the one `run` or `worker`
    hosts.lock    shared by whoever runs jobs: the owner, and any console
    users.lock    shared by every command that is using the database
    turn.lock     held while a command comes or goes, which is when Postgres starts and stops
    batches       a mark for each batch that was started here

The locks are the kernel's, so a killed command holds none.
"""

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.listener import log
from captcha_pipeline_hosts.local.postgres import LocalPostgres

DEFAULT_STATE = Path(".captcha-pipeline")
_WATCH_INTERVAL = 1

OnLost = Callable[[UserError], None]


@contextmanager
def own_state(folder: Path, on_lost: OnLost | None = None, *, shares: bool = False) -> Iterator[str]:
    """Yields the conninfo to the one command that runs jobs on this state, or to a console that `shares` it.

    If Postgres dies meanwhile, it is started again. `on_lost` is called, on another thread, if that fails.
    """
    with ExitStack() as stack:
        with _explaining(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not shares and not _try_lock(stack.enter_context((folder / "owner.lock").open("ab"))):
                raise UserError(f"{folder} is in use by another run or worker. Let it end, or give another --state.")
        server, turn = stack.enter_context(_using(folder, create=True))
        leaving = threading.Event()
        watcher = threading.Thread(target=_watch, args=[server, turn, leaving, on_lost], name="postgres", daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(leaving.set)
        yield server.conninfo


@contextmanager
def among_hosts(folder: Path, if_alone: Callable[[], None]) -> Iterator[None]:
    """Calls `if_alone` first if no other process runs jobs on this state. None can begin to meanwhile."""
    with (folder / "hosts.lock").open("a+b") as hosts:
        if _try_lock(hosts):
            if_alone()
        fcntl.flock(hosts, fcntl.LOCK_SH)
        yield


@contextmanager
def visit_state(folder: Path, create: bool = False) -> Iterator[str]:
    """Yields the conninfo, with or without an owner. The last command to leave stops Postgres."""
    with _using(folder, create) as (server, _):
        yield server.conninfo


@contextmanager
def _using(folder: Path, create: bool) -> Iterator[tuple[LocalPostgres, BinaryIO]]:
    with ExitStack() as stack:
        with _explaining(folder):
            if create:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            elif not (folder / "postgres").is_dir():
                raise _no_state(folder)
            turn = stack.enter_context((folder / "turn.lock").open("ab"))
            users = stack.enter_context((folder / "users.lock").open("a+b"))
            server = LocalPostgres(folder / "postgres")
            with _holding(turn):
                if not (create or server.data.exists()):
                    raise _no_state(folder)
                fcntl.flock(users, fcntl.LOCK_SH)
                server.start()
                stack.callback(_leave, server, turn, users)
        yield server, turn


def _watch(server: LocalPostgres, turn: BinaryIO, leaving: threading.Event, on_lost: OnLost | None) -> None:
    try:
        with _explaining(server.folder.parent):
            while not leaving.wait(_WATCH_INTERVAL):
                if not server.is_reachable:
                    with _holding(turn):
                        _restart(server)
    except UserError as error:
        log.error("database lost", extra={"detail": str(error)})
        if on_lost:
            on_lost(error)


def _restart(server: LocalPostgres) -> None:
    if not server.data.exists():  # a new, empty database would not know what was posted
        raise UserError(f"{server.data} has gone, and with it the record of what was posted. Restore it from a copy.")
    if not server.is_reachable:  # or a visitor has started it
        server.stop()
        server.start()
        log.warning("database restarted", extra={"detail": f"the Postgres in {server.folder} had stopped"})


def _leave(server: LocalPostgres, turn: BinaryIO, users: BinaryIO) -> None:
    with _holding(turn):
        last = _try_lock(users)
        fcntl.flock(users, fcntl.LOCK_UN)  # within our turn, or two who leave together would each count the other
        if last:
            server.stop()


def _no_state(folder: Path) -> UserError:
    return UserError(f"{folder} holds no state. Give --state the folder that `run` or `worker` used, or start one.")


@contextmanager
def _explaining(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error
        raise UserError(f"Cannot keep state in {folder}: {cause}. Fix that, or give another --state.") from None


@contextmanager
def _holding(lock: BinaryIO) -> Iterator[None]:
    fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)


def _try_lock(lock: BinaryIO) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
