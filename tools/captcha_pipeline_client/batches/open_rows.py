"""Follows a filing's rows from the moment that they are handed over until each has ended."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.batch_queries import FindJobs, KnownJob
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.batches.rows import PlannedRow, RowOutcome, Step, changed, standing
from captcha_pipeline_client.chunks import chunks
from captcha_pipeline_hosts.local.shortlist import Shortlist


class OpenRows:
    """It keeps each row's `outcome` up to date. Whatever reads the database raises what the backend raises."""

    def __init__(self, rows: list[PlannedRow], backend: Backend, shortlist: Shortlist, front: int) -> None:
        """Jobs start in order, so a look reads only the first `front` of each lane, unless some of those have ended."""
        self._backend, self._shortlist, self._front = backend, shortlist, front
        self._lock = threading.RLock()
        self._open: defaultdict[Lane, dict[str, PlannedRow]] = defaultdict(dict)
        self._by_id = {row.job_id: row for row in rows}
        self._unreceived: dict[str, str] = {}  # message ids, by job id
        for row in rows:
            if row.step is not Step.FOLLOW:  # what it ended as before no longer holds
                row.outcome = RowOutcome(row.job_id)
        self.states = Counter(row.outcome.state for row in rows)

    def __len__(self) -> int:
        return sum(map(len, list(self._open.values())))

    def __contains__(self, job_id: str) -> bool:
        return job_id in self._by_id

    def in_lane(self, lane: Lane) -> int:
        return len(self._open.get(lane, ()))

    def rows(self) -> list[PlannedRow]:
        with self._lock:
            return [row for lane in self._open.values() for row in lane.values()]

    def lanes(self) -> set[Lane]:
        with self._lock:
            return {lane for lane, rows in self._open.items() if rows}

    def are_all_unrecorded(self) -> bool:
        rows = self.rows()
        return bool(rows) and all(row.job_id in self._unreceived for row in rows)

    def add(self, row: PlannedRow, message_id: str | None = None) -> None:
        with self._lock:
            self._open[row.lane][row.job_id] = row
            if message_id:
                self._unreceived[row.job_id] = message_id
        self._shortlist.add(row.job_id, row.lane)

    def look_at(self, job_ids: Iterable[str]) -> int:
        """Returns how many of them have ended since the last look."""
        with self._lock:
            return sum(map(self._read, chunks((self._by_id[job_id] for job_id in job_ids), MAX_PAGE)))

    def look_at_the_front(self) -> int:
        with self._lock:
            ended, size, lanes = 0, self._front, self.lanes()
            while lanes:
                before = {lane: self.in_lane(lane) for lane in lanes}
                ended += self.look_at([job_id for lane in lanes for job_id in islice(self._open[lane], size)])
                lanes = {lane for lane in lanes if before[lane] > size and before[lane] - self.in_lane(lane) > size / 2}
                size = min(size * 2, MAX_PAGE)
            return ended

    def look_at_all(self) -> int:
        return self.look_at([row.job_id for row in self.rows()])

    def _read(self, rows: list[PlannedRow]) -> int:
        message_ids = [self._unreceived[row.job_id] for row in rows if row.job_id in self._unreceived]
        answer = self._backend.perform(FindJobs(job_ids=[row.job_id for row in rows], message_ids=message_ids))
        jobs, received, ended = {job.job_id: job for job in answer.jobs}, set(answer.received), 0
        for row in rows:
            message_id = self._unreceived.get(row.job_id, "")
            if message_id in received:
                del self._unreceived[row.job_id]
            outcome = self._outcome(row, jobs.get(row.job_id), answer.rejected.get(message_id))
            self.states[row.outcome.state] -= 1
            self.states[outcome.state] += 1
            row.outcome = outcome
            if outcome.has_ended:
                ended += self._open[row.lane].pop(row.job_id, None) is not None
                self._shortlist.ended(row.job_id)
            elif outcome.attempts:  # perhaps by another worker
                self._shortlist.started(row.job_id)
        return ended

    def _outcome(self, row: PlannedRow, job: KnownJob | None, rejected_as: Reason | None) -> RowOutcome:
        """A job can still tell of an earlier message, so the id of this row's own message decides."""
        outcome, _ = standing(row, job)
        if job and rejected_as is Reason.CONFLICT:
            return changed(row, job)
        if rejected_as and not outcome.has_ended:
            return RowOutcome(row.job_id, State.FAILED, rejected_as)
        is_an_old_failure = outcome.state is State.FAILED and row.job_id in self._unreceived and not rejected_as
        return RowOutcome(row.job_id) if is_an_old_failure else outcome
