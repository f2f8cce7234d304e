"""The few jobs of a batch that a worker may choose from, so that its choice costs the same for a batch of any size."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Hashable, Iterator


class Shortlist(Collection[str]):
    """Each lane's first jobs that have not started, and every job that has started and not ended. For any thread."""

    def __init__(self, per_lane: int) -> None:
        self._per_lane = per_lane
        self._lock = threading.Lock()
        self._behind: defaultdict[Hashable, deque[str]] = defaultdict(deque)
        self._unstarted: dict[str, Hashable] = {}  # with its lane, whether it is listed or behind
        self._listed: set[str] = set()
        self._listed_unstarted: Counter[Hashable] = Counter()

    def add(self, job_id: str, lane: Hashable) -> None:
        with self._lock:
            if job_id not in self._unstarted and job_id not in self._listed:
                self._unstarted[job_id] = lane
                self._behind[lane].append(job_id)
                self._fill(lane)

    def started(self, job_id: str) -> None:
        """It stays listed, since it may come back to wait for a retry."""
        with self._lock:
            if job_id in self._unstarted:
                self._leave_lane(job_id)
                self._listed.add(job_id)

    def ended(self, job_id: str) -> None:
        with self._lock:
            if job_id in self._unstarted:
                self._leave_lane(job_id)
            self._listed.discard(job_id)

    def _leave_lane(self, job_id: str) -> None:
        lane = self._unstarted.pop(job_id)
        self._listed_unstarted[lane] -= job_id in self._listed
        self._fill(lane)

    def _fill(self, lane: Hashable) -> None:
        behind = self._behind[lane]
        while behind and self._listed_unstarted[lane] < self._per_lane:
            if (job_id := behind.popleft()) in self._unstarted and job_id not in self._listed:
                self._listed.add(job_id)
                self._listed_unstarted[lane] += 1

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            return iter(list(self._listed))

    def __len__(self) -> int:
        return len(self._listed)

    def __contains__(self, job_id: object) -> bool:
        return job_id in self._listed
