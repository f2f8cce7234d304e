"""A file of jobs, validated as a whole before any of them is used."""

import gc
import json
import pickle
import sqlite3
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob, Job, parse_job
from captcha_pipeline_client.sheets.attachments import AttachedFiles
from captcha_pipeline_client.sheets.csv_sheet import CsvSheet
from captcha_pipeline_client.sheets.entries import Entry, Lookalikes
from captcha_pipeline_client.sheets.file_kinds import JSON, TEXT_SHEETS, WORKBOOKS, checked_suffix, reading
from captcha_pipeline_client.sheets.for_every_job import ForEveryJob, columns_in
from captcha_pipeline_client.sheets.json_records import json_records
from captcha_pipeline_client.sheets.mistakes import Mistakes, Record, quoted, refusal
from captcha_pipeline_client.sheets.result_columns import Result
from captcha_pipeline_client.sheets.source import Source
from captcha_pipeline_client.sheets.table import Role, Table
from captcha_pipeline_client.sheets.unknown_columns import explain_unknown_fields

_SPOOL = """
    pragma journal_mode = off;
    pragma cache_size = -16000;  -- in kB
    create table jobs (
        job_id text unique, content_hash text, body text, digest text, route integer, line integer, earlier text,
        former_id text);
    create table sheet_rows (job_id text, pickled blob);
"""


class JobRow(NamedTuple):
    job_id: str
    content_hash: str
    body: str
    digest: str  # of its content without the id
    route: int  # neighbours with the same number have the same page, form and type
    line: int  # where the job first stands: a workbook's row, or a text file's line
    address: str
    earlier: Result | None  # what its own result columns say
    former_id: str | None  # what release 0.1 read from the same cell, if that differs


class JobFile:
    """The distinct jobs of a file, in its order. Raises UserError, with several problems at a time.

    The jobs and a sheet's rows are kept in a nameless temporary database, so they take no memory and later edits to
    the file change nothing. It goes at the end of a `with` block, or with this object.
    """

    def __init__(self, path: Path, mapping: SheetMapping | None = None) -> None:
        self.path, self.mapping = path, mapping or SheetMapping()
        self.table: Table | None = None  # None for JSON
        self.attached = AttachedFiles(Path(self.mapping.files_dir or path.parent))
        self.has_files = False
        self.notes: list[str] = []  # what a person should hear before the jobs start
        self._for_every_job, self._lookalikes = ForEveryJob(self.mapping), Lookalikes()
        self._count = self._route = 0
        self._spool = sqlite3.connect("", check_same_thread=False)
        self._close = weakref.finalize(self, self._spool.close)
        try:
            with reading(path):
                self._spool.executescript(_SPOOL)
                self._load()
        except sqlite3.OperationalError as error:
            raise refusal(path, f"cannot be copied: {error}. Set TMPDIR to a folder with free space.") from None

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Job]:
        return (parse_job(JSON_DECODER.decode(entry.body)) for entry in self.entries())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    @property
    def sheet_name(self) -> str | None:
        return self.table.name if self.table and self.path.suffix.lower() in WORKBOOKS else None

    @property
    def source(self) -> str:
        """The file and its sheet, for a message."""
        return printable(str(self.path), 1000) + (f", sheet {quoted(self.sheet_name)}" if self.sheet_name else "")

    def entries(self) -> Iterator[Entry]:
        """The same jobs in their normal form, without the cost of parsing them again."""
        yield from map(Entry._make, self._spool.execute("select job_id, content_hash, body from jobs order by rowid"))

    def entry(self, job_id: str) -> Entry:
        """Raises KeyError."""
        found = self._spool.execute("select job_id, content_hash, body from jobs where job_id = ?", [job_id]).fetchone()
        if found is None:
            raise KeyError(job_id)
        return Entry(*found)

    def rows(self) -> Iterator[JobRow]:
        found = self._spool.execute("select * from jobs order by rowid")
        for job_id, content_hash, body, digest, route, line, cells, former_id in found:
            address, earlier = self._mistakes.row_address(line), cells and Result(*json.loads(cells))
            yield JobRow(job_id, content_hash, body, digest, route, line, address, earlier, former_id)

    def sheet_rows(self) -> Iterator[tuple[int, list[str], Role | str]]:
        """Each row that holds something: its index, its texts, and its role or its job's id."""
        yield from (
            pickle.loads(row) for (row,) in self._spool.execute("select pickled from sheet_rows order by rowid")
        )

    def cells_of(self, job_id: str) -> dict[str, str]:
        """By heading, the cells that make this job. Empty for JSON."""
        found = self._spool.execute("select pickled from sheet_rows where job_id = ?", [job_id]).fetchone()
        if not (found and self.table):
            return {}
        _, texts, _ = pickle.loads(found[0])
        return {self.table.columns.headings[at]: texts[at] for at in sorted(self.table.columns.used)}

    def no_such_fields(
        self,
        page: str,
        unknown: Mapping[str, str | None],
        file_controls: Collection[str] = (),
        examples: Mapping[str, object] | None = None,
    ) -> str:
        """Why the jobs cannot start. `unknown` has the names that the form lacks, each with its nearest field."""
        return explain_unknown_fields(self.table, page, unknown, file_controls, examples or {})

    def _load(self) -> None:
        with ExitStack() as exits:
            if gc.isenabled():  # each collection would walk all the cells read so far, and find nothing
                gc.disable()
                exits.callback(gc.enable)
            self._mistakes, records = self._open(exits)
            for record in records:
                for problem in self._add(record):
                    self._mistakes.note(record.locate(problem))
            self._mistakes.raise_mistakes()
        if not self._count:
            left_out = "".join(f" {note}" for note in self.table.notes) if self.table else ""
            raise refusal(self.path, f"holds no jobs.{left_out} Add some, or check that it is the right file.")
        self._spool.execute("update jobs set former_id = null where former_id in (select job_id from jobs)")
        if self.table:
            self.notes = self.table.notes
            self._note_what_has_no_effect(self.table)

    def _open(self, exits: ExitStack) -> tuple[Mistakes, Iterator[Record]]:
        suffix, mapping = checked_suffix(self.path), self.mapping
        if suffix in WORKBOOKS:
            from captcha_pipeline_client.sheets.workbook_sheet import WorkbookSheet  # late: its libraries are slow

            self.table = WorkbookSheet(self.path, mapping, self._keep)
            return self.table.mistakes, self.table.records()
        source = exits.enter_context(Source(self.path, mapping.encoding))
        if suffix not in JSON:
            self.table = CsvSheet(source, mapping, self._keep)
            return source, self.table.records()
        for key in ("id_column", "sheet", "ignore", "map", "values", "date_format", "number_format"):
            if getattr(mapping, key):
                flag = "--" + key.replace("_", "-").removesuffix("s")
                raise refusal(self.path, f"is JSON, and {flag} is for sheets. Give each job as it should be instead.")
        if any(map(columns_in, mapping.set.values())):
            raise refusal(self.path, "is JSON, and a column in braces is for sheets. For a brace, write {{ in --set.")
        return source, json_records(source)

    def _note_what_has_no_effect(self, table: Table) -> None:
        if self.path.suffix.lower() in TEXT_SHEETS and not table.columns.results:
            given = [key for key in ("sheet", "date_format", "number_format") if getattr(self.mapping, key)]
            self.notes += [f"--{key.replace('_', '-')} is for workbooks, and changes nothing here." for key in given]

    def _keep(self, index: int, texts: Sequence[str], role: Role | str) -> None:
        job_id = role if isinstance(role, str) else None
        self._spool.execute("insert into sheet_rows values (?, ?)", [job_id, pickle.dumps((index, texts, role))])

    def _add(self, record: Record) -> list[Problem]:
        try:
            self._for_every_job.add_to(record.data)
            entry, digest = self._lookalikes.entry(record.data) or self._validated(record.data)
        except InvalidJob as error:
            return error.problems
        earlier = record.earlier and json.dumps(record.earlier)
        values = (*entry, digest, self._route, record.line, earlier, record.former_id and record.former_id.strip())
        if self._spool.execute("insert or ignore into jobs values (?, ?, ?, ?, ?, ?, ?, ?)", values).rowcount:
            self._count += 1
            return []
        first = self._spool.execute("select content_hash, line from jobs where job_id = ?", [entry.job_id])
        content_hash, line = first.fetchone()
        if content_hash != entry.content_hash:
            where = f"{self._mistakes.line_word} {line}"
            return [
                Problem(("job_id",), f"{entry.job_id} is also on {where}, with other content. Give each its own id.")
            ]
        if record.earlier and record.earlier.may_be_filed:
            self._spool.execute("update jobs set earlier = ? where job_id = ?", [earlier, entry.job_id])
        return []

    def _validated(self, data: Any) -> tuple[Entry, str]:
        job = self.attached.pin(parse_job(data))
        self._for_every_job.require_its_page(job)
        self._lookalikes.learn(data, job)
        self.has_files |= bool(job.files)
        self._route += 1
        return Entry(job.job_id, job.content_hash, job.body), job.id_free_content.digest
