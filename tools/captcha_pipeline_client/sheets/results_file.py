"""--out: the job file again, each row with its result. It gives the same jobs as the file that it was made from."""

import codecs
import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets.earlier_results import require_no_corrections_in, require_results_of
from captcha_pipeline_client.sheets.formulas import escape_formulas, is_plain_number
from captcha_pipeline_client.sheets.job_file import JobFile
from captcha_pipeline_client.sheets.mistakes import quoted, refusal
from captcha_pipeline_client.sheets.result_columns import HIDDEN_MARK, RESULT_HEADINGS, TITLE_MARK, TOTALS_MARK, Result
from captcha_pipeline_client.sheets.results_workbook import ResultsWorkbook, RowChanges
from captcha_pipeline_client.sheets.table import Role
from captcha_pipeline_client.sheets.whole_files import replacing, scratch_folder
from captcha_pipeline_client.sheets.workbook_sheet import WorkbookSheet

Results = Mapping[str, Sequence[str]]  # by job id, a Result. A row that has none here keeps its own.
Corrections = Mapping[str, Mapping[str, str]]  # by job id and heading, a cell's new text


def results_suffix(jobs: JobFile) -> str:
    """The kind of results file that keeps the most of this job file."""
    if not isinstance(jobs.table, WorkbookSheet):
        return ".csv"
    return jobs.table.workbook.suffix if jobs.table.workbook.suffix != ".xls" else ".xlsx"


class ResultsFile:
    """Made before the run, which must not start if its results could not be written. Raises UserError."""

    def __init__(self, path: Path, jobs: JobFile) -> None:
        if jobs.table is None:
            raise refusal(jobs.path, "is JSON, and --out is for sheets. Use --json instead.")
        self.path, self._jobs, self._table = path, jobs, jobs.table
        suffixes = {".xlsx", ".csv", results_suffix(jobs)} | ({jobs.path.suffix.lower()} & {".xlsm"})
        if path.suffix.lower() not in suffixes:
            raise refusal(path, f"is not named like a results file. End --out in {' or '.join(sorted(suffixes))}.")
        self._places = self._result_places()
        self._seen: tuple[int, int, int] | None = None
        try:
            self._permissions = jobs.path.stat()
            self._require_that_nothing_is_lost()
            scratch_folder(path).cleanup()
        except OSError as error:
            raise self._unwritable(error) from None
        self._workbook = None if path.suffix.lower() == ".csv" else ResultsWorkbook(path, jobs, self._places)

    def write(self, results: Results, corrections: Corrections | None = None) -> None:
        """The file appears whole or not at all, and has no more readers than the job file."""
        rows = self._rows(results, corrections or {})
        try:
            self._require_that_nothing_is_lost()
            with replacing(self.path, like=self._permissions) as draft:
                (self._workbook.write if self._workbook else self._write_csv)(draft, rows)
            self._seen = self._version()
        except OSError as error:
            raise self._unwritable(error) from None

    def _result_places(self) -> list[int]:
        columns, header = self._table.columns, self._table.header.line - 1
        merged = self._table.sheet.merged if isinstance(self._table, WorkbookSheet) else []
        last = max([columns.named[-1], *(area.right for area in merged if area.top <= header <= area.bottom)])
        spare = iter(range(last + 1, last + 1 + len(RESULT_HEADINGS)))
        return [columns.results[name] if name in columns.results else next(spare) for name in RESULT_HEADINGS]

    def _require_that_nothing_is_lost(self) -> None:
        if not self.path.exists() or self._version() == self._seen:
            return
        if self._jobs.path.exists() and self.path.samefile(self._jobs.path):
            raise refusal(self.path, "is the job file itself, which is never overwritten. Give --out another name.")
        if not self.path.is_file():
            raise refusal(self.path, "is a folder or a device. Give --out the name of a file.")
        if self.path.stat().st_size:
            at = self._table.columns.id_index
            job_ids = {texts[at].strip() for _, texts, role in self._jobs.sheet_rows() if _may_be_a_job(role)}
            job_ids |= {row.former_id for row in self._jobs.rows() if row.former_id}
            require_results_of(self.path, job_ids, self._jobs.mapping, self._jobs.sheet_name, self._encoding())
            require_no_corrections_in(self.path, self._jobs)
        self._seen = self._version()

    def _version(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _rows(self, results: Results, corrections: Corrections) -> Iterator[RowChanges]:
        for index, texts, role in self._jobs.sheet_rows():
            added = RESULT_HEADINGS if role is Role.HEADER else results.get(role, ()) if isinstance(role, str) else ()
            corrected = self._corrected(texts, corrections.get(role, {})) if isinstance(role, str) else {}
            yield RowChanges(
                index, texts, dict(zip(self._places, added, strict=False)), corrected, self._mark(texts, role)
            )

    def _corrected(self, texts: list[str], cells: Mapping[str, str]) -> dict[int, str]:
        columns, corrected = self._table.columns, {}
        for heading, text in cells.items():
            if heading not in columns.headings or (at := columns.headings.index(heading)) not in columns.used:
                raise refusal(self._jobs.path, f"has no column {quoted(heading)} that its jobs use.")
            if (text := text.replace("\r\n", "\n")) != texts[at]:
                corrected[at] = text
        return corrected

    def _mark(self, texts: list[str], role: Role | str) -> str | None:
        if role is Role.HIDDEN:
            return None if (self._table.columns.result_in(texts) or Result()).may_be_filed else HIDDEN_MARK
        return TITLE_MARK if role is Role.SUBTITLE else TOTALS_MARK if role is Role.TOTALS else None

    def _encoding(self) -> str:
        """The job file's, so that the same flags and spreadsheet read it."""
        encoding = self._jobs.mapping.encoding or "utf-8"
        is_utf_8 = self._jobs.sheet_name is not None or codecs.lookup(encoding).name == "utf-8"
        return "utf-8-sig" if is_utf_8 else encoding  # without the mark, Excel takes UTF-8 for the locale's encoding

    def _write_csv(self, draft: Path, rows: Iterator[RowChanges]) -> None:
        separator = self._table.separator if self._table.separator in ",;\t|" else ","
        width, next_index = max(*self._places, self._table.columns.named[-1]) + 1, 0
        with draft.open("w", encoding=self._encoding(), errors="replace", newline="") as file:
            writer = csv.writer(file, delimiter=separator)
            for row in rows:
                self._require_encodable(row.corrected)
                changes = row.corrected | row.results | ({self._places[0]: row.mark} if row.mark else {})
                texts = [changes.get(at, text) for at, text in enumerate(row.texts + [""] * (width - len(row.texts)))]
                while len(texts) > width and not texts[-1].strip():
                    texts.pop()
                safe = [text if is_plain_number(text) else escape_formulas(text, separator) for text in texts]
                writer.writerows([[]] * (row.position - next_index) + [safe])
                next_index = row.position + 1

    def _require_encodable(self, corrected: Mapping[int, str]) -> None:
        for at, text in corrected.items():
            try:
                text.encode(self._encoding())
            except UnicodeEncodeError:
                what = f"the correction under {quoted(self._table.columns.headings[at])}"
                raise refusal(self.path, f"cannot hold {what} in {self._encoding()}. Write it as .xlsx.") from None

    def _unwritable(self, error: OSError) -> UserError:
        return refusal(self.path, f"cannot be written: {error.strerror}. Give --out another place.")


def _may_be_a_job(role: Role | str) -> bool:
    return role is Role.HIDDEN or isinstance(role, str)
