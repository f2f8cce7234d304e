"""Opens the destination that a command's flags name."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings, load_settings
from captcha_pipeline.operations.batch_queries import FindJobs
from captcha_pipeline.operations.operation import A, Operation
from captcha_pipeline.store.migrate import NoTables
from captcha_pipeline_client.backends.backend import Backend, notices
from captcha_pipeline_client.backends.local import Local
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches.destination import Destination
from captcha_pipeline_client.batches.local_destination import LocalDestination
from captcha_pipeline_client.batches.stack_destination import StackDestination
from captcha_pipeline_hosts.local.resources import api_key, host_database
from captcha_pipeline_hosts.local.state import DEFAULT_STATE


class _NoState(Backend):
    def __init__(self, name: str) -> None:
        self._name = name

    def perform(self, operation: Operation[A]) -> A:
        raise UserError(f"{self._name} holds no state. Give --state the folder that `run` or `worker` used.")


@contextmanager
def open_destination(
    place: Place,
    settings: Settings | None = None,
    *,
    standing: bool = False,
    look_only: bool = False,
    key: str | None = None,
) -> Iterator[Destination]:
    """Leaving the block stops its filings, and waits for their jobs in flight unless an exception leaves it.

    A `standing` one stays open between batches. It shares a state folder with any `run` or `worker`, and there it also
    runs the checks and the jobs that a person has retried. With `look_only` it can only plan, and makes no database.
    A `key` is a simulator's, in place of the user's own. What is filed with it stays out of the index of filings.
    """
    with ExitStack() as exits:
        if place.stack:
            destination = _on_a_stack(place, look_only)
        elif look_only:
            destination = _to_look_at(exits, place, settings or load_settings(place.config))
        else:
            destination = _to_file_at(exits, place, settings or load_settings(place.config), key, standing)
        try:
            yield destination
        finally:
            for filing in destination.filings:
                filing.stop()
        for filing in destination.filings:
            filing.wait()


def _on_a_stack(place: Place, look_only: bool) -> Destination:
    stack = place.deployed()
    return Destination(place, stack.name, stack.settings(), stack) if look_only else StackDestination(place, stack)


def _to_look_at(exits: ExitStack, place: Place, settings: Settings) -> Destination:
    has_state = place.database_url is not None or ((place.state or DEFAULT_STATE) / "postgres" / "data").is_dir()
    backend = exits.enter_context(place.open(settings)) if has_state else _NoState(_name(place))
    destination = Destination(place, _name(place), settings, backend)
    destination.has_records = has_state and _has_tables(backend)
    if destination.has_records and isinstance(backend, Local):
        destination.store = backend.pipeline.store
    return destination


def _has_tables(backend: Backend) -> bool:
    try:
        backend.perform(FindJobs(job_ids=[]))
    except NoTables:
        return False
    return True


def _to_file_at(exits: ExitStack, place: Place, settings: Settings, key: str | None, standing: bool) -> Destination:
    database = exits.enter_context(host_database(settings, place.state, place.database_url, shares=standing))
    destination = LocalDestination(place, _name(place), settings, database, key, standing=standing)
    if standing and not place.database_url and (key or _has_the_key(settings)):
        exits.enter_context(destination.worker.standing())
    return destination


def _has_the_key(settings: Settings) -> bool:
    """A worker with no key would pause every other worker too."""
    try:
        api_key(target.type for target in settings.targets.values())
    except UserError:
        notices.warning("CAPTCHAAI_API_KEY is not set, so no job and no check runs here.")
        return False
    return True


def _name(place: Place) -> str:
    return "the database" if place.database_url else str(place.state or DEFAULT_STATE)
