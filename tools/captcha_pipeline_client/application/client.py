"""The client."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, Self, cast, overload
from uuid import UUID

from pydantic import BaseModel, ValidationError

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.events import Event
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.client_queries import Outcome, OutcomeReport, ShowOutcome
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline_client.application import links
from captcha_pipeline_client.application.links import Links
from captcha_pipeline_client.application.messages import JobData, plain
from captcha_pipeline_client.application.results import NotEnded, Rejected, Sent, latest_sent
from captcha_pipeline_client.application.sending import Sender
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.event_stream import poll_seconds, read_events
from captcha_pipeline_client.backends.unreachable import Unreachable

JobName = str | int | UUID | Sent
_ON_ITS_WAY = "its message has not reached a worker yet. If that lasts, see whether a worker runs, and look in the DLQ"


class Client:
    """Sends jobs, and reads how they ended. Threads, and forked processes, may share one.

    It connects when it is first used.
    """

    def __init__(self, connect: Callable[[], Links]) -> None:
        self._connect = connect
        self._connected: tuple[Links, Sender] | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._inherited: list[object] = []

    @classmethod
    def for_stack(cls, name: str, *, profile: str | None = None, region: str | None = None) -> Self:
        """A deployed stack. The role needs the construct's `grant_read`, and `grant_send` in order to send."""
        return cls(lambda: links.to_stack(name, profile, region))

    @classmethod
    def for_queue(cls, url: str, *, bucket: str | None = None, files_dir: str | Path | None = None) -> Self:
        """An SQS queue's URL, or RabbitMQ's amqp:// URL. It only sends. Files go to `bucket` or `files_dir`."""
        return cls(lambda: links.to_queue(url, bucket, files_dir))

    @classmethod
    def for_database(
        cls,
        url: str,
        *,
        queue_url: str | None = None,
        config: str | Path | None = None,
        bucket: str | None = None,
        files_dir: str | Path | None = None,
    ) -> Self:
        """The Postgres of your own workers. It sends to their `queue_url`, on SQS or RabbitMQ.

        With `config`, their settings file, it checks each job's target. With that and no queue, it records jobs in
        Postgres itself.
        """
        return cls(lambda: links.to_database(url, queue_url, config, bucket, files_dir))

    @overload
    def send(self, jobs: JobData) -> Sent: ...

    @overload
    def send(self, jobs: Iterable[JobData]) -> list[Sent]: ...

    def send(self, jobs: JobData | Iterable[JobData]) -> Sent | list[Sent]:
        """One job or many. Raises InvalidJob before anything is sent, or NotSent if the queue did not take them all."""
        _, sender = self._parts()
        if isinstance(jobs, Mapping | BaseModel | str | bytes) or not isinstance(jobs, Iterable):
            return sender.send([cast(Any, jobs)])[0]
        return sender.send(jobs)

    def get(self, job: JobName) -> Outcome | None:
        """Where the job stands now, or None if there is none. One that was just sent or corrected is `waiting`."""
        query = _query(self._latest(job))
        return _standing(query, self._reader().perform(query))

    def wait(self, job: JobName, timeout: float | timedelta | None = 300) -> Outcome:
        """How the job ended, whether or not it succeeded. Raises NotEnded at the timeout, if any, or Rejected."""
        if isinstance(timeout, timedelta):
            timeout = timeout.total_seconds()
        timeout = math.inf if timeout is None else timeout
        job, reader, deadline = self._latest(job), self._reader(), Deadline.after(timeout)
        outcome, longest_pause = None, poll_seconds(reader)
        pause = longest_pause / 10
        while True:
            query = _query(job)
            try:
                report = reader.perform(query)
            except (DatabaseUnavailable, Unreachable) as error:
                why = f"the pipeline does not answer: {error}"
            else:
                if query.message_id and report.rejection:
                    raise Rejected(query.job_id, report.rejection.reason, report.rejection.detail, report.outcome)
                if (outcome := _standing(query, report)) and outcome.ended:
                    return outcome
                why = _why_not_ended(outcome, report)
            if not deadline.left:
                raise NotEnded(f"job {query.job_id} has not ended after {timeout:g} s: {why}", outcome)
            time.sleep(min(pause, deadline.left))
            pause = min(pause * 1.5, longest_pause)

    def events(self, after: int | None = 0, *, follow: bool = False) -> Iterator[Event]:
        """Each event after that `event_id`, in order. With `follow`, it goes on to wait for new ones."""
        return read_events(self._reader(), after or 0, follow=follow)

    def close(self) -> None:
        """Closes its connections to Postgres, if it has any."""
        self._forget_inherited()
        with self._lock:
            if self._connected:
                self._connected[0].exits.close()
            self._connected = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _parts(self) -> tuple[Links, Sender]:
        self._forget_inherited()
        with self._lock:
            if self._connected is None:
                made = self._connect()
                self._connected = made, Sender(made)
            return self._connected

    def _forget_inherited(self) -> None:
        """After a fork, as in Gunicorn or Celery. On its parent's connections a child could read the wrong answers."""
        if self._process != os.getpid():
            self._inherited.append(self._connected)  # collecting them would close them for the parent too
            self._connected, self._lock, self._process = None, threading.Lock(), os.getpid()

    def _reader(self) -> Backend:
        if reader := self._parts()[0].reader:
            return reader
        raise UserError("A client for a queue only sends. To read outcomes, use Client.for_stack or for_database.")

    def _latest(self, job: JobName) -> Sent | str:
        """This process's latest message for the job, or else the job's id."""
        if (
            isinstance(job, list | tuple) and len(job) == len(Sent._fields) and isinstance(job[-1], float)
        ):  # a task queue's JSON makes a Sent a list
            return Sent(*job)
        if not isinstance(job_id := plain(job), str | int):
            raise TypeError(f"Give one job's id, or the Sent that `send` returned, and not {type(job).__name__}.")
        return latest_sent.get(self._parts()[0].name, str(job_id)) or str(job_id)


def _query(job: Sent | str) -> ShowOutcome:
    if isinstance(job, str):
        try:
            return ShowOutcome(job_id=job)
        except ValidationError:
            raise UserError(f"{job[:50]!r} cannot be a job's id, which has 1 to 200 printable characters.") from None
    age = max(time.time() - job.at, 0)
    return ShowOutcome(
        job_id=job.job_id, message_id=job.message_id, content_hash=job.content_hash, sent_seconds_ago=age
    )


def _standing(query: ShowOutcome, report: OutcomeReport) -> Outcome | None:
    """A rejected message leaves the job as it was. Any other that is still on its way is about to change it."""
    if query.message_id and not report.is_current and not report.rejection:
        return Outcome(job_id=query.job_id, state=State.WAITING, reason=Reason.DEFERRED, detail=_ON_ITS_WAY)
    return report.outcome


def _why_not_ended(outcome: Outcome | None, report: OutcomeReport) -> str:
    if outcome:
        return f"it is {outcome.state} ({outcome.detail or outcome.reason})"
    if report.rejection:
        return f"there is no such job, and a message with this id was rejected: {report.rejection.detail}"
    return "no worker has received a job with this id"
