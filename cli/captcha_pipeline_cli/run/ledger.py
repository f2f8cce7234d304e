"""A job file beside the database: which of its jobs to send, whether all have ended, and how."""

from collections.abc import Iterator
from itertools import compress, islice

from psycopg.rows import DictRow

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.store import Store, reports
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline_cli.jobfiles import Entry, JobFile
from captcha_pipeline_cli.output.outcomes import JobOutcome

_CHUNK = 200


class Ledger:
    """Holds a byte a job; the rest is read in chunks. Raises DatabaseUnavailable."""

    def __init__(self, jobs: JobFile, store: Store, *, retry_failed: bool) -> None:
        self._jobs, self._store = jobs, store
        self._began = store.run(self._deadline(), Transaction.now)
        self._to_send = bytearray()
        self.ended_before = 0
        for entry, row in self._rows():
            # A job that is still live needs no message: the sweeper wakes it.
            send = row is None or (
                row["state"] == State.FAILED
                and entry.content_hash not in row["replaced_hashes"]
                and (retry_failed or entry.content_hash != row["content_hash"])
            )
            self._to_send.append(send)
            self.ended_before += not send and _outcome(entry, row).state.ended
        self._unchecked = zip(jobs.entries(), self._to_send, strict=True)
        self._open: list[tuple[Entry, int]] = []

    def __len__(self) -> int:
        return len(self._jobs)

    def bodies_to_send(self) -> Iterator[str]:
        return (entry.body for entry in compress(self._jobs.entries(), self._to_send))

    def all_ended(self, *, messages_are_out: bool) -> bool:
        """Goes on from where it stopped last, so that all calls together read each job about once."""

        def is_open(entry: Entry, sent: int, row: DictRow | None) -> bool:
            if row is None or (sent and row["changed_at"] < self._began):
                return messages_are_out  # its message has not been handled yet
            return not _outcome(entry, row).state.ended

        while chunk := self._open or list(islice(self._unchecked, _CHUNK)):
            rows = self._look_up([entry for entry, _ in chunk])
            self._open = [(entry, sent) for entry, sent in chunk if is_open(entry, sent, rows.get(entry.job_id))]
            if self._open:
                return False
        return True

    def outcomes(self) -> Iterator[JobOutcome]:
        """In the file's order."""
        for (entry, row), sent in zip(self._rows(), self._to_send, strict=True):
            was_handled = row and not (sent and row["changed_at"] < self._began)
            yield _outcome(entry, row if was_handled else None)

    def _rows(self) -> Iterator[tuple[Entry, DictRow | None]]:
        entries = self._jobs.entries()
        while chunk := list(islice(entries, _CHUNK)):
            rows = self._look_up(chunk)
            yield from ((entry, rows.get(entry.job_id)) for entry in chunk)

    def _look_up(self, entries: list[Entry]) -> dict[str, DictRow]:
        job_ids = [entry.job_id for entry in entries]
        return {row["job_id"]: row for row in self._store.run(self._deadline(), reports.jobs, {}, job_ids, 0, _CHUNK)}

    def _deadline(self) -> Deadline:
        return Deadline.after(max(self._store.settings.timing.visibility_timeout, 30))


def _outcome(entry: Entry, row: DictRow | None) -> JobOutcome:
    if row is None:
        return JobOutcome(entry.job_id)
    if entry.content_hash in row["replaced_hashes"]:
        return JobOutcome(entry.job_id, State.FAILED, Reason.REPLACED)
    if entry.content_hash != row["content_hash"]:
        return JobOutcome(entry.job_id, State.FAILED, Reason.CONFLICT)
    return JobOutcome(entry.job_id, State(row["state"]), row["reason"], row["http_status"], row["attempts"])
