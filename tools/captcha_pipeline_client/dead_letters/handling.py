"""Lists, redrives and discards dead letters."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.job import InvalidJob, Message, parse_message
from captcha_pipeline.operations.dead_letter_operations import (
    MAX_LETTERS,
    Discard,
    DiscardedLetter,
    ListDiscards,
    RecordDiscards,
    ShowStandings,
)
from captcha_pipeline.operations.operation import Answer
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.chunks import chunks
from captcha_pipeline_client.dead_letters.letters import REASONS, Letter, explain
from captcha_pipeline_client.dead_letters.transport import DeadLetterQueue, Held, Scan

USUAL_LIMIT = 1000
MOST_AT_ONCE = 5000
SCAN_SECONDS = 60  # with the time to act on what was found, well within the time that SQS hides a message
_MOST_BYTES = 256 * 1024 * 1024


class Listing(Answer):
    letters: list[Letter]
    total: int  # the queue's own count, which SQS only estimates
    complete: bool  # False if the queue may hold letters that were not looked at
    missing: list[str]  # those of the given ids that no letter has


class Handled(Answer):
    done: list[Letter]
    skipped: list[Letter]  # a redrive cannot help them
    missing: list[str]
    complete: bool


@dataclass
class _Found:
    total: int
    pairs: list[tuple[Held, Letter]] = field(default_factory=list)
    complete: bool = False

    def missing(self, ids: Collection[str]) -> list[str]:
        known = {name for _, letter in self.pairs for name in (letter.message_id, letter.job_id)}
        return [name for name in dict.fromkeys(ids) if name not in known]


class DeadLetters:
    """An id is a message's or a job's. Given both ids and a reason, a letter must match both."""

    def __init__(self, queue: DeadLetterQueue, backend: Backend) -> None:
        self._queue, self._backend = queue, backend
        self._scanning = threading.Lock()  # two scans at once would each see a part

    def count(self) -> int:
        return self._queue.count()

    def discarded(self) -> Sequence[Discard]:
        return self._backend.perform(ListDiscards()).discards

    def list(self, limit: int = USUAL_LIMIT, *, ids: Collection[str] = (), reason: str | None = None) -> Listing:
        with self._find(_chooser(ids, reason), min(limit, MOST_AT_ONCE)) as (_, found):
            letters = _oldest_first([letter for _, letter in found.pairs])
            return Listing(letters=letters, total=found.total, complete=found.complete, missing=found.missing(ids))

    def redrive(self, ids: Collection[str] = (), *, reason: str | None = None, everything: bool = False) -> Handled:
        """Letters that would come straight back stay where they are."""
        if not (ids or reason or everything):
            raise UserError("Say which dead letters to redrive: give their ids, or a reason, or all.")
        with self._find(_chooser(ids, reason), MOST_AT_ONCE) as (scan, found):
            scan.redrive([held for held, letter in found.pairs if letter.redrive_helps != "no"])
        done = [letter for _, letter in found.pairs if letter.redrive_helps != "no"]
        skipped = [letter for _, letter in found.pairs if letter.redrive_helps == "no"]
        return Handled(done=done, skipped=skipped, missing=found.missing(ids), complete=found.complete)

    def discard(self, ids: Collection[str] = (), *, reason: str | None = None, by: str) -> Handled:
        """Each letter is recorded before it is deleted. A failed job stays as it is, and can still be retried."""
        if not (ids or reason):
            raise UserError("Say which dead letters to discard: give their ids, or a reason.")
        with self._find(_chooser(ids, reason), MOST_AT_ONCE) as (scan, found):
            for pairs in chunks(found.pairs, MAX_LETTERS):
                letters = [DiscardedLetter(message_id=a.message_id, job_id=a.job_id, reason=a.reason) for _, a in pairs]
                self._backend.perform(RecordDiscards(letters=letters, by=by))
                scan.delete([held for held, _ in pairs])
        done = [letter for _, letter in found.pairs]
        return Handled(done=done, skipped=[], missing=found.missing(ids), complete=found.complete)

    @contextmanager
    def _find(self, is_chosen: Callable[[Letter], bool], limit: int) -> Iterator[tuple[Scan, _Found]]:
        """Nothing is moved until the search is over, so a letter that comes back meanwhile is not met twice."""
        with self._scanning:
            found = _Found(self._queue.count())
            with self._queue.scan() as scan:
                deadline, seen, size, is_drained = Deadline.after(SCAN_SECONDS), 0, 0, False
                while not is_drained and len(found.pairs) <= limit and size < _MOST_BYTES and deadline.left:
                    page, is_drained = _take_a_page(scan)
                    chosen = [pair for pair in self._explain(page) if is_chosen(pair[1])]
                    found.pairs += chosen
                    seen, size = seen + len(page), size + sum(len(held.body) for held, _ in chosen)
                found.complete = is_drained and len(found.pairs) <= limit and seen >= found.total
                found.total, found.pairs = max(found.total, seen), found.pairs[:limit]
                yield scan, found

    def _explain(self, page: Sequence[Held]) -> Iterator[tuple[Held, Letter]]:
        if not page:
            return
        messages = [_parse(held) for held in page]
        job_ids = [message.job.job_id for message in messages if isinstance(message, Message)]
        known = self._backend.perform(ShowStandings(job_ids=job_ids, message_ids=[held.message_id for held in page]))
        jobs = {job.job_id: job for job in known.jobs}
        for held, message in zip(page, messages, strict=True):
            job = jobs.get(message.job.job_id) if isinstance(message, Message) else None
            yield held, explain(held, message, job, was_rejected=held.message_id in known.rejected)


def _chooser(ids: Collection[str], reason: str | None) -> Callable[[Letter], bool]:
    if reason and reason not in REASONS:
        close = "".join(f" Did you mean {known}?" for known in get_close_matches(reason, REASONS, 1))
        raise UserError(f"{printable(reason, 40)} is no reason for a dead letter.{close}")
    wanted = {ids} if isinstance(ids, str) else set(ids)
    return lambda letter: (
        (not wanted or letter.message_id in wanted or letter.job_id in wanted) and reason in (None, letter.reason)
    )


def _take_a_page(scan: Scan) -> tuple[list[Held], bool]:
    """As many as one question to the database takes, and whether the queue has no more."""
    page: list[Held] = []
    while len(page) < MAX_LETTERS // 2:
        if not (more := scan.take()):
            return page, True
        page += more
    return page, False


def _parse(held: Held) -> Message | InvalidJob:
    try:
        return parse_message(held.body)
    except InvalidJob as error:
        return error


def _oldest_first(letters: list[Letter]) -> list[Letter]:
    return sorted(letters, key=lambda letter: letter.sent_at.timestamp() if letter.sent_at else 0)
