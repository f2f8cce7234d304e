"""A file of jobs, validated as a whole before any of them is used."""

import os
import sqlite3
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self, TextIO

from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob, Job, normal_url, parse_job
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.jobfiles.json_records import json_records
from captcha_pipeline_cli.jobfiles.sheet_records import sheet_records
from captcha_pipeline_cli.jobfiles.source import Record, Source

MAX_FILE_BYTES = 1024**3
_JSON = (".jsonl", ".json", ".ndjson")
_SHEETS = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")


class Entry(NamedTuple):
    job_id: str
    content_hash: str
    body: str


class JobFile:
    """The distinct jobs of a file, in its order. Raises UserError, with several problems at a time.

    The jobs are kept in a nameless temporary database, so they take no memory and later edits to the file change
    nothing. It goes at the end of a `with` block, or with this object.
    """

    def __init__(
        self, path: Path, *, encoding: str | None = None, id_column: str | None = None, pageurl: str | None = None
    ) -> None:
        self.path = path
        self._pageurl = None if pageurl is None else _read_pageurl(pageurl)
        self._count = 0
        self._spool = sqlite3.connect("", check_same_thread=False)
        self._close = weakref.finalize(self, self._spool.close)
        try:
            self._spool.execute("create table jobs (job_id text unique, content_hash text, body text, line integer)")
            self._load(encoding or "UTF-8", id_column)
        except OSError as error:
            raise self._refusal(f"cannot be read: {error.strerror}. Check the path.") from None
        except sqlite3.OperationalError as error:
            raise self._refusal(f"cannot be copied: {error}. Set TMPDIR to a folder with room.") from None

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Job]:
        return (parse_job(JSON_DECODER.decode(entry.body)) for entry in self.entries())

    def entries(self) -> Iterator[Entry]:
        """The same jobs in their normal form, without the cost of parsing them again."""
        for row in self._spool.execute("select job_id, content_hash, body from jobs order by rowid"):
            yield Entry(*row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _load(self, encoding: str, id_column: str | None) -> None:
        with self._open(encoding) as text:
            if os.fstat(text.fileno()).st_size > MAX_FILE_BYTES:
                raise self._refusal("is larger than the limit of 1 GiB. Split it.")
            source = Source(self.path, text)
            for record in self._records(source, id_column):
                for problem in self._add(record):
                    source.note(record.locate(problem))
            source.raise_mistakes()
        if not self._count:
            raise self._refusal("holds no jobs. Add some, or check that it is the right file.")

    def _open(self, encoding: str) -> TextIO:
        try:
            return self.path.open(encoding=encoding, errors="surrogateescape")  # Source says where decoding failed
        except LookupError:
            raise UserError(f"--encoding {printable(encoding)} is unknown. Try utf-8, cp1252 or utf-16.") from None

    def _records(self, source: Source, id_column: str | None) -> Iterator[Record]:
        suffix = self.path.suffix.lower()
        if suffix in _SHEETS:
            return sheet_records(source, id_column, needs_pageurl=self._pageurl is None)
        if suffix in _WORKBOOKS:
            raise self._refusal("is a workbook. Save its sheet as CSV UTF-8, and give that file.")
        if suffix not in _JSON:
            raise self._refusal("is not named like a job file. End its name in .jsonl, .json or .csv.")
        if id_column is not None:
            raise self._refusal("is JSON, and --id-column is for sheets. Give each job a job_id instead.")
        return json_records(source)

    def _add(self, record: Record) -> list[Problem]:
        if self._pageurl and isinstance(record.data, dict) and record.data.get("pageurl") is None:
            record.data["pageurl"] = self._pageurl
        try:
            job = parse_job(record.data)
        except InvalidJob as error:
            return error.problems
        if self._pageurl not in (None, job.pageurl):
            return [Problem(("pageurl",), "differs from --pageurl. Remove one of the two.")]
        row = (job.job_id, job.content_hash, job.body, record.line)
        if self._spool.execute("insert or ignore into jobs values (?, ?, ?, ?)", row).rowcount:
            self._count += 1
            return []
        content_hash, line = self._spool.execute(
            "select content_hash, line from jobs where job_id = ?", row[:1]
        ).fetchone()
        if content_hash == job.content_hash:
            return []
        return [Problem(("job_id",), f"{job.job_id} is also on line {line}, with other content. Give each its own id.")]

    def _refusal(self, text: str) -> UserError:
        return UserError(f"{printable(str(self.path), limit=1000)} {text}")


def _read_pageurl(pageurl: str) -> str:
    try:
        return normal_url(pageurl.strip())
    except ValueError as error:
        raise UserError(f"--pageurl {error}.") from None
