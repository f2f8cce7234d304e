"""Writes one sheet as .xlsx, a row at a time. Text stays text, whatever it starts with."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

from captcha_pipeline_client.sheets.workbooks.cell_text import shown_text
from captcha_pipeline_client.sheets.workbooks.sheet import Area, Cell, Number

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 1_048_576, 16_384, 32_767
_RICH_TEXT = re.compile("<r>.*</r>", re.DOTALL)
_NOT_IN_NAMES = str.maketrans(dict.fromkeys("[]:*?/\\", "_"))


def fits(index: int, cells: Sequence[Cell]) -> bool:
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
    return index < _MAX_ROWS and len(cells) <= _MAX_COLUMNS and longest <= _MAX_TEXT


def column_widths(rows: Iterable[Sequence[Cell]]) -> dict[int, int]:
    """Wide enough that no date or number shows as ####."""
    widths: dict[int, int] = {}
    for cells in rows:
        for column, cell in enumerate(cells):
            needed = max(len(shown_text(cell)), len(cell.format) if isinstance(cell, Number) else 0)
            widths[column] = max(widths.get(column, 10), min(needed + 3, 60))
    return widths


def write_sheet(
    path: Path, name: str, rows: Iterable[tuple[int, list[Cell], bool]], merged: Sequence[Area], widths: dict[int, int]
) -> None:
    """Each row comes with its index, and whether it is a header. Raises OSError."""
    import xlsxwriter  # late: it is slow to import

    book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent})
    sheet = book.add_worksheet(name.translate(_NOT_IN_NAMES)[:31].strip("'") or None)

    @cache
    def style(code: str, bold: bool) -> Any:
        return book.add_format({"num_format": code, "bold": bold})

    for column, width in widths.items():
        sheet.set_column(column, column, width)
    for index, cells, is_header in rows:
        for column, cell in enumerate(cells):
            if isinstance(cell, bool):
                sheet.write_boolean(index, column, cell)
            elif isinstance(cell, Number) and isfinite(cell.value):
                sheet.write_number(index, column, cell.value, style(cell.format, is_header))
            elif _RICH_TEXT.fullmatch(text := shown_text(cell)):  # whole, XlsxWriter would take it for its own markup
                sheet.write_rich_string(index, column, text[0], text[1], text[2:], style("@", is_header))
            elif text:  # formatted as text, so that a correction keeps its leading zeros
                sheet.write_string(index, column, text, style("@", is_header))
    sheet.merge += [list(area) for area in merged]  # merge_range() would write rows ahead, which a stream cannot
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
