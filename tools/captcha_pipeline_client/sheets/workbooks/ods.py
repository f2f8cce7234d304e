"""OpenDocument. Each cell is saved with its value and the text that it shows."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from captcha_pipeline_client.sheets.damaged_values import ERROR_VALUE
from captcha_pipeline_client.sheets.workbooks.ods_styles import OFFICE, TABLE, TEXT, Styles
from captcha_pipeline_client.sheets.workbooks.sheet import (
    DAY_ZERO,
    GENERAL,
    MAX_CELLS,
    MAX_COLUMNS,
    TOO_MANY_CELLS,
    UNSAVED,
    Area,
    Cell,
    Number,
    Sheet,
    Unusable,
    Wanted,
    error_cell,
)

_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_ROW, _COLUMN, _CELL, _SHEET = (f"{TABLE}table{part}" for part in ("-row", "-column", "-cell", ""))
_REPEATED, _DOWN, _ACROSS = (
    f"{TABLE}number-{name}" for name in ("columns-repeated", "rows-spanned", "columns-spanned")
)
_KIND, _PARAGRAPH, _STYLES = f"{OFFICE}value-type", f"{TEXT}p", f"{OFFICE}automatic-styles"
_FORMULA = f"{TABLE}formula"
_OF_THE_SHEET = {_ROW, _COLUMN, _STYLES, _SHEET}
_ONLY_TEXT = ({_KIND: "string", _CALC_TYPE: "string"}, {_KIND: "string"})
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_DAY = timedelta(days=1)


def read_sheets(archive: ZipFile, wanted: Wanted) -> Iterator[Sheet]:
    styles = Styles()
    if "styles.xml" in archive.namelist():
        styles.add(fromstring(archive.read("styles.xml")))
    table = _Table(styles)
    with archive.open("content.xml") as xml:
        for _, element in iterparse(xml):
            if element.tag not in _OF_THE_SHEET:
                continue
            if element.tag == _ROW:
                table.add_row(element)
                element.clear()
            elif element.tag == _COLUMN:
                table.add_columns(element)
            elif element.tag == _STYLES:
                styles.add(element)
            else:
                table.sheet.name = element.get(f"{TABLE}name", "")
                table.sheet.is_hidden = styles.hides(element)
                if wanted(table.sheet.name, table.sheet.is_hidden) and table.sheet.rows:
                    yield table.sheet
                table = _Table(styles)


class _Table:
    def __init__(self, styles: Styles) -> None:
        self.sheet = Sheet("")
        self._styles = styles
        self._column_styles: list[str | None] = []
        self._height = self._cells = 0

    def add_columns(self, element: Element) -> None:
        first = len(self._column_styles)
        count = min(int(element.get(f"{TABLE}number-columns-repeated", 1)), MAX_COLUMNS - first)
        self._column_styles += [element.get(f"{TABLE}default-cell-style-name")] * count
        if element.get(f"{TABLE}visibility", "visible") != "visible":
            self.sheet.hidden_columns.update(range(first, first + count))

    def add_row(self, row: Element) -> None:
        """A file pads its rows and columns with a million repeats of nothing, which must cost nothing."""
        cells: list[Cell] = []
        column, top = 0, self._height
        self._height += int(row.get(f"{TABLE}number-rows-repeated", 1))
        for element in row:
            attributes = element.attrib
            if attributes in _ONLY_TEXT and column == len(cells) and (text := _lone_text(element)):
                cells.append(text)  # most cells
                column += 1
                continue
            count = int(attributes[_REPEATED]) if _REPEATED in attributes else 1
            if _FORMULA in attributes:
                self.sheet.formulas.setdefault(top, {})[column] = attributes[_FORMULA]
            if element.tag == _CELL and (cell := self._cell(element, row, column)) != "":
                if count == 1 and column == len(cells):
                    cells.append(cell)
                elif column + count <= MAX_COLUMNS:
                    cells += [""] * (column - len(cells)) + [cell] * count
                else:
                    raise Unusable(TOO_MANY_CELLS)
                if _DOWN in attributes or _ACROSS in attributes:
                    down, across = int(attributes.get(_DOWN, 1)), int(attributes.get(_ACROSS, 1))
                    self.sheet.merged += [Area(top, column, top + down - 1, column + across - 1)] * (down * across > 1)
            column += count
        self._cells += len(cells) * (self._height - top)
        if self._cells > MAX_CELLS:
            raise Unusable(TOO_MANY_CELLS)
        if cells:
            self.sheet.rows += [(index, cells) for index in range(top, self._height)]
            if row.get(f"{TABLE}visibility", "visible") != "visible":
                self.sheet.hidden_rows.update(range(top, self._height))

    def _cell(self, element: Element, row: Element, column: int) -> Cell:
        kind, paragraphs = element.get(_KIND), element.findall(_PARAGRAPH)
        shown = _lone_text(element) or "\n".join(map(_text, paragraphs))
        if "error" in (kind, element.get(_CALC_TYPE)) or (kind != "string" and ERROR_VALUE.fullmatch(shown)):
            return error_cell(shown or element.get(f"{OFFICE}string-value", ""))
        if kind is None and not paragraphs:
            return UNSAVED if _FORMULA in element.attrib else ""
        if kind in (None, "string", "void"):
            return shown or element.get(f"{OFFICE}string-value", "")
        if kind == "boolean":
            return element.attrib[f"{OFFICE}boolean-value"].lower() == "true"
        if (value := _value(element, kind)) is None:
            return shown or UNSAVED
        style = element.get(f"{TABLE}style-name") or row.get(f"{TABLE}default-cell-style-name")
        code = self._styles.format(style or next(iter(self._column_styles[column : column + 1]), None), value)
        if code not in (GENERAL, ""):
            return Number(value, code)
        if kind in ("date", "time") and (shown or not paragraphs) and (code or value):
            return Number(value, "hh:mm:ss" if kind == "time" else "yyyy-mm-dd" + " hh:mm:ss" * bool(value % 1))
        is_general = code == GENERAL and kind == "float" and shown not in ("TRUE", "FALSE")
        return Number(value, GENERAL if is_general or not paragraphs else "", shown.strip() if paragraphs else None)


def _value(cell: Element, kind: str | None) -> float | None:
    if kind == "date":
        return _date(cell.attrib[f"{OFFICE}date-value"])
    if kind == "time":
        return _days(cell.attrib[f"{OFFICE}time-value"])
    return None if (text := cell.get(f"{OFFICE}value")) is None else float(text)


def _lone_text(cell: Element) -> str | None:
    if len(cell) != 1 or cell.tag != _CELL:
        return None
    return paragraph.text if (paragraph := cell[0]).tag == _PARAGRAPH and not len(paragraph) else None


def _text(element: Element) -> str:
    if not len(element):
        return element.text or ""
    pieces = [element.text or ""]
    for child in element:
        if child.tag == f"{TEXT}s":
            pieces.append(" " * min(int(child.get(f"{TEXT}c", 1)), 32_767))
        else:
            pieces.append({f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}.get(child.tag) or _text(child))
        pieces.append(child.tail or "")
    return "".join(pieces)


@lru_cache(maxsize=4096)
def _date(iso_text: str) -> float:
    return (datetime.fromisoformat(iso_text).replace(tzinfo=None) - DAY_ZERO) / _DAY


def _days(duration: str) -> float:
    if not (match := _DURATION.fullmatch(duration)):
        raise ValueError("not a duration")
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    return (-1 if match[1] else 1) * (days + hours / 24 + minutes / 1440 + seconds / 86_400)
