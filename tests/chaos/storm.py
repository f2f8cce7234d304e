"""Worker processes behind the queue, and the mishaps that befall them."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.chaos.sqs import Sqs
from tests.chaos.worker import Worker

WORKERS = 20  # in Lambda's shape, beside a sweeper
PULLERS = 4
LOST_WAKES = 0.005


class LossyQueue(Sqs):
    def __init__(self, visibility_timeout, seed, counts):
        super().__init__(visibility_timeout)
        self._random, self._counts = random.Random(f"{seed} wakes"), counts

    def send_wakes(self, bodies):
        for body in bodies:
            if self._random.random() < LOST_WAKES:
                self._counts["lost wakes"] += 1
            else:
                self.send([body])

    def hide(self, receipt, seconds):
        """The delays for a database outage are not settings, so they are compressed here."""
        super().hide(receipt, min(seconds, self._visibility_timeout))


class Storm:
    """The caller may change `settings` and `shapes` at any time. Workers that no longer fit are drained."""

    def __init__(self, settings, postgres, key, seed, prepare):
        self.settings = settings
        self.shapes = set()  # "lambda", "pulling" or both
        self.counts = Counter()
        self.queue = LossyQueue(settings.timing.visibility_timeout, seed, self.counts)
        self._postgres, self._key, self._seed, self._prepare = postgres, key, seed, prepare
        self._workers = {}
        self._to_drain = None
        self.jobs_ended = 0  # the caller keeps it up to date
        self.calm = threading.Event()  # once set, no new mishap starts
        self._over = threading.Event()

    @contextmanager
    def raging(self, more_mishaps, spacing):
        """Yields a function that raises what any of the storm's own threads has raised."""
        # By the work done, not by the clock, so that a slow machine meets no more mishaps than a fast one.
        mean_jobs_apart = {
            self._kill: 25,
            self._drain: 100,
            self._freeze: 200,
            self._duplicate: 4,
            self._send_again: 15,
            self._crash_database: 250,
            self._redrive: 250,
            **more_mishaps,
        }
        with ThreadPoolExecutor(1 + WORKERS + PULLERS + len(mean_jobs_apart)) as pool:
            threads = [pool.submit(self._keep_worker, number) for number in range(1 + WORKERS + PULLERS)]
            threads += [pool.submit(self._repeat, mishap, jobs * spacing) for mishap, jobs in mean_jobs_apart.items()]
            try:
                yield lambda: [thread.result() for thread in threads if thread.done()]
            finally:
                self.calm.set()
                self._over.set()

    @property
    def is_up_to_date(self):
        return all(worker.settings is self.settings for worker in self._workers.copy().values())

    def kill_worker_of(self, job_id):
        for worker in self._busy_workers():
            if job_id in worker.job_ids:
                worker.kill()
                self.counts["kills"] += 1

    def _keep_worker(self, number):
        """Number 0 is the sweeper. A worker that died is replaced, and its messages return in their own time."""
        generator = random.Random(f"{self._seed} worker {number}")
        pulls = number > WORKERS
        while not self._over.wait(0.05):
            if self._wants(pulls):
                worker = Worker(
                    self.settings, self._postgres.conninfo, self._key, self.queue, self._prepare, pulls=pulls
                )
                self._workers[number] = worker
                try:
                    self._feed(worker, generator, is_sweeper=not number)
                finally:
                    del self._workers[number]
                    worker.close()

    def _wants(self, pulls):
        return ("pulling" if pulls else "lambda") in self.shapes

    def _feed(self, worker, generator, is_sweeper):
        while not self._over.is_set():
            if worker is self._to_drain or worker.settings is not self.settings or not self._wants(worker.pulls):
                worker.retire()
                self.counts["drains"] += 1
                return
            records = [] if is_sweeper else self.queue.receive(10 if worker.pulls else generator.choice([1, 1, 1, 3]))
            if not records:
                time.sleep(self.settings.timing.sweep_interval / PULLERS if is_sweeper else 0.03)
            if records or is_sweeper or worker.pulls:  # a puller's own calls are served only during an event
                worker.invoke(records)
                if worker.wait() == "died":
                    return

    def _repeat(self, mishap, mean_jobs_apart):
        generator = random.Random(f"{self._seed} {mishap.__name__}")
        due = mean_jobs_apart * generator.uniform(0.1, 0.5)
        while not self.calm.wait(generator.uniform(0.02, 0.1)):
            if self.jobs_ended >= due:
                mishap(generator)
                due += mean_jobs_apart * generator.uniform(0.2, 1.8)

    def _busy_workers(self):
        return [worker for number, worker in sorted(self._workers.copy().items()) if worker.job_ids or not number]

    def _kill(self, generator):
        if busy := self._busy_workers():
            generator.choice(busy).kill()
            self.counts["kills"] += 1

    def _drain(self, generator):
        if busy := self._busy_workers():
            self._to_drain = generator.choice(busy)

    def _freeze(self, generator):
        if busy := self._busy_workers():
            worker = generator.choice(busy)
            worker.freeze()
            self.counts["freezes past the lease"] += 1
            self.calm.wait(self.settings.timing.visibility_timeout + 1)
            worker.thaw()

    def _duplicate(self, generator):
        in_flight = [message for message in self.queue.messages.copy().values() if message.receives]
        if candidates := generator.choice([in_flight, self.queue.deleted[-50:]]):
            self.queue.duplicate(generator.choice(candidates))
            self.counts["duplicate deliveries"] += 1

    def _send_again(self, generator):
        """A producer that repeats itself: the same body under a new id."""
        if sent := [message for message in self.queue.deleted if not message.body.startswith('{"_wake"')]:
            self.queue.send([generator.choice(sent).body])
            self.counts["jobs sent again"] += 1

    def _crash_database(self, generator):
        self._postgres.stop(immediate=True)
        time.sleep(generator.uniform(0, 1))
        self._postgres.start()
        self.counts["database crashes"] += 1

    def _redrive(self, _):
        self.counts["messages redriven"] += self.queue.redrive(at_most=20)  # or a long run would do little else
