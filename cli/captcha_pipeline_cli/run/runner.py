"""Runs a file's jobs until each has ended, the account is refused, or a signal asks to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.attachments import FileSource
from captcha_pipeline.model.listener import Change, Listener
from captcha_pipeline.model.states import Reason
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.admission import ACCOUNT_GATE, PAUSE_GATE, Gate
from captcha_pipeline.store import Database, gates
from captcha_pipeline_cli.jobfiles import JobFile
from captcha_pipeline_cli.local.hosting import handler_count, sweeping
from captcha_pipeline_cli.local.queue import LocalQueue
from captcha_pipeline_cli.local.workers import local_workers
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_cli.run.ledger import Ledger


class Runner(Listener):
    def __init__(
        self,
        jobs: JobFile,
        settings: Settings,
        database: Database,
        key: str,
        *,
        retry_failed: bool,
        limit: int | None = None,
        files: FileSource | None = None,
    ) -> None:
        self.held: dict[str, str] = {}
        self.unreachable: dict[str, str] = {}
        self._queue = LocalQueue(settings.timing.visibility_timeout, single_file=True)
        self.pipeline = Pipeline(settings, database, key, self._queue.send_wakes, self)
        self.ledger = Ledger(jobs, self.pipeline.store, retry_failed=retry_failed)
        self.account_pause: Gate | None = None
        self._ended = self.ledger.ended_before
        self._counting = threading.Lock()
        self._news: SimpleQueue[None] = SimpleQueue()  # unlike an Event, safe to use in a signal handler
        self._interrupted = False
        self._told_of_pause = False
        self.pipeline.store.run(Deadline.after(10), gates.lift, ACCOUNT_GATE)

    def job_changed(self, change: Change) -> None:
        self._queue.recorded()
        with self._counting:
            self._ended += change.state.ended
        if self._ended == len(self.ledger) or change.reason is Reason.ACCOUNT_ERROR:
            self._news.put(None)

    def run(self) -> None:
        pipeline = self.pipeline
        if self.ledger.ended_before == len(self.ledger):
            return
        self._queue.send(self.ledger.bodies_to_send())
        with (
            self._catching_signals(),
            progress("Ended", len(self.ledger), self._ended) as show_progress,
            sweeping(pipeline),
            local_workers(pipeline, self._queue, handler_count(pipeline.settings)),
        ):
            while not self._is_over():
                show_progress(self._ended)
                self._wait_for_news()
            if self._interrupted:
                self._queue.close()
                note("Letting the jobs in flight finish. Another Ctrl-C stops at once, and may leave some unknown.")

    def _is_over(self) -> bool:
        if self._interrupted or self.ledger.all_ended(messages_are_out=not self._queue.is_empty):
            return True
        shut = self.pipeline.store.run(Deadline.after(30), gates.shut_now)
        if PAUSE_GATE in shut and not self._told_of_pause:
            note("The pipeline is paused. Jobs wait until `captcha-pipeline resume`.")
        self._told_of_pause = PAUSE_GATE in shut
        self.account_pause = shut.get(ACCOUNT_GATE)
        return self.account_pause is not None

    def _wait_for_news(self) -> None:
        try:
            self._news.get(timeout=1)  # other workers on the database send none
        except Empty:
            return

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def interrupt(*_: object) -> None:
            if self._interrupted:
                raise KeyboardInterrupt
            self._interrupted = True
            self._news.put(None)

        previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
