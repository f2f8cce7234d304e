"""A file of jobs, validated as a whole before any of them is used."""

import gc
import pickle
import sqlite3
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TextIO

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob, Job, parse_job
from captcha_pipeline_client.sheets.attachments import AttachedFiles
from captcha_pipeline_client.sheets.csv_sheet import CsvSheet
from captcha_pipeline_client.sheets.entries import Entry, Lookalikes
from captcha_pipeline_client.sheets.for_every_job import ForEveryJob
from captcha_pipeline_client.sheets.json_records import json_records
from captcha_pipeline_client.sheets.layout import Layout
from captcha_pipeline_client.sheets.mistakes import Mistakes, Record, refusal
from captcha_pipeline_client.sheets.source import Source
from captcha_pipeline_client.sheets.table import Role, Table
from captcha_pipeline_client.sheets.workbooks.sheet import Cell

MAX_FILE_BYTES = 1024**3
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".jsonl", ".json", ".ndjson")
_TEXT_SHEETS = (".csv", ".tsv", ".txt")


class JobFile:
    """The distinct jobs of a file, in its order. Raises UserError, with several problems at a time.

    The jobs, and with `keep_rows` a sheet's rows, are kept in a nameless temporary database, so they take no memory
    and later edits to the file change nothing. It goes at the end of a `with` block, or with this object.
    """

    def __init__(
        self,
        path: Path,
        *,
        encoding: str | None = None,
        id_column: str | None = None,
        pageurl: str | None = None,
        sheet: str | None = None,
        ignore: Sequence[str] = (),
        renames: Mapping[str, str] | None = None,
        constants: Mapping[str, str] | None = None,
        date_format: str | None = None,
        files_dir: Path | None = None,
        keep_rows: bool = False,
    ) -> None:
        self.path, self.encoding, self.date_format = path, encoding or "UTF-8", date_format
        self.table: Table | None = None  # None for JSON
        self.attached = AttachedFiles(files_dir or path.parent)
        self._for_every_job, self._lookalikes = ForEveryJob(pageurl, constants or {}), Lookalikes()
        self.has_files = False
        self._keeps_rows = keep_rows
        self._count = 0
        self._spool = sqlite3.connect("", check_same_thread=False)
        self._close = weakref.finalize(self, self._spool.close)
        try:
            self._spool.executescript("pragma journal_mode = off; pragma cache_size = -16000")  # in kB
            self._spool.execute("create table jobs (job_id text unique, content_hash text, body text, line integer)")
            self._spool.execute("create table rows (pickled blob)")
            self._load(sheet, Layout(id_column, pageurl is None, ignore, renames or {}))
        except OSError as error:
            raise refusal(path, f"cannot be read: {error.strerror}. Check the path.") from None
        except sqlite3.OperationalError as error:
            raise refusal(path, f"cannot be copied: {error}. Set TMPDIR to a folder with free space.") from None

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Job]:
        return (parse_job(JSON_DECODER.decode(entry.body)) for entry in self.entries())

    def entries(self) -> Iterator[Entry]:
        """The same jobs in their normal form, without the cost of parsing them again."""
        for row in self._spool.execute("select job_id, content_hash, body from jobs order by rowid"):
            yield Entry(*row)

    def rows(self) -> Iterator[tuple[int, Sequence[Cell], Role | str]]:
        """Each row's index, its cells, and its role or its job's id."""
        for (pickled,) in self._spool.execute("select pickled from rows order by rowid"):
            yield pickle.loads(pickled)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _load(self, sheet: str | None, layout: Layout) -> None:
        with ExitStack() as exits:
            if gc.isenabled():  # each collection would walk all the cells read so far, and find nothing
                gc.disable()
                exits.callback(gc.enable)
            mistakes, records = self._open(exits, sheet, layout)
            for record in records:
                for problem in self._add(record, mistakes.line_word):
                    mistakes.note(record.locate(problem))
            mistakes.raise_mistakes()
        if not self._count:
            raise refusal(self.path, "holds no jobs. Add some, or check that it is the right file.")
        if self.table and self.path.suffix.lower() in _TEXT_SHEETS and not self.table.columns.results:
            given = [flag for flag, value in (("--sheet", sheet), ("--date-format", self.date_format)) if value]
            self.table.notes += [f"{flag} is for workbooks, and changes nothing in this file." for flag in given]

    def _open(self, exits: ExitStack, sheet: str | None, layout: Layout) -> tuple[Mistakes, Iterator[Record]]:
        suffix = self.path.suffix.lower()
        if self.path.stat().st_size > MAX_FILE_BYTES:
            raise refusal(self.path, "is larger than the limit of 1 GiB. Split it.")
        if suffix in WORKBOOKS:
            from captcha_pipeline_client.sheets.workbook_sheet import WorkbookSheet  # late: its libraries are slow

            self.table = WorkbookSheet(self.path, sheet, self.date_format, layout, self._keep)
            return self.table.mistakes, self.table.records()
        if suffix not in (*_JSON, *_TEXT_SHEETS):
            raise refusal(self.path, "is not named like a job file. Save it as .xlsx, .ods, .jsonl, .json or .csv.")
        source = Source(self.path, exits.enter_context(self._text()))
        if suffix in _TEXT_SHEETS:
            self.table = CsvSheet(source, layout, self._keep)
            return source, self.table.records()
        if layout.id_column is not None:
            raise refusal(self.path, "is JSON, and --id-column is for sheets. Give each job a job_id instead.")
        if sheet or layout.ignore or layout.renames or self.date_format:
            raise refusal(self.path, "is JSON, and --sheet, --ignore, --map and --date-format are for sheets.")
        return source, json_records(source)

    def _text(self) -> TextIO:
        try:
            return self.path.open(encoding=self.encoding, errors="surrogateescape")  # Source says where decoding failed
        except LookupError:
            raise UserError(f"--encoding {printable(self.encoding)} is unknown. Try utf-8, cp1252 or utf-16.") from None

    def _keep(self, index: int, cells: Sequence[Cell], role: Role | str) -> None:
        if self._keeps_rows:
            self._spool.execute("insert into rows values (?)", [pickle.dumps((index, cells, role))])

    def _add(self, record: Record, line_word: str) -> list[Problem]:
        try:
            self._for_every_job.add_to(record.data)
            entry = self._lookalikes.entry(record.data) or self._validated(record.data)
        except InvalidJob as error:
            return error.problems
        if self._spool.execute("insert or ignore into jobs values (?, ?, ?, ?)", (*entry, record.line)).rowcount:
            self._count += 1
            return []
        content_hash, line = self._spool.execute(
            "select content_hash, line from jobs where job_id = ?", [entry.job_id]
        ).fetchone()
        if content_hash == entry.content_hash:
            return []
        text = f"{entry.job_id} is also on {line_word} {line}, with other content. Give each its own id."
        return [Problem(("job_id",), text)]

    def _validated(self, data: Any) -> Entry:
        job = self.attached.pin(parse_job(data))
        self._for_every_job.require_its_page(job)
        self._lookalikes.learn(data, job)
        self.has_files |= bool(job.files)
        return Entry(job.job_id, job.content_hash, job.body)
