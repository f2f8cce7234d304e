"""Office Open XML, in one pass of openpyxl's cell parser.

Its `load_workbook` gives either a formula or its saved value, and no hidden rows when it streams. It also refuses a
whole workbook for a font, a filter or a page setting that it does not expect, none of which matters here.
"""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet import _reader as openpyxl_reader
from openpyxl.xml.constants import SHEET_MAIN_NS

from captcha_pipeline_client.sheets.workbooks.format_codes import (
    BUILT_IN_FORMATS,
    UNKNOWN_BUILT_IN,
    format_text,
    is_date,
)
from captcha_pipeline_client.sheets.workbooks.sheet import (
    DAYS_TO_1904,
    GENERAL,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_UNPACKED_BYTES,
    TOO_LARGE,
    TOO_MANY_CELLS,
    UNSAVED,
    Cell,
    Number,
    Sheet,
    Unusable,
    Wanted,
    area_of,
    error_cell,
)
from captcha_pipeline_client.sheets.workbooks.xlsx_package import Package

_TRUE = ("1", "true")
_ROW, _CELL, _COLUMN, _MERGED, _FORMULA, _VALUE, _INLINE, _SHARED, _TEXT, _RUN = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "c", "col", "mergeCell", "f", "v", "is", "si", "t", "r")
)
_ISO_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "h:mm:ss", timedelta: "[h]:mm:ss"}


def read_sheets(package: Package, wanted: Wanted) -> Iterator[Sheet]:
    texts, formats = _shared_texts(package), _formats_by_style(package)
    for name, is_hidden, part in package.sheets():
        if wanted(name, is_hidden):
            reader = _SheetReader(package, Sheet(name, is_hidden), texts, formats)
            if (sheet := reader.read(part)).rows:
                yield sheet


def counts_from_1904(package: Package) -> bool:
    return any(one.get("date1904") in _TRUE for one in package.book.iterfind("{*}workbookPr"))


def _shared_texts(package: Package) -> list[str]:
    """openpyxl's own table leaves _x000D_ as it is, and could no longer tell it from those very letters."""
    texts = []
    for part in package.book_parts("sharedStrings"):
        with package.open(part) as xml:
            for _, element in iterparse(xml):
                if element.tag == _SHARED:
                    texts.append(_text(element))
                    element.clear()
    return texts


def _text(element: Element) -> str:
    text = element.findtext(_TEXT) or ""
    for run in element.findall(_RUN):
        text += run.findtext(_TEXT) or ""
    return unescape(text) if "_x" in text else text


def _formats_by_style(package: Package) -> dict[int, str]:
    formats = {}
    for styles in map(package.xml, package.book_parts("styles")):
        own = {
            int(one.attrib["numFmtId"]): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        codes = BUILT_IN_FORMATS | own
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            code = codes.get(int(style.get("numFmtId", 0)), UNKNOWN_BUILT_IN)
            formats[index] = GENERAL if code.lower() in ("general", "@", "") else code
    return formats


class _SheetReader:
    def __init__(self, package: Package, sheet: Sheet, texts: list[str], formats: dict[int, str]) -> None:
        self._package, self._sheet, self._formats = package, sheet, formats
        self._parser: Any = openpyxl_reader.WorkSheetParser("", texts, data_only=True)
        self._counts_from_1904 = counts_from_1904(package)
        # Libraries that cannot calculate save 0 for each formula, and ask the spreadsheet to do it on opening.
        self._is_uncalculated = any(one.get("fullCalcOnLoad") in _TRUE for one in package.book.iterfind("{*}calcPr"))
        self._rows: dict[int, list[Cell]] = {}
        self._filled_down: dict[tuple[str, int], str] = {}
        self._width = self._characters = 0

    def read(self, part: str) -> Sheet:
        sheet = self._sheet
        with self._package.open(part) as xml:
            for _, element in iterparse(xml):
                if element.tag == _ROW:
                    self._add_row(element)
                    element.clear()
                elif element.tag == _COLUMN and _is_hidden(element, "width"):
                    last = min(int(element.attrib["max"]), MAX_COLUMNS)
                    sheet.hidden_columns.update(range(max(int(element.attrib["min"]) - 1, 0), last))
                elif element.tag == _MERGED:
                    sheet.merged.append(area_of(element.attrib["ref"]))
        for table in map(self._package.xml, self._package.tables(part)):
            if int(table.get("totalsRowCount", 0)):
                sheet.totals_rows.add(area_of(table.attrib["ref"]).bottom)
        sheet.rows = sorted(self._rows.items())
        return sheet

    def _add_row(self, row: Element) -> None:
        row[:] = row.findall(_CELL)
        for inline in row.iter(_INLINE):  # as one text: openpyxl makes an object of each run, with its font
            inline.text, inline[:] = _text(inline), []
        line, parsed_cells = self._parser.parse_row(row)
        self._parser.row_dimensions.clear()
        if _is_hidden(row, "ht"):
            self._sheet.hidden_rows.add(line - 1)
        cells = self._rows.pop(line - 1, [])
        for element, parsed in zip(row, parsed_cells, strict=True):
            if (cell := self._cell(element, parsed)) == "":
                continue
            if parsed["column"] == len(cells) + 1:
                cells.append(cell)
            else:
                cells += [""] * (parsed["column"] - len(cells))
                cells[parsed["column"] - 1] = cell
        if cells:
            self._rows[line - 1] = cells
            self._width = max(self._width, len(cells))
        if cells and line * self._width > MAX_CELLS:
            raise Unusable(TOO_MANY_CELLS)
        if self._characters > MAX_UNPACKED_BYTES:  # a file saves a repeated text once, and each job holds a copy
            raise Unusable(TOO_LARGE)

    def _cell(self, element: Element, parsed: dict[str, Any]) -> Cell:
        value, kind = parsed["value"], element.get("t")
        if kind == "inlineStr":
            value = element.findtext(_INLINE) or element.findtext(_VALUE)
        elif kind == "str" and value:
            value = unescape(value)
        if (formula := element.find(_FORMULA)) is not None:
            self._add_formula(formula, parsed["row"] - 1, parsed["column"] - 1)
            gives_empty_text = kind in ("str", "inlineStr") and len(element) > 1
            if (value is None and not gives_empty_text) or (self._is_uncalculated and value == 0 and kind != "b"):
                return UNSAVED
        if kind == "e":
            return error_cell(value or "")
        code = self._formats.get(parsed["style_id"], GENERAL)
        if isinstance(value, str):
            self._characters += len(value)
            return value if code is GENERAL else format_text(value, code)
        if value is None or isinstance(value, bool):
            return "" if value is None else value
        if kind == "d":
            days = to_excel(value)  # type: ignore[no-untyped-call]
            return Number(days, _ISO_FORMATS[type(value)] if code == GENERAL else code)
        return Number(float(value) + (DAYS_TO_1904 if self._counts_from_1904 and is_date(value, code) else 0), code)

    def _add_formula(self, formula: Element, row: int, column: int) -> None:
        """A formula that was filled down is saved only in its first cell, and refers to the same columns."""
        text = formula.text or ""
        if (number := formula.get("si")) is not None:
            text = self._filled_down.setdefault((number, column), text)
        self._sheet.formulas.setdefault(row, {})[column] = text


def _is_hidden(row_or_column: Element, size: str) -> bool:
    return row_or_column.get("hidden") in _TRUE or row_or_column.get(size) in ("0", "0.0")
