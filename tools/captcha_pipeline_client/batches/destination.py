"""Where batches are filed: what a plan and a filing need of a state folder, a database or a stack."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings
from captcha_pipeline.model.listener import Listener
from captcha_pipeline.operations.operation import A, Operation
from captcha_pipeline.store import Store, seats
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.job_queue import Accepted
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches.rows import PlannedRow
from captcha_pipeline_client.sheets import Entry, JobFile
from captcha_pipeline_hosts.local.shortlist import Shortlist


class RunningFiling(Protocol):
    def stop(self) -> None: ...

    def wait(self, timeout: float | None = None) -> bool: ...

    def shares_rows_with(self, rows: list[PlannedRow]) -> bool: ...


class Destination:
    """For any thread. This class can only plan: it is what a dry run gets. Its subclasses also file."""

    runs_jobs_here = False
    has_records = True  # False where no database has been made yet
    store: Store | None = None  # if this process can reach the database itself
    is_indexed = True  # whether the user's index of filings applies to it
    patience = 30.0  # seconds for which a filing puts up with getting no answer
    longest_pause = 1.0  # between two looks at the jobs
    batch_size = 100  # of the jobs that are handed over at once

    def __init__(self, place: Place, name: str, settings: Settings, backend: Backend) -> None:
        self.place, self.name, self.settings, self.backend = place, name, settings, backend
        self.filings: list[RunningFiling] = []
        self.filings_started = 0
        self.starting = threading.Lock()

    def at_the_site(self, operation: Operation[A]) -> A:
        """Performs an operation that loads a page, in a session that the jobs can go on with."""
        return self.backend.perform(operation)

    def seated(self, target: str, deadline: Deadline) -> AbstractContextManager[None]:
        """No job uses the target's account within this block. Raises Wait."""
        return seats.seated(self.store, target, deadline) if self.store else nullcontext()

    def before_comparing(self, targets: set[str]) -> None:
        """A plan is about to load these targets' forms."""

    def lift_holds(self, targets: set[str]) -> None:
        """Those that a new batch may have fixed. A stack's holds are its operator's to lift."""

    def prepare(self, rows: list[PlannedRow]) -> None:
        """Before a filing's thread starts. Raises UserError if the rows cannot be filed here."""
        raise UserError(f"{self.name} was opened only to be read, so nothing can be filed.")

    def upload(self, jobs: JobFile, rows: list[PlannedRow], on_progress: Callable[[int, int], None]) -> None:
        """Puts the rows' attachments where the workers find them."""

    def running(
        self, jobs: JobFile, rows: list[PlannedRow], shortlist: Shortlist, listener: Listener
    ) -> AbstractContextManager[None]:
        """The rows' jobs can start within this block."""
        return nullcontext()

    def hand_over(self, entries: list[Entry]) -> Iterator[Accepted]:
        raise NotImplementedError

    def wake_workers(self) -> None:
        """More jobs are on a shortlist."""

    def holds_messages(self) -> bool:
        """Whether a job that was handed over, and is not recorded yet, may still be on its way."""
        return False

    def finish(self, unknown: list[str], should_stop: Callable[[], bool]) -> None:
        """Looks these jobs up at the site, and fills in missing receipts, where no sweeper stays on to do so."""
