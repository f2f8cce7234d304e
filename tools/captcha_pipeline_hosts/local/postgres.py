"""A private Postgres server in a folder: `data` is the cluster, and `log` is what its last start printed.

Every process of the server inherits a lock on `data`. So the lock tells whether this folder's server runs, which a
process id cannot do after a reboot, or in a copy of the folder.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_hosts.local.postgres_programs import Account, find_programs

_PATIENCE = 120  # seconds, for recovery after a crash or for the last checkpoint
_DEFAULTS = {
    "listen_addresses": "",
    "port": "5432",
    # A statement, or an error's detail, may quote field values.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
_INITDB_OPTIONS = ("-U", "postgres", "-E", "UTF8", "--locale=C", "--auth-local=trust", "--auth-host=scram-sha-256")


class LocalPostgres:
    """Callers that share a folder take turns to start and stop it, as `state` does."""

    def __init__(self, folder: Path, settings: Mapping[str, str | int] | None = None) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.data = self.folder / "data"
        self.settings: dict[str, str | int] = {**_DEFAULTS, **(settings or {})}
        self._process: subprocess.Popen[bytes] | None = None
        # A socket's path is limited to about 100 bytes, so it can lie neither in the folder nor under TMPDIR.
        stat = self.folder.stat()
        identity = sha256(f"{stat.st_uid} {stat.st_dev} {stat.st_ino}".encode()).hexdigest()[:16]
        self._sockets = Path(f"/tmp/captcha-pipeline-{identity}")

    @property
    def conninfo(self) -> str:
        return f"host={self._sockets} port={self.settings['port']} user=postgres dbname=postgres"

    @property
    def is_running(self) -> bool:
        if not self.data.exists():
            return False
        with _opened(self.data) as data:
            return not _try_lock(data)

    @property
    def is_reachable(self) -> bool:
        """A cleaner of /tmp can take the socket of a server that still runs."""
        return self.is_running and self._has_socket()

    def start(self) -> None:
        """Returns once the server takes connections. Creates it if need be, and adopts it if it runs already.

        Drops PG* from this process's environment: no conninfo overrides all of them (PGSERVICE, PGTZ).
        """
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]
        if self._becomes_ready():
            if not self._has_socket():
                raise UserError(
                    f"The Postgres in {self.folder} runs, but its socket is not in {self._sockets}. Run the command "
                    f"where that server was started, or stop it there (kill -INT {self._pid_file()[0]})."
                )
            return
        try:
            self._launch()
            if not self._becomes_ready():
                raise self._failure("did not start")
        except BaseException:
            self.stop(immediate=True)
            raise

    def stop(self, *, immediate: bool = False) -> None:
        """Ends open sessions and waits until the server is gone. `immediate` skips the checkpoint, as a crash does."""
        if self._process and not self.data.exists():  # with its lock and its pid file
            self._process.send_signal(signal.SIGQUIT)
        signalled = False
        for _ in self._while_running("stop"):
            if not signalled and (lines := self._pid_file()) and int(lines[0]) > 0:
                with suppress(ProcessLookupError):
                    os.kill(int(lines[0]), signal.SIGQUIT if immediate else signal.SIGINT)
                signalled = True
        shutil.rmtree(self._sockets, ignore_errors=True)

    def _launch(self) -> None:
        account = Account.for_data(self.data)
        self._make_socket_folder()
        version = self._stored_version()
        programs = find_programs(version, account, scratch=self._sockets / "programs")
        account.take(self._sockets)  # only now: root should not write where another user can plant links
        if version is None:
            self._create(programs, account)
        account.take(self.data)
        settings = {**self.settings, "unix_socket_directories": self._sockets}
        options = [f"--{name}={value}" for name, value in settings.items()]
        with _opened(self.data) as data:
            fcntl.flock(data, fcntl.LOCK_EX)
            (self.data / "postmaster.pid").unlink(missing_ok=True)  # stale, and its id may be another process's by now
            self._process = self._spawn(account, programs / "postgres", self.data, data, options)

    def _stored_version(self) -> int | None:
        try:
            return int((self.data / "PG_VERSION").read_text()) if self.data.exists() else None
        except (FileNotFoundError, ValueError):
            raise UserError(f"{self.data} is damaged: it has no readable PG_VERSION. Restore it from a copy.") from None

    def _make_socket_folder(self) -> None:
        """Its mode is all that keeps other users out, so it is never one that somebody else made."""
        shutil.rmtree(self._sockets, ignore_errors=True)
        try:
            self._sockets.mkdir(mode=0o700)
        except FileExistsError:
            raise UserError(f"{self._sockets} is not ours, and Postgres needs that name. Have it removed.") from None

    def _create(self, programs: Path, account: Account) -> None:
        """Builds the cluster aside, so that `data` is either whole or absent."""
        for abandoned in self.folder.glob("initdb-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix="initdb-", dir=self.folder))
        account.take(draft)
        options = [*_INITDB_OPTIONS, *(["--no-sync"] if self.settings.get("fsync") == "off" else [])]
        with _opened(draft) as descriptor, self._spawn(account, programs / "initdb", draft, descriptor, options) as run:
            if run.wait() != 0:
                raise self._failure("could not be created")
        draft.rename(self.data)
        with _opened(self.folder) as folder:
            os.fsync(folder)

    def _spawn(
        self, account: Account, program: Path, data: Path, descriptor: int, options: list[str]
    ) -> "subprocess.Popen[bytes]":
        command: list[str | Path] = [program, "-D", account.path_to(data, descriptor), *options]
        with _opened(self.folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND | os.O_NOFOLLOW) as log:
            return account.spawn(command, stdout=log, stderr=log, pass_fds=[descriptor])

    def _becomes_ready(self) -> bool:
        """False once no server runs. One that was killed leaves "ready" behind while its children wind down."""
        for _ in self._while_running("start"):
            if self._pid_file()[7:8] == ["ready"] and (not self._has_socket() or self._answers()):
                return True
        return False

    def _has_socket(self) -> bool:
        return (self._sockets / f".s.PGSQL.{self.settings['port']}").exists()

    def _answers(self) -> bool:
        import psycopg  # late: slow to import, and --help does not need it

        return psycopg.pq.PGconn.ping(self.conninfo.encode()) == psycopg.pq.Ping.OK

    def _while_running(self, goal: str) -> Iterator[None]:
        give_up = time.monotonic() + _PATIENCE
        while self.is_running:
            if time.monotonic() > give_up:
                raise self._failure(f"did not {goal} in {_PATIENCE} s")
            yield
            time.sleep(0.01)
        if self._process:
            self._process.wait()

    def _pid_file(self) -> list[str]:
        try:
            return [line.strip() for line in (self.data / "postmaster.pid").read_text("latin-1").splitlines()]
        except FileNotFoundError:
            return []

    def _failure(self, what: str) -> UserError:
        log = (self.folder / "log").read_text("utf-8", errors="replace").strip().splitlines()
        return UserError("\n  ".join([f"The Postgres in {self.folder} {what}. Its log ends:", *log[-5:]]))


@contextmanager
def _opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
