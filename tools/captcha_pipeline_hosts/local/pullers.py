"""Threads that take their jobs straight from Postgres, so that none waits for a message."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.listener import Change, Listener
from captcha_pipeline.model.states import State
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_hosts.local.resources import CONNECTIONS, SIGNAL_CHECK, handler_count, repeating

_LONGEST_ASK = 1  # seconds. A claim whose commit had to be repeated announces no change


class Pullers(Listener):
    """The listener of a pipeline that has `pulls=True`. A thread lives for as long as it finds jobs that may start.

    Few ask for a job at once. More would crowd the running jobs out of the connections and the admission lock.
    """

    _run_next: Callable[[], bool]

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._threads = 0
        self._most_threads = 0  # while it is not running
        self._missed_a_call = False
        self._askers: dict[threading.Thread, Deadline] = {}
        self._most_askers = 1

    @contextmanager
    def running(
        self, pipeline: Pipeline, *, among: Collection[str] | None = None, checks_only: bool = False, alone: bool = True
    ) -> Iterator[None]:
        """Leaving the block starts no more jobs, and waits for those in flight, unless an exception leaves it.

        Unless these are the pipeline's only pullers, a job whose page was loaded ahead counts as in flight.
        """
        self._run_next = partial(pipeline.run_next, ahead=True, among=among, checks_only=checks_only)
        self._most_askers = min(1 + pipeline.settings.provider.threads // 50, CONNECTIONS - 1)
        self._most_threads = handler_count(pipeline.settings)
        try:
            # Nothing announces that a gate has opened with time, or that another worker has left a slot free.
            with repeating(self.work_available, pipeline.settings, "looker"):
                yield
        finally:
            self.stop(pipeline if alone else None)
        with self._changed:
            while self._threads:
                self._changed.wait(SIGNAL_CHECK)

    def stop(self, pipeline: Pipeline | None) -> None:
        """Returns at once. A job whose page this pipeline has loaded ahead goes back to the backlog."""
        with self._changed:
            self._most_threads = 0
        if pipeline:
            pipeline.stop_starting()

    def job_changed(self, change: Change) -> None:
        with self._changed:
            if change.state is State.SOLVING and self._askers.pop(threading.current_thread(), None) is not None:
                self.work_available()  # that thread is now busy, and the next job may fit too

    def work_available(self) -> None:
        with self._changed:
            self._missed_a_call = self._threads >= self._most_threads or self._enough_are_asking()
            if self._missed_a_call:
                return
            self._threads += 1
            thread = threading.Thread(target=self._pull, name="handler", daemon=True)
            self._let_ask(thread)
        thread.start()

    def _pull(self) -> None:
        while self._goes_on(has_run=self._run_next()):
            pass

    def _goes_on(self, *, has_run: bool) -> bool:
        with self._changed:
            was_asking = self._askers.pop(threading.current_thread(), None) is not None
            # After an attempt it has no news of its own: whatever that freed was announced.
            is_wanted = self._missed_a_call or (has_run and was_asking)
            if self._most_threads and is_wanted and not self._enough_are_asking():
                self._missed_a_call = False
                self._let_ask(threading.current_thread())
                return True
            self._threads -= 1
            self._changed.notify_all()
            return False

    def _let_ask(self, thread: threading.Thread) -> None:
        self._askers[thread] = Deadline.after(_LONGEST_ASK)

    def _enough_are_asking(self) -> bool:
        return sum(until.left > 0 for until in self._askers.values()) >= self._most_askers
