"""The `--state` folder. Its layout is a stored format:

    postgres/     the database
    owner.lock    held by the one `run` or `worker`
    users.lock    shared by every command that is using the database
    turn.lock     held while a command comes or goes, which is when Postgres starts and stops

The locks are the kernel's, so a killed command holds none.
"""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.local.postgres import LocalPostgres

DEFAULT_STATE = Path(".captcha-pipeline")


@contextmanager
def own_state(folder: Path) -> Iterator[str]:
    """Yields the conninfo to the one command that runs jobs on this state."""
    with ExitStack() as stack:
        with _explaining(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not _try_lock(stack.enter_context((folder / "owner.lock").open("ab"))):
                raise UserError(f"{folder} is in use by another run or worker. Let it end, or give another --state.")
        yield stack.enter_context(visit_state(folder, create=True))


@contextmanager
def visit_state(folder: Path, create: bool = False) -> Iterator[str]:
    """Yields the conninfo, with or without an owner. The last command to leave stops Postgres."""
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
        yield server.conninfo


def _leave(server: LocalPostgres, turn: BinaryIO, users: BinaryIO) -> None:
    with _holding(turn):
        last = _try_lock(users)
        fcntl.flock(users, fcntl.LOCK_UN)  # within our turn, or two who leave together would each count the other
        if last:
            server.stop()


def _no_state(folder: Path) -> UserError:
    return UserError(f"{folder} holds no state. Give --state the folder that `run` used, or run some jobs first.")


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
