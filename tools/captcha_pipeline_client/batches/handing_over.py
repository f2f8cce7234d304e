"""Hands a plan's rows to their destination, each with a note of where it came from."""

from collections import defaultdict, deque
from collections.abc import Iterator

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.operations.batch_queries import Twin
from captcha_pipeline.operations.batch_start import NoteSources, SourceRow, Withdraw
from captcha_pipeline.operations.job_queries import MAX_PAGE
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline_client.backends.job_queue import Accepted
from captcha_pipeline_client.batches.open_rows import OpenRows
from captcha_pipeline_client.batches.planning import Plan
from captcha_pipeline_client.batches.repeats import Repeats, repeat_stop, would_be_repeated
from captcha_pipeline_client.batches.rows import PlannedRow, Step
from captcha_pipeline_client.chunks import chunks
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
        self._in_file = {row.job_id: row for row in plan.rows}
        self._claimed: set[str] = set()  # digests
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
        self._claim(list(rows.values()))
        for accepted in destination.hand_over([jobs.entry(job_id) for job_id in rows]):
            self._open_rows.add(rows[accepted.job_id], accepted.message_id)
            yield accepted

    def _take(self, most: int) -> list[PlannedRow]:
        taken: list[PlannedRow] = []
        for lane, rows in self._queues.items():
            room = self._ahead - self._open_rows.in_lane(lane) if self._ahead and lane else most
            taken += [rows.popleft() for _ in range(min(len(rows), room, most - len(taken)))]
        return taken

    def _claim(self, rows: list[PlannedRow]) -> None:
        """Raises UserError if another process has started the same content under other ids since the plan was made."""
        unclaimed = set() if self._plan.choices.allow_repeats else {row.digest for row in rows} - self._claimed
        twins = self._note_sources(rows, twins_of=sorted(unclaimed))
        self._claimed |= unclaimed
        if rivals := {one.key: one for one in twins if would_be_repeated(one, self._in_file.get(one.job_id))}:
            self._note_sources(rows, will_be_sent=False)
            repeats = Repeats({row.job_id: rivals[row.digest] for row in rows if row.digest in rivals})
            stop = repeat_stop(self._plan.jobs, rows, repeats)
            raise UserError(f"Another batch has started the same rows, so this one stopped. {stop.text}")

    def _note_sources(
        self, rows: list[PlannedRow], *, twins_of: list[str] | None = None, will_be_sent: bool = True
    ) -> list[Twin]:
        destination, jobs = self._plan.destination, self._plan.jobs
        sources = [
            SourceRow(
                job_id=row.job_id,
                content_hash=row.content_hash,
                place=row.address,
                queued_digest=row.digest if will_be_sent else None,
            )
            for row in rows
        ]
        has_files_here = jobs.has_files and destination.runs_jobs_here
        note = NoteSources(
            file=printable(jobs.path.name, 1000),
            started_by=this_user(),
            files_dir=printable(str(jobs.attached.folder.root), 4000) if has_files_here else None,
            rows=sources,
            twins_of=twins_of or [],
        )
        return destination.backend.perform(note).twins
