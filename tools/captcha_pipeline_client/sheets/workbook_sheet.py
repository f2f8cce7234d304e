"""A workbook's sheet as jobs."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline_client.sheets.header import HEADER_WITHIN, Row, header_among
from captcha_pipeline_client.sheets.mistakes import Mistakes, Record, quoted
from captcha_pipeline_client.sheets.table import Keep, Role, SheetRow, Table
from captcha_pipeline_client.sheets.workbooks.cell_formulas import has_a_sum_of_the_cells_above
from captcha_pipeline_client.sheets.workbooks.cell_text import Formats, show, shown_text
from captcha_pipeline_client.sheets.workbooks.former_ids import former_text
from captcha_pipeline_client.sheets.workbooks.sheet import Area, Cell, Number, Sheet, Unreadable, column_letters
from captcha_pipeline_client.sheets.workbooks.workbook import Workbook


class _CellMistakes(Mistakes):
    line_word = "row"

    def __init__(self, path: Path, sheet_name: str) -> None:
        super().__init__(path)
        self._sheet = f"sheet {quoted(sheet_name)}"

    def place(self, line: int, column: int) -> str:
        return f"{self._sheet}, cell {self.column_name(column)}{line}"

    def row_address(self, line: int) -> str:
        return f"{self._sheet}, row {line}"

    def column_name(self, column: int) -> str:
        return column_letters(column - 1)


def first_rows(sheet: Sheet, date_format: str | None = None) -> list[Row]:
    head = sheet.rows[:HEADER_WITHIN]
    return [
        Row(index + 1, [_unix_lines(shown_text(cell, Formats(date_format))) for cell in cells]) for index, cells in head
    ]


def _is_prose(mapping: SheetMapping, sheet: Sheet) -> bool:
    """Such as a page of instructions: a cell a row, and no heading for ids."""
    rows = first_rows(sheet)
    return all(row.filled < 2 for row in rows) and not header_among(rows, mapping)


class WorkbookSheet(Table):
    """Once it is read, `sheet` has no rows left. `workbook` can give them again."""

    def __init__(self, path: Path, mapping: SheetMapping, keep: Keep) -> None:
        self.workbook = Workbook(path)
        self.sheet = self.workbook.choose(mapping.sheet, partial(_is_prose, mapping))
        super().__init__(_CellMistakes(path, self.sheet.name), mapping, keep)
        self.name = self.sheet.name
        self._merged_by_top: defaultdict[int, list[Area]] = defaultdict(list)
        for area in self.sheet.merged:
            self._merged_by_top[area.top].append(area)

    def _records(self) -> Iterator[Record]:
        head = first_rows(self.sheet, self.mapping.date_format)
        self.find_header(head)
        width = self.columns.named[-1] + 1
        self.refuse_jobs_above([Row(line, [*texts, *[""] * width]) for line, texts in head])
        formats = [self.formats_of(at) for at in range(width)]
        self.sheet.rows.reverse()
        while self.sheet.rows:
            row = self._row(*self.sheet.rows.pop(), formats)
            if not ("".join(row.texts).strip() or row.problems):
                continue
            if row.line < self.header.line:
                self.keep(row.position, row.texts, Role.TITLE)
            elif row.line > self.header.line and self._is_merged_title(row):
                self.keep(row.position, row.texts, Role.SUBTITLE)
            elif record := self.record(row):
                yield record
        if hidden := sorted(self.sheet.hidden_columns & self.columns.used):
            names = ", ".join(quoted(self.columns.headings[index]) for index in hidden)
            self.notes.append(f"{counted(len(hidden), 'hidden column')} ({names}): included, unless you --ignore it.")

    def formats_of(self, at: int) -> Formats:
        """No number format applies to the ids, or it would make filed rows new."""
        date_format, for_all = self.mapping.date_format, self.mapping.number_format
        if at in self.columns.keys.values():
            return Formats(date_format)
        if at in self.columns.number_formats:
            return Formats(date_format, self.columns.number_formats[at], is_for_this_column=True)
        return Formats(date_format, for_all if isinstance(for_all, str) else None)

    def _row(self, index: int, cells: list[Cell], formats: list[Formats]) -> SheetRow:
        is_header, formulas = index + 1 == self.header.line, self.sheet.formulas
        texts, plain, problems = [""] * max(len(formats), len(cells)), {}, {}
        for at, cell in enumerate(cells):
            if type(cell) is str:
                texts[at] = _unix_lines(cell)
                continue
            shown = show(
                cell, formats[at] if at < len(formats) and not is_header else Formats(self.mapping.date_format)
            )
            texts[at] = shown[0]
            if not isinstance(shown, Unreadable):
                plain[at] = shown.plain
            elif is_header or at in self.columns.used:
                problems[at] = shown.why
        texts = self.unescaped(texts)
        if not is_header:
            problems |= self._layout_problems(index, texts)
        return SheetRow(
            index,
            index + 1,
            texts,
            plain,
            problems,
            is_hidden=index in self.sheet.hidden_rows,
            is_a_tables_totals=index in self.sheet.totals_rows,
            has_a_sum_formula=index in formulas and has_a_sum_of_the_cells_above(formulas[index], index),
            former_id=self._former_id(cells),
        )

    def _former_id(self, cells: list[Cell]) -> str | None:
        cell = cells[self.columns.id_index] if self.columns.id_index < len(cells) else ""
        return former_text(cell, self.mapping.date_format) if isinstance(cell, Number) else None

    def _is_merged_title(self, row: SheetRow) -> bool:
        texts = row.texts
        return any(
            area.right > area.left and area.left < len(texts) and "".join(texts).strip() == texts[area.left].strip()
            for area in self._merged_by_top.get(row.position, ())
        )

    def _layout_problems(self, index: int, texts: list[str]) -> dict[int, str]:
        columns, problems = self.columns, {}
        job_id = texts[columns.id_index].strip()
        if " " in job_id and len(columns.used) > 1 and "".join(texts).strip() == job_id:
            problems[columns.id_index] = (
                "looks like a note, since its row holds nothing else. Remove it, or fill the row."
            )
        for area in self._merged_by_top.get(index, ()):
            if area.bottom > area.top and area.left in columns.used and texts[area.left].strip():
                problems[area.left] = "is merged with those below. Unmerge it, and give each row its value."
        return problems


def _unix_lines(text: str) -> str:
    """Line breaks are read as in CSV."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
