"""What `run` and `worker` share as long-running hosts of the pipeline: their sizes, and a sweeper of their own."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.listener import log, log_unexpected
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database, DatabaseUnavailable, NewerSchema, Store, upkeep
from captcha_pipeline.store.migrate import apply_migrations
from captcha_pipeline_hosts.local.state import DEFAULT_STATE, OnLost, among_hosts, own_state

CONNECTIONS = 4  # whatever the plan: none is held across a network call
# Seconds. Any thread can be handed a signal, but Python runs its handler only once the main thread wakes.
SIGNAL_CHECK = 0.2


def handler_count(settings: Settings) -> int:
    """A few more than the plan's threads, since a handler loads its page before it has a slot, and posts after."""
    threads = settings.provider.threads
    return threads + max(3, threads // 4)


@contextmanager
def open_database(conninfo: str, *, migrate: bool = True) -> Iterator[Database]:
    """Closed afterwards."""
    try:
        if not conninfo_to_dict(conninfo):
            raise UserError("--database-url is empty. Give one such as postgresql://user@host/name.")
    except psycopg.ProgrammingError:  # its text can quote the password
        raise UserError("--database-url cannot be read. Give one such as postgresql://user@host/name.") from None
    database = Database(conninfo, CONNECTIONS)
    try:
        if migrate:
            upgrade(database)
        yield database
    finally:
        database.close()


def upgrade(database: Database) -> None:
    try:
        apply_migrations(database, patience=3)
    except DatabaseUnavailable as error:
        raise UserError(f"Cannot reach Postgres: {error}") from None
    except psycopg.errors.InsufficientPrivilege as error:
        raise UserError(f"Cannot create the tables: {error.diag.message_primary}. Grant CREATE.") from None


@contextmanager
def host_database(
    settings: Settings,
    state: Path | None,
    database_url: str | None,
    on_lost: OnLost | None = None,
    *,
    shares: bool = False,
) -> Iterator[Database]:
    """The database of a command that runs jobs. `on_lost` hears if its own Postgres dies and cannot be started."""
    if database_url is None:
        folder = state or DEFAULT_STATE
        with own_state(folder, on_lost, shares=shares) as conninfo, open_database(conninfo) as database:
            # With no other host, what an earlier one left need not wait for its lease to end.
            take_over = partial(Store(database, settings).run, Deadline.after(10), upkeep.presume_all_workers_gone)
            with among_hosts(folder, take_over):
                yield database
    elif state is None:
        with open_database(database_url) as database:
            yield database
    else:
        raise UserError("Give --state or --database-url, not both.")


def api_key(types: Iterable[CaptchaType | None] = (None,)) -> str:
    """It may be empty if all of the jobs' `types` are none."""
    key = os.environ.get("CAPTCHAAI_API_KEY", "").strip()
    if key or all(one is CaptchaType.NONE for one in types):
        return key
    raise UserError("CAPTCHAAI_API_KEY is not set. Export your key, or try `captcha-pipeline demo`, which needs none.")


def sweeping(pipeline: Pipeline) -> AbstractContextManager[None]:
    def sweep() -> None:
        try:
            pipeline.sweep()
        except DatabaseUnavailable as error:
            log.error("database unreachable", extra={"detail": str(error)})
        except NewerSchema:
            pass  # the listener has heard of it
        except Exception as error:
            log_unexpected("sweep failed unexpectedly", error)

    return repeating(sweep, pipeline.settings, "sweeper")


@contextmanager
def repeating(work: Callable[[], None], settings: Settings, name: str) -> Iterator[None]:
    """On a thread, each sweep_interval and each second at least: here that costs nothing."""
    stopped = threading.Event()

    def repeat_until_stopped() -> None:
        while not stopped.is_set():
            work()
            stopped.wait(min(settings.timing.sweep_interval, 1))

    thread = threading.Thread(target=repeat_until_stopped, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        while thread.is_alive():
            thread.join(SIGNAL_CHECK)
