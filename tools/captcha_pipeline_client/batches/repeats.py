"""The content guard: a row is not filed if the same was filed under another id, as after a sheet was renumbered."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.id_free_content import id_member
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.batch_queries import MAX_KEYS, FindTwins, ListOlderJobs, Twin
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.batches.posted_ids import renumbered
from captcha_pipeline_client.batches.reading import id_free_content
from captcha_pipeline_client.batches.rows import PlannedRow, Step
from captcha_pipeline_client.batches.stops import EXAMPLES, Stop, some_of
from captcha_pipeline_client.chunks import chunks
from captcha_pipeline_client.sheets import JobFile

MAX_OLDER_JOBS = 200_000
MAX_OLDER_HASHES = 5_000_000  # a few seconds' work
_BECAME_OF_IT = {State.SUCCEEDED: "was filed", State.UNKNOWN: "may have been filed"}


@dataclass
class Repeats:
    twins: dict[str, Twin] = field(default_factory=dict)  # by the id of the row that would repeat it
    notes: list[str] = field(default_factory=list)


def find_repeats(jobs: JobFile, rows: list[PlannedRow], backend: Backend) -> Repeats:
    search = _Search(rows, backend)
    search.by_digest()
    search.by_number()
    search.with_posted_ids(jobs)
    search.among_older_jobs(jobs)
    return search.found


def repeat_stop(jobs: JobFile, rows: list[PlannedRow], repeats: Repeats) -> Stop:
    named = [row for row in rows if row.job_id in repeats.twins][:EXAMPLES]
    lines = [f"{jobs.path.name}, {row.address}: {_describe(row, repeats.twins[row.job_id])}" for row in named]
    remedy = (
        "If the rows were numbered again, or their ids have lost their zeros, give them their old ids back. "
        "Or remove the rows that were filed.\nIf they really are to be filed once more, add --allow-repeats."
    )
    return Stop("repeat", some_of(lines, len(repeats.twins)), remedy)


def would_be_repeated(twin: Twin, its_row: PlannedRow | None) -> bool:
    """Not if this file holds the job unchanged, since rows can be alike on purpose. Nor if it withdraws it."""
    return its_row is None or not (its_row.content_hash == twin.content_hash or its_row.step is Step.REPLACE)


def _describe(row: PlannedRow, twin: Twin) -> str:
    likeness = "differs only in leading zeros from" if twin.key == _number(row.job_id) else "has the same content as"
    fate = _BECAME_OF_IT.get(twin.state, "is waiting to be filed")
    return f"job {row.job_id} {likeness} job {twin.job_id}, which {fate}."


def _number(job_id: str) -> str:
    return job_id.lstrip("0") if job_id.isascii() and job_id.isdigit() else ""


class _Search:
    def __init__(self, rows: list[PlannedRow], backend: Backend) -> None:
        self.found = Repeats()
        self._backend = backend
        self._in_file = {row.job_id: row for row in rows}
        self._starting = [row for row in rows if row.starts and row.lane.target]
        self._unmatched: defaultdict[str, list[PlannedRow]] = defaultdict(list)  # by digest
        for row in self._starting:
            self._unmatched[row.digest].append(row)

    def by_digest(self) -> None:
        for digests in chunks(list(self._unmatched), MAX_KEYS):
            for twin in self._twins(FindTwins(digests=digests)):
                self._match(twin.key, twin)

    def by_number(self) -> None:
        """A spreadsheet that turns the id 00420 into 420 does the same to a postcode, so the content may differ."""
        by_number = {_number(row.job_id): row for row in self._starting if not row.is_known}
        for numbers in chunks(filter(None, by_number), MAX_KEYS):
            for twin in self._twins(FindTwins(numbers=numbers)):
                row = by_number[twin.key]
                if twin.job_id not in self._in_file and twin.target == row.lane.target:
                    self.found.twins.setdefault(row.job_id, twin)

    def with_posted_ids(self, jobs: JobFile) -> None:
        new = [row for row in self._starting if row.job_id not in self.found.twins]
        for row, job in renumbered(jobs, new, list(self._in_file.values())):
            twin = Twin(key=row.digest, job_id=job.job_id, content_hash=job.content_hash, target="", state=job.state)
            self.found.twins[row.job_id] = twin

    def among_older_jobs(self, jobs: JobFile) -> None:
        """An earlier release kept only a hash that includes the id. So each row is hashed with each such job's id."""
        if not self._unmatched:
            return
        most = min(MAX_OLDER_HASHES // len(self._unmatched), MAX_OLDER_JOBS)
        older: list[tuple[bytes, bytes, Twin]] = []
        for twin in self._older_jobs():
            if len(older) == most:
                self.found.notes.append(
                    f"Of the jobs that a release before 0.2 recorded, only the latest {most:,} were compared with "
                    f"the content of these {counted(len(self._starting), 'row')}. A smaller file is compared with more."
                )
                break
            older.append((id_member(twin.job_id).encode(), bytes.fromhex(twin.content_hash), twin))
        for digest, [row, *_] in list(self._unmatched.items()) if older else ():
            before, after = (part.encode() for part in id_free_content(jobs.entry(row.job_id)))
            begun = sha256(before)
            for member, content_hash, twin in older:
                whole = begun.copy()
                whole.update(member + after)
                if whole.digest() == content_hash:
                    self._match(digest, twin)
                    break

    def _match(self, digest: str, twin: Twin) -> None:
        for row in self._unmatched.pop(digest, []) if self._counts(twin) else ():
            self.found.twins[row.job_id] = twin

    def _counts(self, twin: Twin) -> bool:
        return would_be_repeated(twin, self._in_file.get(twin.job_id))

    def _twins(self, query: FindTwins) -> Iterator[Twin]:
        while True:
            twins = self._backend.perform(query).twins
            yield from twins
            if len(twins) < MAX_KEYS:
                return
            query = query.model_copy(update={"after": [twins[-1].key, twins[-1].job_id]})

    def _older_jobs(self) -> Iterator[Twin]:
        query = ListOlderJobs(targets=sorted({row.lane.target for row in self._starting}))
        while True:
            page = self._backend.perform(query)
            yield from filter(self._counts, page.twins)
            if page.next is None:
                return
            query = query.model_copy(update={"before": page.next})
