"""A worker in a process of its own. Like a Lambda sandbox, it takes one event at a time and stays warm."""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database, DatabaseUnavailable
from captcha_pipeline_functions.batch import handle_batch

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "pytest"])  # each child runs the main script's imports again
_starting = threading.Lock()


class Worker:
    """The parent's end. `queue` takes the worker's calls; `prepare(pipe)` runs first in the child, to patch it."""

    def __init__(self, settings, conninfo, key, queue, prepare=None):
        self.records = []
        self._queue = queue
        self._pipe, theirs = _processes.Pipe()
        self._process = _processes.Process(target=_serve, args=(theirs, settings, conninfo, key, prepare), daemon=True)
        with _starting, theirs:
            self._process.start()

    def invoke(self, records):
        """Without records, it sweeps."""
        self.records = records
        self.tell(records)

    def tell(self, message):
        with suppress(OSError):  # `wait` reports the death
            self._pipe.send(message)

    def wait(self):
        """Serves the worker's calls until it has "returned", "died", or "halted" where `prepare` made it."""
        while True:
            try:
                call, *arguments = self._pipe.recv()
            except (EOFError, OSError):
                return "died"
            if call == "returned":
                self._queue.settle(self.records, *arguments)
                self.records = []
            if call in ("returned", "halted"):
                return call
            getattr(self._queue, call)(*arguments)

    def kill(self):
        self._signal(signal.SIGKILL)

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def close(self):
        self.kill()
        with _starting:
            self._process.join()
        self._pipe.close()

    def _signal(self, number):
        with _starting, suppress(ProcessLookupError):
            if self._process.is_alive():
                os.kill(self._process.pid, number)


class _ParentsQueue:
    def __init__(self, pipe):
        self._pipe = pipe

    def hide(self, receipt, seconds):
        self._pipe.send(("hide", receipt, seconds))

    def send_wakes(self, bodies):
        self._pipe.send(("send_wakes", bodies))


def _serve(pipe, settings, conninfo, key, prepare):
    logging.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    if prepare:
        prepare(pipe)
    queue = _ParentsQueue(pipe)
    pipeline = Pipeline(settings, Database(conninfo), key, queue.send_wakes)
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(("returned", _handle(pipe.recv(), pipeline, queue)))


def _handle(records, pipeline, queue):
    if records:
        timeout = Deadline.after(pipeline.settings.function_timeout)
        return handle_batch({"Records": records}, lambda: timeout.left, pipeline, queue)
    with suppress(DatabaseUnavailable):
        pipeline.sweep()
    return {"batchItemFailures": []}
