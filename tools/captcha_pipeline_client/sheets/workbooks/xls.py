"""Excel 97 to 2003."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

import xlrd

from captcha_pipeline_client.sheets.workbooks.number_formats import format_text, time_parts
from captcha_pipeline_client.sheets.workbooks.sheet import GENERAL, Area, Cell, Number, Sheet, Wanted, error_cell
from captcha_pipeline_client.sheets.workbooks.xlsx import BUILT_IN_FORMATS

_DAYS_TO_1904 = 1462


def read_sheets(content: bytes, wanted: Wanted) -> Iterator[Sheet]:
    book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=StringIO())
    saved = {key: format.format_str for key, format in book.format_map.items() if format.format_str}
    codes = BUILT_IN_FORMATS | saved | {key: BUILT_IN_FORMATS[key] for key in (14, 22)}
    formats = [codes.get(style.format_key, GENERAL) for style in book.xf_list]
    for sheet in book.sheets():
        if not wanted(sheet.name, bool(sheet.visibility)):
            continue
        rows = [[_cell(cell, formats[cell.xf_index], book.datemode) for cell in row] for row in sheet.get_rows()]
        if any(cell != "" for row in rows for cell in row):
            yield Sheet(
                sheet.name,
                enumerate(rows),
                {index for index, row in sheet.rowinfo_map.items() if row.hidden},
                {index for index, column in sheet.colinfo_map.items() if column.hidden},
                [Area(top, left, bottom - 1, right - 1) for top, bottom, left, right in sheet.merged_cells],
            )


def _cell(cell: Any, code: str, counts_from_1904: int) -> Cell:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return error_cell(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if isinstance(cell.value, str):
        return format_text(cell.value, code)
    return Number(cell.value + (_DAYS_TO_1904 if counts_from_1904 and "date" in time_parts(code) else 0), code)
