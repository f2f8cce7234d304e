"""Excel 97 to 2003."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

import xlrd

from captcha_pipeline_client.sheets.workbooks.format_codes import (
    BUILT_IN_FORMATS,
    UNKNOWN_BUILT_IN,
    format_text,
    is_date,
)
from captcha_pipeline_client.sheets.workbooks.sheet import (
    DAYS_TO_1904,
    GENERAL,
    UNSAVED,
    Area,
    Cell,
    Number,
    Sheet,
    Wanted,
    error_cell,
)
from captcha_pipeline_client.sheets.workbooks.xls_formulas import formulas_by_sheet


def read_sheets(content: bytes, wanted: Wanted) -> Iterator[Sheet]:
    options = {"formatting_info": True, "ragged_rows": True, "on_demand": True, "logfile": StringIO()}
    with xlrd.open_workbook(file_contents=content, **options) as book:
        saved = {key: format.format_str for key, format in book.format_map.items() if format.format_str}
        codes = BUILT_IN_FORMATS | saved | {key: BUILT_IN_FORMATS[key] for key in (14, 22, *range(71, 82))}
        formats = [codes.get(style.format_key, UNKNOWN_BUILT_IN) for style in book.xf_list]
        formats = [GENERAL if code.lower() in ("general", "@") else code for code in formats]
        for source, formulas in zip(book.sheets(), formulas_by_sheet(book), strict=True):
            if not wanted(source.name, bool(source.visibility)):
                continue
            rows = [[_cell(cell, formats[cell.xf_index], book.datemode) for cell in row] for row in source.get_rows()]
            sheet = _layout(source)
            for formula in formulas:
                sheet.formulas.setdefault(formula.row, {})[formula.column] = formula.text
                if formula.is_unsaved:
                    rows[formula.row][formula.column] = UNSAVED
            sheet.rows = [(index, cells) for index, cells in enumerate(rows) if any(cell != "" for cell in cells)]
            if sheet.rows:
                yield sheet


def _layout(source: Any) -> Sheet:
    return Sheet(
        source.name,
        bool(source.visibility),
        hidden_rows={index for index, row in source.rowinfo_map.items() if row.hidden},
        hidden_columns={index for index, column in source.colinfo_map.items() if column.hidden},
        merged=[Area(top, left, bottom - 1, right - 1) for top, bottom, left, right in source.merged_cells],
        widths={index: column.width / 256 for index, column in source.colinfo_map.items()},
    )


def _cell(cell: Any, code: str, counts_from_1904: int) -> Cell:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return error_cell(xlrd.error_text_from_code.get(cell.value, "#N/A"))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if isinstance(cell.value, str):
        return format_text(cell.value, code)
    return Number(cell.value + (DAYS_TO_1904 if counts_from_1904 and is_date(cell.value, code) else 0), code)
