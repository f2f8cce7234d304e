"""Where a command acts: on a deployed stack, or on a database here. Both answer the same events."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from captcha_pipeline.admin.operations import MAX_PAGE, Json, operate
from captcha_pipeline.config import Settings, load_settings
from captcha_pipeline.model.states import State
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.local.hosting import open_database
from captcha_pipeline_cli.local.state import DEFAULT_STATE, visit_state

if TYPE_CHECKING:
    from captcha_pipeline_cli.admin.stack import Stack


class Backend(Protocol):
    def ask(self, action: str, **arguments: Any) -> Json:
        """Raises Refused, DatabaseUnavailable or UserError."""


class Local:
    """It wakes no job: it has no queue, and the sweeper of a `run` or `worker` does so within a second."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def ask(self, action: str, **arguments: Any) -> Json:
        return operate(self._pipeline, {"action": action, **arguments})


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
        """Locally, the default settings serve every action that only reads or steers jobs."""
        if self.stack:
            yield self.deployed()
            return
        if self.state and str(self.state) in set(State) and not self.state.exists():
            raise UserError(f"--state names a folder. To list the {self.state} jobs: results --only {self.state}")
        with ExitStack() as exits:
            conninfo = self.database_url
            if conninfo is None:
                conninfo = exits.enter_context(visit_state(self.state or DEFAULT_STATE, create))
            database = exits.enter_context(open_database(conninfo))
            key = os.environ.get("CAPTCHAAI_API_KEY", "").strip()
            yield Local(Pipeline(settings or Settings(), database, key, send_wakes=None))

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
