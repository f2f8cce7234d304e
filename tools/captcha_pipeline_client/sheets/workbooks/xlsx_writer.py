"""Writes sheets as a new .xlsx, a row at a time. Text stays text, whatever it starts with."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

import xlsxwriter

from captcha_pipeline_client.sheets.workbooks.cell_text import shown_text
from captcha_pipeline_client.sheets.workbooks.format_codes import UNKNOWN_BUILT_IN
from captcha_pipeline_client.sheets.workbooks.sheet import GENERAL, MAX_COLUMNS, MAX_TEXT, UNSAVED, Cell, Number, Sheet

_MAX_ROWS = 1_048_576
_RICH_TEXT = re.compile("<r>.*</r>", re.DOTALL)
_NOT_IN_NAMES = str.maketrans(dict.fromkeys("[]:*?/\\", "_"))
_MEASURED_ROWS = 200


def fits(index: int, texts: Sequence[str]) -> bool:
    return index < _MAX_ROWS and len(texts) <= MAX_COLUMNS and max(map(len, texts), default=0) <= MAX_TEXT


def write_sheets(path: Path, sheets: Iterable[Sheet], header_rows: dict[str, int]) -> None:
    """`header_rows` is by a sheet's name. Raises OSError."""
    book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent})

    @cache
    def style(code: str, bold: bool) -> Any:
        code = GENERAL if code == UNKNOWN_BUILT_IN else re.sub(r"^\[\$-[a-z]{2,3}\]", "", code)
        return book.add_format({"num_format": code, "bold": bold})

    for sheet in sheets:
        name = sheet.name.translate(_NOT_IN_NAMES)[:31].strip("'")
        is_taken = any(other.name.lower() == name.lower() for other in book.worksheets())
        written = book.add_worksheet(None if is_taken else name or None)
        header = header_rows.get(sheet.name)
        _write_sheet(written, sheet, header, style)
        if header is not None:
            written.activate()
            written.freeze_panes(header + 1, 0)
        elif sheet.is_hidden:
            written.hide()
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _write_sheet(written: Any, sheet: Sheet, header: int | None, style: Callable[[str, bool], Any]) -> None:
    measured = (cells for index, cells in sheet.rows[:_MEASURED_ROWS] if index >= (header or 0))
    for column, width in (_widths(measured) | sheet.widths).items():
        written.set_column(column, column, width, None, {"hidden": column in sheet.hidden_columns})
    for index, cells in sheet.rows:
        if index in sheet.hidden_rows:
            written.set_row(index, options={"hidden": True})
        is_header = index == header
        for column, cell in enumerate(cells):
            if isinstance(cell, bool):
                written.write_boolean(index, column, cell)
            elif isinstance(cell, Number) and cell.format and isfinite(cell.value):
                written.write_number(index, column, cell.value, style(cell.format, is_header))
            elif _RICH_TEXT.fullmatch(text := shown_text(cell)):  # whole, XlsxWriter would take it for its own markup
                written.write_rich_string(index, column, text[0], text[1], text[2:], style("@", is_header))
            elif text or cell == UNSAVED:  # formatted as text, so that a correction keeps its leading zeros
                written.write_string(index, column, text or "#N/A", style("@", is_header))
    written.merge += [list(area) for area in sheet.merged]  # merge_range() would write rows ahead, as no stream can


def _widths(rows: Iterable[Sequence[Cell]]) -> dict[int, float]:
    """Wide enough that no date or number shows as ####."""
    widths: dict[int, float] = {}
    for cells in rows:
        for column, cell in enumerate(cells):
            needed = max(len(shown_text(cell)), len(cell.format) if isinstance(cell, Number) else 0)
            widths[column] = max(widths.get(column, 10), min(needed + 3, 60))
    return widths
