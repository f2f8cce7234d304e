"""Where a command acts: on a deployed stack, or on a database here. Both answer the same events."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from psycopg.errors import InsufficientPrivilege

from captcha_pipeline.admin.operations import MAX_PAGE, Json, operate
from captcha_pipeline.config import Settings, load_settings
from captcha_pipeline.model.states import State
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database, DatabaseUnavailable
from captcha_pipeline.store.migrate import FIRST_MIGRATION, pending_migrations
from captcha_pipeline.store.onlooker import Onlooker
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.local.hosting import open_database, upgrade
from captcha_pipeline_cli.local.state import DEFAULT_STATE, visit_state
from captcha_pipeline_cli.output.printing import note

if TYPE_CHECKING:
    from captcha_pipeline_cli.admin.stack import Stack

_READING = ("status", "show", "list", "events", "checks", "doctor", "settings")
_NO_TABLES = "This database has no tables of captcha-pipeline. Check that it is the right one, or run some jobs first."


class Backend(Protocol):
    def ask(self, action: str, **arguments: Any) -> Json:
        """Raises Refused, DatabaseUnavailable or UserError."""


class Local:
    """It wakes no job: it has no queue, and the sweeper of a `run` or `worker` does so within a second.

    Only an action that writes brings the tables up to date. Whoever just looks must not upgrade a shared database.
    """

    def __init__(self, database: Database, settings: Settings, *, create: bool) -> None:
        self._database, self._settings, self._create = database, settings, create
        try:
            self._pending = pending_migrations(self._database, patience=3)
        except DatabaseUnavailable as error:
            raise UserError(f"Cannot reach Postgres: {error}") from None

    def ask(self, action: str, **arguments: Any) -> Json:
        signs_in = action == "doctor" and any(target.sign_in for target in self._settings.targets.values())
        writes = action not in _READING or signs_in or arguments.get("run") or arguments.get("run_id")
        is_new = self._create and FIRST_MIGRATION in self._pending
        pipeline = self.pipeline if writes or is_new or not self._pending else self._looking_on
        return operate(pipeline, {"action": action, **arguments})

    @cached_property
    def pipeline(self) -> Pipeline:
        if self._pending:
            upgrade(self._database)
            self._pending = []
        return self._new_pipeline()

    @cached_property
    def _looking_on(self) -> Pipeline:
        if FIRST_MIGRATION in self._pending:
            note(_NO_TABLES)
        pipeline = self._new_pipeline()
        pipeline.store = Onlooker(self._database, self._settings)
        return pipeline

    def _new_pipeline(self) -> Pipeline:
        key = os.environ.get("CAPTCHAAI_API_KEY", "").strip()
        return Pipeline(self._settings, self._database, key, send_wakes=None)


@dataclass(frozen=True)
class Place:
    """A command's flags for where to act."""

    stack: str | None
    profile: str | None
    region: str | None
    state: Path | None
    database_url: str | None
    config: Path | None = None

    def __post_init__(self) -> None:
        if sum(flag is not None for flag in (self.stack, self.state, self.database_url)) > 1:
            raise UserError("Give only one of --stack, --state and --database-url.")
        if self.stack == "":
            raise UserError("--stack is empty. Give the stack's name, such as CaptchaPipeline.")
        if not self.stack and (self.profile or self.region):
            raise UserError("--profile and --region are for a deployed stack. Add --stack NAME.")
        if self.stack and self.config:
            raise UserError("A stack uses the settings that it was deployed with. Remove --config.")

    def deployed(self, instead: str = "") -> "Stack":
        """`instead` says what someone who has no stack should do."""
        if not self.stack:
            raise UserError(f"This command acts on a deployed stack: give --stack NAME. Without one, {instead}.")
        from captcha_pipeline_cli.admin.stack import Stack  # late: boto3 is slow to import

        return Stack(self.stack, self.profile, self.region)

    @contextmanager
    def open(self, settings: Settings | None = None, *, create: bool = False) -> Iterator[Backend]:
        """Locally, the default settings serve every action that only reads or manages jobs."""
        if self.stack:
            yield self.deployed()
            return
        if self.state and str(self.state) in set(State) and not self.state.exists():
            raise UserError(f"--state names a folder. To list the {self.state} jobs: results --only {self.state}")
        with ExitStack() as exits:
            conninfo = self.database_url
            if conninfo is None:
                conninfo = exits.enter_context(visit_state(self.state or DEFAULT_STATE, create))
            database = exits.enter_context(open_database(conninfo, migrate=False))
            try:
                yield Local(database, settings or Settings(), create=create)
            except InsufficientPrivilege as error:
                raise UserError(f"Postgres refused: {error.diag.message_primary}. Grant it to this role.") from None

    def local_settings(self) -> Settings | None:
        return None if self.stack else load_settings(self.config)

    def ask(self, action: str, **arguments: Any) -> Json:
        with self.open() as backend:
            return backend.ask(action, **arguments)


def pages(backend: Backend, **arguments: Any) -> Iterator[Json]:
    """Each answer to `list`, to its last page."""
    after: int | None = 0
    while after is not None:
        page = backend.ask("list", **arguments, after=after, limit=MAX_PAGE)
        yield page
        after = page["next"]
