"""Where a command acts: on a deployed stack, a state folder or a database of the user's own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from psycopg.errors import InsufficientPrivilege

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import ConfigError, Settings, load_settings
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.operation import A, Operation
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.local import Local
from captcha_pipeline_hosts.local.resources import open_database
from captcha_pipeline_hosts.local.state import DEFAULT_STATE, visit_state

if TYPE_CHECKING:
    from captcha_pipeline_client.backends.stack import Stack


@dataclass(frozen=True)
class Place:
    """A command's flags for where to act."""

    stack: str | None = None
    profile: str | None = None
    region: str | None = None
    state: Path | None = None
    database_url: str | None = None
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
        from captcha_pipeline_client.backends.stack import Stack  # late: boto3 is slow to import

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
                yield Local(database, settings or Settings(), may_upgrade=create or self.database_url is None)
            except InsufficientPrivilege as error:
                raise UserError(f"Postgres refused: {error.diag.message_primary}. Grant it to this role.") from None

    def local_settings(self) -> Settings | None:
        return None if self.stack else load_settings(self.config)

    def settings_if_any(self) -> Settings | None:
        """For a command that can do without them. Only a file that was named must load."""
        try:
            return self.local_settings()
        except ConfigError:
            if self.config:
                raise
            return None

    def perform(self, operation: Operation[A], settings: Settings | None = None) -> A:
        with self.open(settings) as backend:
            return backend.perform(operation)
