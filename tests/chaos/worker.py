"""A worker in a process of its own, which takes one event at a time and stays warm.

In Lambda's shape it runs the event's job. One that `pulls` only takes the messages in, and runs jobs on its threads.
"""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.delivery import Delivery, Done
from captcha_pipeline.model.listener import Listener
from captcha_pipeline.model.states import State
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.store import Database, DatabaseUnavailable
from captcha_pipeline_functions.batch import handle_batch
from captcha_pipeline_functions.sqs import give_back
from captcha_pipeline_hosts.local.intake import Intake
from captcha_pipeline_hosts.local.pullers import Pullers
from captcha_pipeline_hosts.local.resources import CONNECTIONS, sweeping

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "pytest"])  # each child runs the main script's imports again
_starting = threading.Lock()


class Worker:
    """The parent's end. `queue` takes the worker's calls; `prepare(pipe)` runs first in the child, to patch it."""

    def __init__(self, settings, conninfo, key, queue, prepare=None, *, pulls=False):
        self.settings, self.pulls = settings, pulls
        self.records = []
        self.job_ids = set()  # of its attempts under way
        self._queue = queue
        self._pipe, theirs = _processes.Pipe()
        arguments = (_serve_as_puller if pulls else _serve_as_lambda, theirs, settings, conninfo, key, prepare)
        self._process = _processes.Process(target=_start, args=arguments, daemon=True)
        with _starting, theirs:
            self._process.start()

    def invoke(self, records):
        """Without records, a worker in Lambda's shape sweeps."""
        self.records = records
        self.tell(records)

    def retire(self):
        """Returns once it has finished the jobs in flight."""
        self.tell(None)
        self.wait()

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
            if call == "working":
                job_id, is_working = arguments
                self.job_ids = self.job_ids | {job_id} if is_working else self.job_ids - {job_id}
            else:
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


class _Parent(Listener):
    """The child's queue, and its listener: the parent must know which jobs a worker has, to kill the right one."""

    def __init__(self, pipe):
        self._pipe, self._sending = pipe, threading.Lock()

    def hide(self, receipt, seconds):
        self._send("hide", receipt, seconds)

    def send_wakes(self, bodies):
        self._send("send_wakes", bodies)

    def job_changed(self, change):
        self._send("working", change.job_id, change.state in (State.SOLVING, State.POSTING))

    def serve(self, handle):
        """Answers events until the parent retires this worker."""
        while (records := self._pipe.recv()) is not None:
            self._send("returned", handle(records))

    def _send(self, *message):
        with self._sending:
            self._pipe.send(message)


class _PullingParent(_Parent):
    def __init__(self, pipe):
        super().__init__(pipe)
        self.pullers = Pullers()
        self.work_available = self.pullers.work_available

    def job_changed(self, change):
        super().job_changed(change)
        self.pullers.job_changed(change)


def _start(serve, pipe, settings, conninfo, key, prepare):
    logging.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    if prepare:
        prepare(pipe)
    with suppress(EOFError, BrokenPipeError):
        serve(pipe, settings, conninfo, key)


def _serve_as_lambda(pipe, settings, conninfo, key):
    parent = _Parent(pipe)
    pipeline = Pipeline(settings, Database(conninfo), key, parent.send_wakes, parent)

    def handle(records):
        if records:
            timeout = Deadline.after(settings.function_timeout)
            return handle_batch({"Records": records}, lambda: timeout.left, pipeline, parent)
        with suppress(DatabaseUnavailable):
            pipeline.sweep()
        return {"batchItemFailures": []}

    parent.serve(handle)


def _serve_as_puller(pipe, settings, conninfo, key):
    """Put together as the `worker` command is."""
    parent = _PullingParent(pipe)
    pipeline = Pipeline(settings, Database(conninfo, CONNECTIONS), key, parent.send_wakes, parent, pulls=True)

    def handle(records):
        futures = [intake.add(_delivery(record)) for record in records]
        failures = []
        for record, future in zip(records, futures, strict=True):
            if not isinstance(outcome := future.result(), Done):
                give_back(parent, record["receiptHandle"], outcome)
                failures.append({"itemIdentifier": record["messageId"]})
        return {"batchItemFailures": failures}

    with Intake(pipeline) as intake, parent.pullers.running(pipeline), sweeping(pipeline):
        parent.serve(handle)


def _delivery(record):
    receives = int(record["attributes"]["ApproximateReceiveCount"])
    return Delivery(record["messageId"], record["body"], receives, can_wait=False)
