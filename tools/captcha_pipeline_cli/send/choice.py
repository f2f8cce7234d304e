"""Which of a file's jobs `send` sends."""

from collections.abc import Iterator
from itertools import islice

from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.job_queries import MAX_PAGE, List
from captcha_pipeline.operations.operation import Json
from captcha_pipeline_cli.output.outcomes import JobOutcome
from captcha_pipeline_cli.send.following import Sent
from captcha_pipeline_client.backends.backend import pages
from captcha_pipeline_client.backends.stack import Stack
from captcha_pipeline_client.sheets import Entry, JobFile


class Choice:
    """All of them, without a question to the stack's database. With a limit, the first that have not ended."""

    def __init__(self, jobs: JobFile, stack: Stack, limit: int | None) -> None:
        self._jobs = jobs
        self._chosen: set[str] | None = None
        self.ended: dict[str, JobOutcome] = {}
        if limit is not None:
            self._chosen = set(list(self._not_ended(stack))[:limit])

    def __len__(self) -> int:
        return len(self._jobs if self._chosen is None else self._chosen)

    def includes(self, job: Job | Entry) -> bool:
        return self._chosen is None or job.job_id in self._chosen

    def entries(self) -> Iterator[Entry]:
        return filter(self.includes, self._jobs.entries())

    def outcomes(self, sent: list[Sent]) -> Iterator[JobOutcome]:
        """Of every job, in the file's order."""
        known = self.ended | {one.job_id: one.outcome for one in sent}
        return (known.get(entry.job_id) or JobOutcome(entry.job_id) for entry in self._jobs.entries())

    def _not_ended(self, stack: Stack) -> Iterator[str]:
        entries = self._jobs.entries()
        while chunk := list(islice(entries, MAX_PAGE)):
            answers = pages(stack, List(job_ids=[entry.job_id for entry in chunk]))
            rows = {job.job_id: job.as_json() for answer in answers for job in answer.jobs}
            for entry in chunk:
                if outcome := _end(entry, rows.get(entry.job_id)):
                    self.ended[entry.job_id] = outcome
                else:
                    yield entry.job_id


def _end(entry: Entry, row: Json | None) -> JobOutcome | None:
    if row is None or not State(row["state"]).ended:
        return None
    if entry.content_hash == row["content_hash"]:
        return JobOutcome.of(row)
    return None if row["state"] == State.FAILED else JobOutcome.of_other_content(row, Reason.CONFLICT)
