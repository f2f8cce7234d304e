"""A state folder or a database, whose jobs run in this process."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.listener import Listener
from captcha_pipeline.operations.kept_replies import ReadReceipts
from captcha_pipeline.operations.lookups import look_up_now
from captcha_pipeline.operations.operation import A, Operation
from captcha_pipeline.operations.remedies import LiftForRun
from captcha_pipeline.store import Database
from captcha_pipeline_client.backends.backend import notices
from captcha_pipeline_client.backends.job_queue import Accepted
from captcha_pipeline_client.backends.local import PATIENCE, Local
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches.destination import Destination
from captcha_pipeline_client.batches.rows import PlannedRow, Step
from captcha_pipeline_client.sheets import Entry, JobFile
from captcha_pipeline_hosts.local.batch_worker import BatchWorker
from captcha_pipeline_hosts.local.resources import api_key
from captcha_pipeline_hosts.local.shortlist import Shortlist


class LocalDestination(Destination):
    runs_jobs_here = True

    def __init__(
        self, place: Place, name: str, settings: Settings, database: Database, key: str | None, *, standing: bool
    ) -> None:
        super().__init__(place, name, settings, Local(database, settings, may_upgrade=True))
        self._key = os.environ.get("CAPTCHAAI_API_KEY", "").strip() if key is None else key
        self.is_indexed, self._is_standing = key is None, standing
        # A machine that shares its settings with a deployment must not run that one's checks as well.
        if not standing or place.database_url:
            settings = settings.without_watching()
        self.worker = BatchWorker(settings, database, self._key, owns_database=not (standing or place.database_url))
        self.store = self.worker.pipeline.store

    def at_the_site(self, operation: Operation[A]) -> A:
        return operation.perform(self.worker.pipeline, Deadline.after(PATIENCE))

    def prepare(self, rows: list[PlannedRow]) -> None:
        if not self._key:
            api_key(row.lane.type for row in rows)
        if any(row.step is Step.REPLACE for row in rows):
            self.worker.pipeline.sweep()  # a killed run may have left some of them solving

    def before_comparing(self, targets: set[str]) -> None:
        """A held target's form cannot be loaded. A console's plan may be only a look, so it lifts nothing."""
        if not self._is_standing:
            self.lift_holds(targets)

    def lift_holds(self, targets: set[str]) -> None:
        for stop in self.backend.perform(LiftForRun(targets=sorted(targets))).lifted if targets else ():
            notices.info("Lifted %s: %s", f"the hold on {stop.target}" if stop.target else "the pause", stop.detail)

    def running(
        self, jobs: JobFile, rows: list[PlannedRow], shortlist: Shortlist, listener: Listener
    ) -> AbstractContextManager[None]:
        return self.worker.running(shortlist, [row.job_id for row in rows], jobs.attached.folder.root, listener)

    def hand_over(self, entries: list[Entry]) -> Iterator[Accepted]:
        message_ids = self.worker.take_in([entry.body for entry in entries])
        return map(Accepted, (entry.job_id for entry in entries), message_ids)

    def wake_workers(self) -> None:
        self.worker.work_available()

    def finish(self, unknown: list[str], should_stop: Callable[[], bool]) -> None:
        def on_wait() -> None:
            notices.info("Looking unknown jobs up, within the target's rate. Stopping the batch skips this.")

        if unknown:
            look_up_now(self.worker.pipeline, unknown, should_stop, on_wait)
        while not should_stop() and not self.backend.perform(ReadReceipts()).is_done:
            pass
