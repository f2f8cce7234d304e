"""A results file as a workbook: the user's own with some cells changed, or a new one where that cannot be."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets.corrections import corrected_cell
from captcha_pipeline_client.sheets.formulas import escape_formulas, unescape_formulas
from captcha_pipeline_client.sheets.job_file import JobFile
from captcha_pipeline_client.sheets.mistakes import refusal
from captcha_pipeline_client.sheets.result_columns import RESULT_HEADINGS, TOTALS_MARK
from captcha_pipeline_client.sheets.workbook_sheet import WorkbookSheet
from captcha_pipeline_client.sheets.workbooks import ods_edits, xlsx_edits, xlsx_writer
from captcha_pipeline_client.sheets.workbooks.cell_formulas import may_read
from captcha_pipeline_client.sheets.workbooks.edits import Edits, Parts, write_copy
from captcha_pipeline_client.sheets.workbooks.sheet import MAX_COLUMNS, Cell, Number, Sheet
from captcha_pipeline_client.sheets.workbooks.xlsx_package import Package

Changes = dict[int, dict[int, str | Number]]  # by row and column


class RowChanges(NamedTuple):
    position: int
    texts: list[str]
    results: dict[int, str]
    corrected: dict[int, str]
    mark: str | None  # the state that says what the row is, where the file cannot show that


class ResultsWorkbook:
    """Raises UserError, already when it is made if the file could not be written."""

    def __init__(self, path: Path, jobs: JobFile, places: list[int]) -> None:
        assert jobs.table
        self._table, self._places, self._suffix = jobs.table, places, path.suffix.lower()
        self._source = jobs.table if isinstance(jobs.table, WorkbookSheet) else None
        self._has_corrections = False
        own_suffix = self._source.workbook.suffix if self._source else None
        self._is_a_copy = own_suffix in (".xlsx", ".xlsm") or own_suffix == self._suffix
        if self._source and self._is_a_copy:
            self._changed_parts(self._source, {self._table.header.line - 1: dict(self._new_columns)})
        fits = self._is_a_copy or all(xlsx_writer.fits(index, texts) for index, texts, _ in jobs.sheet_rows())
        if not fits or max(places) >= MAX_COLUMNS:
            raise refusal(path, "could not hold so long a cell, or so many rows or columns. End --out in .csv.")

    def write(self, draft: Path, rows: Iterable[RowChanges]) -> None:
        header_rows = {self._table.name: self._table.header.line - 1}
        if self._source is None:
            cells = [(row.position, _with(list(map(_kept, row.texts)), self._changes(row))) for row in rows]
            xlsx_writer.write_sheets(draft, [Sheet(self._table.name, rows=cells)], header_rows)
            return
        changes = {row.position: found for row in rows if (found := self._changes(row))}
        if self._is_a_copy:
            with self._source.workbook.explaining():
                write_copy(self._source.workbook.archive(), self._changed_parts(self._source, changes), draft)
            return
        sheets = self._source.workbook.sheets()
        for sheet in (sheet for sheet in sheets if sheet.name == self._table.name):
            sheet.rows = [(index, _with(cells, changes.get(index, {}))) for index, cells in sheet.rows]
            sheet.widths = {at: width for at, width in sheet.widths.items() if at not in self._new_columns}
            sheet.hidden_columns -= self._new_columns.keys()
        xlsx_writer.write_sheets(draft, sheets, header_rows)

    @cached_property
    def _new_columns(self) -> dict[int, str]:
        headings = zip(self._places, RESULT_HEADINGS, strict=True)
        return {at: heading for at, heading in headings if heading not in self._table.columns.results}

    def _changes(self, row: RowChanges) -> dict[int, str | Number]:
        changes: dict[int, str | Number] = {at: _kept(text) for at, text in row.results.items()}
        if row.position == self._table.header.line - 1:  # a table repeats its headings' spelling
            changes = dict(self._new_columns)
        if row.mark and (self._source is None or (row.mark == TOTALS_MARK and not self._is_a_copy)):
            changes[self._places[0]] = row.mark
        if self._source and not self._table.columns.results:
            changes |= {at: kept for at, text in enumerate(row.texts) if (kept := _kept(text)) != text}
        for at, text in row.corrected.items():
            changes[at] = self._corrected(self._source, row.position, at, text) if self._source else _kept(text)
        return changes

    def _corrected(self, source: WorkbookSheet, index: int, at: int, text: str) -> str | Number:
        formulas = source.sheet.formulas.get(index, {})
        stale = [column for column, formula in formulas.items() if column == at or may_read(formula, at)]
        if stale and source.columns.used.intersection(formulas):
            raise UserError(
                f"{source.mistakes.file_name}, {source.mistakes.place(index + 1, stale[0] + 1)}: this cell has a "
                "formula, which only a spreadsheet can change or calculate again. Correct its row there."
            )
        self._has_corrections = True
        cells = self._own_cells[index]
        cell = corrected_cell(cells[at] if at < len(cells) else "", text, source.formats_of(at))
        return _kept(cell) if isinstance(cell, str) else cell

    @cached_property
    def _own_cells(self) -> dict[int, list[Cell]]:
        assert self._source
        return dict(self._source.workbook.sheets(lambda name, _: name == self._table.name)[0].rows)

    def _changed_parts(self, source: WorkbookSheet, changes: Changes) -> Parts:
        edits = Edits(source.name, changes, source.header.line - 1, source.columns.named[-1], self._new_columns)
        with source.workbook.explaining():
            if self._suffix == ".ods":
                return ods_edits.changed_parts(source.workbook.archive(), edits)
            package = Package(source.workbook.archive())
            keeps_macros = self._suffix == ".xlsm"
            return xlsx_edits.changed_parts(
                package, edits, keeps_macros=keeps_macros, recalculates=self._has_corrections
            )


def _with(cells: list[Cell], changes: dict[int, str | Number]) -> list[Cell]:
    padding = [""] * (max(changes, default=0) + 1 - len(cells))
    return [changes.get(at, cell) for at, cell in enumerate([*cells, *padding])]


def _kept(text: str) -> str:
    """A workbook needs no escapes, but text that looks escaped would lose its apostrophe when it is read."""
    return escape_formulas(text, ";") if "'" in text and unescape_formulas(text) != text else text
