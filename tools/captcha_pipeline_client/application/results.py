"""What sending gives back, and the ways in which waiting can end without an outcome."""

import threading
from collections import OrderedDict
from typing import NamedTuple

from captcha_pipeline.operations.client_queries import Outcome


class Sent(NamedTuple):
    """A message that the queue took. With it, `wait` in any process waits for this message and no earlier one."""

    job_id: str
    message_id: str
    content_hash: str
    at: float  # when it was sent, as time.time() gives it


class Rejected(Exception):
    """The message did not become a job. A job that already had its id is untouched, and `outcome` is that job's."""

    def __init__(self, job_id: str, reason: str, detail: str, outcome: Outcome | None) -> None:
        super().__init__(job_id, reason, detail, outcome)
        self.job_id, self.reason, self.detail, self.outcome = job_id, reason, detail, outcome

    def __str__(self) -> str:
        return f"the message for job {self.job_id} was rejected as {self.reason}: {self.detail}"


class NotEnded(TimeoutError):
    """The time was up, but the job goes on. `outcome` is where it stands, or None if no worker has received it."""

    def __init__(self, text: str, outcome: Outcome | None = None) -> None:
        super().__init__(text)
        self.outcome = outcome


class LatestSent:
    """The latest message for each job, by pipeline. A process has one, since an application may make many clients."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._sent: OrderedDict[tuple[str, str], Sent] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, pipeline: str, sent: Sent) -> None:
        with self._lock:
            self._sent[pipeline, sent.job_id] = sent
            self._sent.move_to_end((pipeline, sent.job_id))
            if len(self._sent) > self._size:
                self._sent.popitem(last=False)

    def get(self, pipeline: str, job_id: str) -> Sent | None:
        return self._sent.get((pipeline, job_id))


latest_sent = LatestSent(50_000)
