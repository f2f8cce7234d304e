"""A job file beside the database: which of its jobs to send, whether all have ended, and how."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import islice

from psycopg.rows import DictRow

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.store import Store, decisions, reports
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline_cli.output.outcomes import JobOutcome
from captcha_pipeline_client.sheets import Entry, JobFile

_CHUNK = 200


class _Part(IntEnum):
    """A job's part in this run."""

    ENDED = 0
    LIVE = 1  # it needs no message
    SENT = 2
    PAST_THE_LIMIT = 3


class Ledger:
    """Holds a byte a job; the rest is read in chunks. Raises DatabaseUnavailable.

    Its length leaves out the jobs past the limit, and with a limit `chosen` holds the ids of those that may start.
    """

    def __init__(self, jobs: JobFile, store: Store, *, retry_failed: bool, limit: int | None = None) -> None:
        self._jobs, self._store = jobs, store
        self._began = store.run(self._deadline(), Transaction.now)
        self._parts = bytearray()
        self.edited: list[str] = []  # an earlier run left these waiting, with what their rows held then
        allowance = len(jobs) if limit is None else limit
        for entry, row in self._rows():
            part = _part(entry, row, retry_failed)
            if part is not _Part.ENDED and (allowance := allowance - 1) < 0:
                part = _Part.PAST_THE_LIMIT
            if part is _Part.SENT and row and row["state"] != State.FAILED:
                self.edited.append(entry.job_id)
            self._parts.append(part)
        self.ended_before = self._parts.count(_Part.ENDED)
        self.past_the_limit = self._parts.count(_Part.PAST_THE_LIMIT)
        self.chosen = None if limit is None else frozenset(entry.job_id for entry in self.starting())
        self._unchecked = self._with_parts(_Part.LIVE, _Part.SENT)
        self._open: list[tuple[Entry, int]] = []

    def __len__(self) -> int:
        return len(self._jobs) - self.past_the_limit

    def starting(self) -> Iterator[Entry]:
        return (entry for entry, _ in self._with_parts(_Part.LIVE, _Part.SENT))

    def bodies_to_send(self) -> Iterator[str]:
        return (entry.body for entry, _ in self._with_parts(_Part.SENT))

    def withdraw_edited(self) -> None:
        """So that their messages count as corrections, and the old content is never posted."""
        for start in range(0, len(self.edited), _CHUNK):
            self._store.run(self._deadline(), decisions.withdraw, self.edited[start : start + _CHUNK])

    def all_ended(self, *, messages_are_out: bool) -> bool:
        """Goes on from where it stopped last, so that all calls together read each job about once."""

        def is_open(entry: Entry, part: int, row: DictRow | None) -> bool:
            if row is None or self._is_unhandled(part, row) or entry.content_hash != row["content_hash"]:
                return messages_are_out
            return not State(row["state"]).ended

        while chunk := self._open or list(islice(self._unchecked, _CHUNK)):
            rows = self._look_up([entry for entry, _ in chunk])
            self._open = [(entry, part) for entry, part in chunk if is_open(entry, part, rows.get(entry.job_id))]
            if self._open:
                return False
        return True

    def outcomes(self) -> Iterator[JobOutcome]:
        """In the file's order."""
        for (entry, row), part in zip(self._rows(), self._parts, strict=True):
            is_retried_later = part == _Part.PAST_THE_LIMIT and row and row["state"] == State.FAILED
            yield _outcome(entry, None if row is None or is_retried_later or self._is_unhandled(part, row) else row)

    def _is_unhandled(self, part: int, row: DictRow) -> bool:
        return part == _Part.SENT and row["state"] == State.FAILED and row["changed_at"] < self._began

    def _with_parts(self, *parts: _Part) -> Iterator[tuple[Entry, int]]:
        return (pair for pair in zip(self._jobs.entries(), self._parts, strict=True) if pair[1] in parts)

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


def _part(entry: Entry, row: DictRow | None, retry_failed: bool) -> _Part:
    if row is None or _is_correction(entry, row):
        return _Part.SENT
    if entry.content_hash != row["content_hash"]:
        return _Part.ENDED
    if retry_failed and row["state"] == State.FAILED:
        return _Part.SENT
    return _Part.ENDED if State(row["state"]).ended else _Part.LIVE


def _is_correction(entry: Entry, row: DictRow) -> bool:
    is_new = entry.content_hash not in (row["content_hash"], *row["replaced_hashes"])
    return is_new and row["state"] in (State.FAILED, State.WAITING, State.SOLVING)


def _outcome(entry: Entry, row: DictRow | None) -> JobOutcome:
    if row is None or _is_correction(entry, row):
        return JobOutcome(entry.job_id)
    if entry.content_hash == row["content_hash"]:
        return JobOutcome.of(row)
    was_replaced = entry.content_hash in row["replaced_hashes"]
    return JobOutcome.of_other_content(row, Reason.REPLACED if was_replaced else Reason.CONFLICT)
