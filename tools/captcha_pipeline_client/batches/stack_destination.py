"""A deployed stack, whose own workers run the jobs."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from captcha_pipeline.model.job import parse_message
from captcha_pipeline_client.backends.job_queue import Accepted
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.batches.destination import Destination
from captcha_pipeline_client.batches.rows import PlannedRow
from captcha_pipeline_client.sheets import Entry, JobFile

if TYPE_CHECKING:
    from captcha_pipeline_client.backends.stack import Stack


class StackDestination(Destination):
    patience = 120.0  # also with SQS's counts, which lag by up to a minute
    longest_pause = 5.0
    batch_size = 500

    def __init__(self, place: Place, stack: "Stack") -> None:
        super().__init__(place, stack.name, stack.settings(), stack)
        self._stack = stack

    def prepare(self, rows: list[PlannedRow]) -> None:
        """Its workers have their own key."""

    def upload(self, jobs: JobFile, rows: list[PlannedRow], on_progress: Callable[[int, int], None]) -> None:
        if jobs.has_files:
            parsed = (parse_message(jobs.entry(row.job_id).body).job for row in rows)
            self._stack.upload(parsed, jobs.attached.folder, on_progress)

    def hand_over(self, entries: list[Entry]) -> Iterator[Accepted]:
        return self._stack.job_queue.send(entries, self.settings.target_name)

    def holds_messages(self) -> bool:
        depths = self._stack.queue_depths()
        return bool(depths["waiting"] or depths["in_flight"])
