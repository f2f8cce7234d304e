"""Runs a file's jobs until each has ended, those that are left cannot start, or a signal asks to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.attachments import FileSource
from captcha_pipeline.model.listener import Change, Listener
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.lookups import look_up_now
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.lanes import ACCOUNT_GATE, PAUSE_GATE, Gate
from captcha_pipeline.store import Database, backlog, gates, holds
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_client.batches.feeder import Feeder
from captcha_pipeline_client.batches.ledger import Ledger
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_hosts.local.pullers import Pullers
from captcha_pipeline_hosts.local.resources import sweeping

_PATIENCE = 30  # with Postgres, in seconds


class Runner(Listener):
    """Making one lifts the holds and an account's pause. Raises DatabaseUnavailable.

    If `run` leaves jobs that cannot start, `account_pause` says why, or `held` and `unreachable`, by target.
    """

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
        self._jobs, self._feeder, self._pullers = jobs, Feeder(), Pullers()
        # A machine that shares its settings with a deployment must not run that one's checks as well.
        settings = settings.model_copy(update={"checks": {}, "notify_url": None})
        self.pipeline = Pipeline(settings, database, key, self._feeder.send_wakes, self, files=files, pulls=True)
        self.ledger = Ledger(jobs, self.pipeline.store, retry_failed=retry_failed, limit=limit)
        self.account_pause: Gate | None = None
        self.held: dict[str, str] = {}
        self.unreachable: dict[str, str] = {}
        self._ended = self.ledger.ended_before
        self._counting = threading.Lock()
        self._news: SimpleQueue[None] = SimpleQueue()  # unlike an Event, safe to use in a signal handler
        self._interrupted = False
        self._told_of_pause = False
        for target, detail in self.pipeline.store.run(Deadline.after(_PATIENCE), _start_afresh).items():
            note(f"Lifted the hold on {target}: {detail}")

    def work_available(self) -> None:
        self._pullers.work_available()

    def job_changed(self, change: Change) -> None:
        self._pullers.job_changed(change)
        with self._counting:
            self._ended += change.state.ended
        if self._ended == len(self.ledger) or change.reason is Reason.ACCOUNT_ERROR:
            self._news.put(None)

    def run(self) -> None:
        with self._catching_signals():
            if self.ledger.ended_before < len(self.ledger):
                self._run_jobs()
            look_up_now(
                self.pipeline,
                (entry.job_id for entry in self._jobs.entries()),
                should_stop=lambda: self._interrupted,
                on_wait=lambda: note("Looking unknown jobs up, within the target's rate. Ctrl-C skips this."),
            )

    def _run_jobs(self) -> None:
        pipeline = self.pipeline
        self._feeder.send(self.ledger.bodies_to_send())
        with (
            progress("Ended", len(self.ledger), self._ended) as show_progress,
            sweeping(pipeline),
            self._pullers.running(pipeline, among=self.ledger.chosen),
        ):
            while not self._interrupted:
                show_progress(self._ended)
                if not self._feeder.feed(pipeline):
                    if self._is_over():
                        return
                    with suppress(Empty):
                        self._news.get(timeout=1)  # other workers on the database send none
            self._pullers.stop(pipeline)
            note("Letting the jobs in flight finish. Another Ctrl-C stops at once, and may leave some unknown.")

    def _is_over(self) -> bool:
        if self.ledger.all_ended(messages_are_out=False):
            return True
        shut = self.pipeline.store.run(Deadline.after(_PATIENCE), gates.shut_now)
        if PAUSE_GATE in shut and not self._told_of_pause:
            note("The pipeline is paused. Jobs wait until `captcha-pipeline resume`.")
        self._told_of_pause = PAUSE_GATE in shut
        self.account_pause = shut.get(ACCOUNT_GATE)
        self.held, self.unreachable = self.pipeline.store.run(Deadline.after(_PATIENCE), self._what_blocks_the_rest)
        return bool(self.account_pause or self.held or self.unreachable)

    def _what_blocks_the_rest(self, tx: Transaction) -> tuple[dict[str, str], dict[str, str]]:
        """Nothing, while any target can go on."""
        left = set(backlog.targets_with_work(tx, self.ledger.chosen))
        held = {target: detail for target, detail in holds.held_targets(tx).items() if target in left}
        left -= held.keys()
        unreachable = {target: gate.detail for target, gate in gates.exhausted_breakers(tx).items() if target in left}
        return (held, unreachable) if left == unreachable.keys() else ({}, {})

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


def _start_afresh(tx: Transaction) -> dict[str, str]:
    """Returns the holds that it lifted."""
    tx.lock_admission()
    held = holds.held_targets(tx)
    holds.lift_all(tx)
    gates.lift(tx, ACCOUNT_GATE)
    return held
