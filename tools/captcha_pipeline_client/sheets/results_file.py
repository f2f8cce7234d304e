"""--out: a sheet's rows again, each with its result. The file gives the same jobs as the one that it was made from."""

import codecs
import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets.columns import RESULT_HEADINGS
from captcha_pipeline_client.sheets.formulas import escape_formulas, is_plain_number, unescape_formulas
from captcha_pipeline_client.sheets.job_file import WORKBOOKS, JobFile
from captcha_pipeline_client.sheets.mistakes import refusal
from captcha_pipeline_client.sheets.table import TITLE_MARK, Role
from captcha_pipeline_client.sheets.workbooks import xlsx_writer
from captcha_pipeline_client.sheets.workbooks.cell_text import shown_text
from captcha_pipeline_client.sheets.workbooks.sheet import Cell

Results = Mapping[str, Sequence[str]]  # by job id, a text for each of RESULT_HEADINGS


class ResultsFile:
    """Made before the run, which must not start if its results could not be written. Raises UserError."""

    def __init__(self, path: Path, jobs: JobFile) -> None:
        if jobs.table is None:
            raise refusal(jobs.path, "is JSON, and --out is for sheets. Use --json instead.")
        self.path, self._jobs, self._table = path, jobs, jobs.table
        self._is_workbook = path.suffix.lower() == ".xlsx"
        if not self._is_workbook and path.suffix.lower() != ".csv":
            raise refusal(path, "is not named like a results file. End --out in .xlsx or .csv.")
        columns = jobs.table.columns
        spare = iter(range(columns.named[-1] + 1, columns.named[-1] + 1 + len(RESULT_HEADINGS)))
        self._places = [columns.results[name] if name in columns.results else next(spare) for name in RESULT_HEADINGS]
        try:
            if path.exists() and path.samefile(jobs.path):
                raise refusal(path, "is the job file itself, which is never overwritten. Give --out another name.")
            if path.is_dir():
                raise refusal(path, "is a folder. Give --out the name of a file.")
            self._scratch_folder().cleanup()
        except OSError as error:
            raise self._unwritable(error) from None
        if self._is_workbook and not all(xlsx_writer.fits(index, cells) for index, cells, _ in self._rows({})):
            raise refusal(path, "could not hold so long a cell, or so many rows. End --out in .csv.")

    def write(self, results: Results) -> None:
        """The file appears whole, or not at all."""
        try:
            with self._scratch_folder() as folder:
                draft = Path(folder, self.path.name)
                (self._write_workbook if self._is_workbook else self._write_csv)(draft, results)
                with draft.open("rb") as written:
                    os.fsync(written.fileno())
                draft.replace(self.path)
        except OSError as error:
            raise self._unwritable(error) from None

    def _rows(self, results: Results) -> Iterator[tuple[int, list[Cell], Role | str]]:
        merged_rows = {area.top for area in self._table.merged}
        for index, own, role in self._jobs.rows():
            cells = list(own)
            if role is Role.HEADER:
                added: Sequence[str] = RESULT_HEADINGS
            elif role is Role.SUBTITLE:
                is_merged = self._is_workbook and index in merged_rows
                added = () if is_merged else (TITLE_MARK,)
            else:
                added = results.get(role, ()) if isinstance(role, str) else ()
            for place, text in zip(self._places, added, strict=False):
                cells += [""] * (place + 1 - len(cells))
                cells[place] = text
            yield index, cells, role

    def _write_workbook(self, draft: Path, results: Results) -> None:
        rows = (
            (index, [_kept_on_reading(cell) for cell in cells], role is Role.HEADER)
            for index, cells, role in self._rows(results)
        )
        widths = xlsx_writer.column_widths(
            cells for _, cells, role in islice(self._rows(results), 200) if not _title(role)
        )
        xlsx_writer.write_sheet(draft, self._table.name, rows, self._table.merged, widths)

    def _write_csv(self, draft: Path, results: Results) -> None:
        """In the job file's encoding and with its separator, so that the same flags and spreadsheet read it."""
        separator, encoding = self._table.separator, self._jobs.encoding
        if self._jobs.path.suffix.lower() in WORKBOOKS or codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"  # without the mark, Excel takes UTF-8 for the locale's own encoding
        width, next_index = max(*self._places, self._table.columns.named[-1]) + 1, 0
        with draft.open("w", encoding=encoding, errors="replace", newline="") as file:
            writer = csv.writer(file, delimiter=separator if separator in ",;\t|" else ",")
            for index, cells, _ in self._rows(results):
                texts = [shown_text(cell, self._jobs.date_format) for cell in cells]
                while len(texts) > width and not texts[-1].strip():
                    texts.pop()
                safe = [text if is_plain_number(text) else escape_formulas(text, separator) for text in texts]
                writer.writerows([[]] * (index - next_index) + [safe + [""] * (width - len(safe))])
                next_index = index + 1

    def _scratch_folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix=".captcha-pipeline-out-", dir=self.path.parent)

    def _unwritable(self, error: OSError) -> UserError:
        return refusal(self.path, f"cannot be written: {error.strerror}. Give --out another place.")


def _title(role: Role | str) -> bool:
    return role in (Role.TITLE, Role.SUBTITLE)


def _kept_on_reading(cell: Cell) -> Cell:
    """A workbook needs no escapes, but text that looks escaped would lose its apostrophe when it is read."""
    return escape_formulas(cell, ";") if isinstance(cell, str) and unescape_formulas(cell) != cell else cell
