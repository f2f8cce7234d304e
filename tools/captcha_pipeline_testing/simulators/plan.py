"""The provider's tasks and threads. Nothing runs in the background: `advance` catches up with the clock."""

import heapq
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from math import inf


@dataclass(eq=False)
class Task:
    """Live from `accepted_at` to `ends_at`, whether or not anybody polls it. Times are on the monotonic clock."""

    id: str
    type: str
    job_id: str | None
    weight: int
    solve_time: float
    parameters: dict[str, str] = field(repr=False)  # as submitted, less the key and the image
    image: bytes | None = field(repr=False)
    accepted_at: float = field(default_factory=time.monotonic)
    started_at: float | None = None  # None while it is silently queued
    ends_at: float = inf
    solvable: bool = True
    answer: str = field(default="", repr=False)
    reads: int = 0  # polls that were given its result
    spent: bool = False  # its answer has been shown to a site


class Plan:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.foreign = 0  # threads that someone else holds
        self.live: dict[str, Task] = {}
        self.peak_weight = 0
        self.peak_tasks: Counter[str] = Counter()
        self._live_weight = 0
        self._live_tasks: Counter[str] = Counter()
        self._running_weight = 0
        self._queue: deque[Task] = deque()
        self._ends: list[tuple[float, str]] = []

    @property
    def working(self) -> int:
        return self._running_weight + self.foreign

    def has_capacity(self, weight: int) -> bool:
        return self.working + weight <= self.threads

    def accept(self, task: Task) -> None:
        self.advance()
        self.live[task.id] = task
        self._live_weight += task.weight
        self._live_tasks[task.type] += 1
        self.peak_weight = max(self.peak_weight, self._live_weight)
        self.peak_tasks[task.type] = max(self.peak_tasks[task.type], self._live_tasks[task.type])
        self._queue.append(task)
        self._start_what_fits(task.accepted_at)

    def advance(self) -> None:
        now = time.monotonic()
        while self._ends and self._ends[0][0] <= now:
            moment, task_id = heapq.heappop(self._ends)
            if task_id in self.live:
                self.end(self.live[task_id], moment)
        self._start_what_fits(now)

    def end(self, task: Task, moment: float) -> None:
        del self.live[task.id]
        task.ends_at = moment
        self._live_weight -= task.weight
        self._live_tasks[task.type] -= 1
        if task.started_at is None:
            self._queue.remove(task)
        else:
            self._running_weight -= task.weight
        self._start_what_fits(moment)

    def _start_what_fits(self, moment: float) -> None:
        while self._queue and self.has_capacity(self._queue[0].weight):
            task = self._queue.popleft()
            task.started_at = moment
            task.ends_at = moment + task.solve_time
            self._running_weight += task.weight
            if task.ends_at < inf:
                heapq.heappush(self._ends, (task.ends_at, task.id))
