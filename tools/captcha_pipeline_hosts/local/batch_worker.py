"""A worker inside the process that files a batch. It has no queue, and starts only the jobs that it is told to."""

import json
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import MAX_RECEIVES, Settings
from captcha_pipeline.model.attachments import Attachment, FileRefused
from captcha_pipeline.model.delivery import Delivery, Retry
from captcha_pipeline.model.listener import Change, Listener
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.sites.attachments import Folder, read_checked
from captcha_pipeline.store import Database, DatabaseUnavailable, NewerSchema, sources
from captcha_pipeline.store.standby import Standby
from captcha_pipeline_hosts.local.pullers import Pullers
from captcha_pipeline_hosts.local.resources import repeating, sweeping


class _Folders:
    """A file's jobs name their attachments with a SHA-256, so another batch's folder never gives a wrong one."""

    def __init__(self) -> None:
        self.roots: list[Path] = []  # the latest first

    def add(self, root: Path) -> None:
        self.roots = [root, *(other for other in self.roots if other != root)]

    def read(self, attachment: Attachment, limit: int, deadline: Deadline) -> bytes:
        roots = self.roots if attachment.sha256 else []
        for root in roots:
            with suppress(FileRefused):
                return read_checked(attachment, Folder(root), limit, deadline)
        return read_checked(attachment, Folder(roots[0]) if roots else None, limit, deadline)  # for its refusal


class BatchWorker(Listener):
    """With `owns_database`, no other worker can have a DLQ for this database's failed jobs."""

    def __init__(self, settings: Settings, database: Database, key: str, *, owns_database: bool) -> None:
        self._folders, self._owns_database = _Folders(), owns_database
        self._listeners: dict[Listener, None] = {}
        self._is_standing = False
        self._own_ids: set[str] = set()
        self._dead_letters: deque[str] = deque()
        self.pipeline = Pipeline(settings, database, key, self._keep_own, self, files=self._folders, pulls=True)

    def job_changed(self, change: Change) -> None:
        for listener in list(self._listeners):
            listener.job_changed(change)

    def work_available(self) -> None:
        for listener in list(self._listeners):
            listener.work_available()

    def schema_is_newer(self, error: Exception) -> None:
        for listener in list(self._listeners):
            listener.schema_is_newer(error)

    def take_in(self, bodies: list[str]) -> list[str]:
        """Records the jobs as a queue's worker would, and returns their message ids. Raises DatabaseUnavailable."""
        pending = deliveries = [Delivery(uuid4().hex, body, can_wait=False) for body in bodies]
        for receives in range(2, MAX_RECEIVES + 2):
            answered = zip(pending, self.pipeline.take_in(pending), strict=True)
            if not (pending := [replace(one, receives=receives) for one, to in answered if isinstance(to, Retry)]):
                return [delivery.message_id for delivery in deliveries]
        raise DatabaseUnavailable("the jobs could not be recorded")

    @contextmanager
    def running(self, among: Collection[str], own: Collection[str], folder: Path, listener: Listener) -> Iterator[None]:
        """Runs the jobs `among`, which are some of its `own`. Leaving the block waits for those in flight."""
        self._folders.add(folder)
        self._own_ids.update(own)
        with ExitStack() as exits:
            exits.enter_context(self._telling(listener))
            if not self._is_standing:
                exits.enter_context(self._sweeping())
            exits.enter_context(self._pulling(among))
            yield
        if not self._is_standing:
            self.pipeline.store.standby = Standby()  # stopping has closed it, and another batch may follow

    @contextmanager
    def standing(self) -> Iterator[None]:
        """Also between batches, it runs the scheduled checks and the jobs that a person has told to run again."""
        self._is_standing = True
        retried = _Retried(self.pipeline, self._folders.add)
        looking = repeating(retried.look, self.pipeline.settings, "retries")
        with self._sweeping(), self._pulling(None), self._pulling(retried), looking:
            yield

    @contextmanager
    def _pulling(self, among: Collection[str] | None) -> Iterator[None]:
        pullers = Pullers()
        running = pullers.running(self.pipeline, among=among, checks_only=among is None, alone=not self._is_standing)
        with self._telling(pullers), running:
            yield

    @contextmanager
    def _telling(self, listener: Listener) -> Iterator[None]:
        self._listeners[listener] = None
        try:
            yield
        finally:
            del self._listeners[listener]

    @contextmanager
    def _sweeping(self) -> Iterator[None]:
        with sweeping(self.pipeline), repeating(self._drop_dead_letters, self.pipeline.settings, "dead letters"):
            yield

    def _keep_own(self, bodies: list[str]) -> None:
        """Only failed jobs are woken. The sweep repeats a wake that is lost, until a worker with a DLQ gets it."""
        self._dead_letters += (
            body for body in bodies if self._owns_database or json.loads(body)["job_id"] in self._own_ids
        )

    def _drop_dead_letters(self) -> None:
        """A failed job's row is still in its file, so it needs no DLQ."""
        if bodies := [self._dead_letters.popleft() for _ in range(len(self._dead_letters))]:
            with suppress(DatabaseUnavailable, NewerSchema):
                self.take_in(bodies)


class _Retried(Collection[str]):
    def __init__(self, pipeline: Pipeline, add_folder: Callable[[Path], None]) -> None:
        self._store, self._add_folder = pipeline.store, add_folder
        self._job_ids: list[str] = []

    def look(self) -> None:
        with suppress(DatabaseUnavailable, NewerSchema):  # the sweep reports that
            rows = self._store.run(Deadline.after(10), sources.retried, self._job_ids)
            for folder in {row["files_dir"] for row in rows} - {None}:
                self._add_folder(Path(folder))
            self._job_ids = [row["job_id"] for row in rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self._job_ids)

    def __len__(self) -> int:
        return len(self._job_ids)

    def __contains__(self, job_id: object) -> bool:
        return job_id in self._job_ids
