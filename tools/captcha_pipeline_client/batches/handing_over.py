"""Hands a plan's rows to their destination, each with a note of where it came from."""

from collections import defaultdict, deque
from collections.abc import Iterator

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.operations.batch_start import NoteSources, SourceRow, Withdraw
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline_client.backends.job_queue import Accepted
from captcha_pipeline_client.batches.chunks import chunks
from captcha_pipeline_client.batches.open_rows import OpenRows
from captcha_pipeline_client.batches.planning import Plan
from captcha_pipeline_client.batches.rows import PlannedRow, Step
from captcha_pipeline_client.this_user import this_user


def withdraw_edited(plan: Plan) -> None:
    """Also past the limit, since the content guard has counted on the old content never being posted."""
    for job_ids in chunks((row.job_id for row in plan.rows if row.step is Step.REPLACE), MAX_PAGE):
        if too_late := plan.destination.backend.perform(Withdraw(job_ids=job_ids)).too_late:
            raise UserError(
                f"Job {too_late[0]} was edited, but a worker has started it with its earlier content. "
                "Nothing was filed. Try again once that job has ended."
            )


class Unsent:
    """With `ahead`, no lane ever has more than that many jobs handed over that have not ended."""

    def __init__(self, plan: Plan, open_rows: OpenRows, ahead: int | None) -> None:
        self._plan, self._open_rows, self._ahead = plan, open_rows, ahead
        self._queues: defaultdict[Lane | None, deque[PlannedRow]] = defaultdict(deque)
        for row in plan.starting:
            if row.step is Step.FOLLOW:
                open_rows.add(row)
            else:
                self._queues[row.lane if ahead else None].append(row)

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    def lanes(self) -> set[Lane]:
        return {lane for lane, rows in self._queues.items() if lane and rows}

    def hand_over_some(self) -> Iterator[Accepted]:
        """One batch, or nothing if there is no room."""
        destination, jobs = self._plan.destination, self._plan.jobs
        if not (rows := {row.job_id: row for row in self._take(destination.batch_size)}):
            return
        self._note_sources(list(rows.values()))
        for accepted in destination.hand_over([jobs.entry(job_id) for job_id in rows]):
            self._open_rows.add(rows[accepted.job_id], accepted.message_id)
            yield accepted

    def _take(self, most: int) -> list[PlannedRow]:
        taken: list[PlannedRow] = []
        for lane, rows in self._queues.items():
            room = self._ahead - self._open_rows.in_lane(lane) if self._ahead and lane else most
            taken += [rows.popleft() for _ in range(min(len(rows), room, most - len(taken)))]
        return taken

    def _note_sources(self, rows: list[PlannedRow]) -> None:
        destination, jobs = self._plan.destination, self._plan.jobs
        is_queued = not destination.runs_jobs_here
        sources = [
            SourceRow(
                job_id=row.job_id,
                content_hash=row.content_hash,
                place=row.address,
                queued_digest=row.digest if is_queued else None,
            )
            for row in rows
        ]
        folder = printable(str(jobs.attached.folder.root), 4000) if jobs.has_files and not is_queued else None
        name = printable(jobs.path.name, 1000)
        destination.backend.perform(NoteSources(file=name, started_by=this_user(), files_dir=folder, rows=sources))
