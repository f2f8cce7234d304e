"""A workbook's sheet as jobs."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.base.validation import printable
from captcha_pipeline_client.sheets.header import HEADER_WITHIN, Row, header_among
from captcha_pipeline_client.sheets.layout import Layout
from captcha_pipeline_client.sheets.mistakes import Mistake, Mistakes, Record
from captcha_pipeline_client.sheets.table import Keep, Role, Table
from captcha_pipeline_client.sheets.workbooks.cell_text import show, shown_text
from captcha_pipeline_client.sheets.workbooks.sheet import Area, Cell, Sheet, Unreadable, column_letters
from captcha_pipeline_client.sheets.workbooks.workbook import open_sheet


class _CellMistakes(Mistakes):
    line_word = "row"

    def __init__(self, path: Path, sheet_name: str) -> None:
        super().__init__(path)
        self._sheet_name = printable(sheet_name)

    def place(self, line: int, column: int) -> str:
        return f'sheet "{self._sheet_name}", cell {self.column_name(column)}{line}'

    def column_name(self, column: int) -> str:
        return column_letters(column - 1)


def _is_prose(layout: Layout, sheet: Sheet) -> bool:
    """Such as a page of instructions: a cell a row, and no heading for ids."""
    rest = iter(sheet.rows)
    head = list(islice(rest, HEADER_WITHIN))
    sheet.rows = chain(head, rest)
    rows = [Row(index, [shown_text(cell) for cell in cells]) for index, cells in head]
    return all(row.filled < 2 for row in rows) and not header_among(rows, layout)


class WorkbookSheet(Table):
    def __init__(self, path: Path, name: str | None, date_format: str | None, layout: Layout, keep: Keep) -> None:
        self._sheet = open_sheet(path, name, partial(_is_prose, layout))
        super().__init__(_CellMistakes(path, self._sheet.name), layout, keep)
        self.name, self.merged = self._sheet.name, self._sheet.merged
        self._date_format = date_format
        self._merged_by_top: defaultdict[int, list[Area]] = defaultdict(list)
        for area in self.merged:
            self._merged_by_top[area.top].append(area)

    def records(self) -> Iterator[Record]:
        rows = iter(self._sheet.rows)
        head = list(islice(rows, HEADER_WITHIN))
        shown_head = [Row(index + 1, self._texts(cells)[0]) for index, cells in head]
        self.find_header(shown_head)
        width, id_index = self.columns.named[-1] + 1, self.columns.keys["job_id"]
        self.refuse_jobs_above([Row(line, [*texts, *[""] * width]) for line, texts in shown_head])
        hidden = 0
        for index, cells in chain(head, rows):
            texts, unreadable = self._texts(cells)
            if not ((content := "".join(texts).strip()) or unreadable):
                continue
            texts += [""] * (width - len(texts))
            if self.columns.results:
                texts = self.unescaped(texts)
                cells = [text if type(cell) is str else cell for cell, text in zip(cells, texts, strict=False)]
            is_ordinary = not unreadable and index not in self._merged_by_top and content != texts[id_index].strip()
            if index + 1 < self.header.line:
                self.keep(index, cells, Role.TITLE)
            elif not is_ordinary and index + 1 > self.header.line and self._is_merged_title(index, texts):
                self.keep(index, cells, Role.SUBTITLE)
            elif is_ordinary or self._is_readable(index, texts, unreadable):
                record = self.record(index, index + 1, texts, cells)
                if record:
                    hidden += index in self._sheet.hidden_rows
                    yield record
        self._note_what_is_hidden(hidden)

    def _texts(self, cells: list[Cell]) -> tuple[list[str], dict[int, Unreadable]]:
        texts: list[Any] = [cell if type(cell) is str else show(cell, self._date_format) for cell in cells]
        unreadable = {}
        if Unreadable in map(type, texts):
            unreadable = {at: text for at, text in enumerate(texts) if type(text) is Unreadable}
            texts = [text.shown if at in unreadable else text for at, text in enumerate(texts)]
        if "\r" in "".join(texts):  # line breaks are read as in CSV
            texts = [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
        return texts, unreadable

    def _is_merged_title(self, index: int, texts: list[str]) -> bool:
        return any(
            area.right > area.left and area.left < len(texts) and "".join(texts).strip() == texts[area.left].strip()
            for area in self._merged_by_top.get(index, ())
        )

    def _is_readable(self, index: int, texts: list[str], unreadable: dict[int, Unreadable]) -> bool:
        columns, is_header = self.columns, index + 1 == self.header.line
        problems = {at: f"this cell {cell.why}" for at, cell in unreadable.items() if is_header or at in columns.used}
        for area in () if is_header else self._merged_by_top.get(index, ()):
            if area.bottom > area.top and area.left in columns.used and texts[area.left].strip():
                problems[area.left] = "this cell is merged with those below. Unmerge it, and give each row its value."
        id_index = columns.keys["job_id"]
        job_id = texts[id_index].strip()
        if " " in job_id and len(columns.used) > 1 and not problems and "".join(texts).strip() == job_id:
            problems[id_index] = "this looks like a note, since its row holds nothing else. Remove it, or fill the row."
        for at, text in problems.items():
            self.mistakes.note(Mistake(index + 1, at + 1, text))
        return not problems

    def _note_what_is_hidden(self, rows: int) -> None:
        if rows:
            self.notes.append(f"{counted(rows, 'hidden or filtered row')}: included, like the rest.")
        if columns := sorted(self._sheet.hidden_columns & self.columns.used):
            names = ", ".join(f'"{self.columns.headings[index]}"' for index in columns)
            self.notes.append(f"{counted(len(columns), 'hidden column')} ({names}): included, unless you --ignore it.")
