"""Office Open XML. Calamine reads the values; `xlsx_markup` reads what it leaves out."""

import posixpath
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from python_calamine import CalamineWorkbook
from xlrd.formatting import std_format_strings

from captcha_pipeline_client.sheets.workbooks.number_formats import format_text
from captcha_pipeline_client.sheets.workbooks.sheet import (
    DAY_ZERO,
    GENERAL,
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    UNSAVED,
    Cell,
    Number,
    Sheet,
    TooManyCells,
    TooMuchText,
    Wanted,
)
from captcha_pipeline_client.sheets.workbooks.xlsx_markup import TRUE, Markup

_DAY = timedelta(days=1)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_USE_OF_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d+)""")
# A file gives these by number alone. The Asian dates and times differ by locale, so plain ones stand in for them.
BUILT_IN_FORMATS: dict[int, str] = (
    std_format_strings
    | dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], "m/d/yyyy")
    | {22: "m/d/yyyy h:mm", 32: "h:mm", 33: "h:mm:ss", 34: "h:mm", 35: "h:mm:ss"}
)


def read_sheets(content: bytes, archive: ZipFile, wanted: Wanted) -> Iterator[Sheet]:
    [book_part] = [part for kind, part in _related(archive, "").values() if kind == "officeDocument"]
    book, related = fromstring(archive.read(book_part)), _related(archive, book_part)
    styles = [fromstring(archive.read(part)) for kind, part in related.values() if kind == "styles"]
    formats = _formats_by_style(styles[0]) if styles else {}
    # Libraries that cannot calculate save 0 for each formula, and ask the spreadsheet to do it on opening.
    never_calculated = any(one.get("fullCalcOnLoad") in TRUE for one in book.iterfind("{*}calcPr"))
    shared = b"".join(archive.read(part) for kind, part in related.values() if kind == "sharedStrings")
    text_sizes = list(map(len, _SHARED_TEXT.split(shared)[1:]))
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        [(kind, part)] = [related[value] for key, value in entry.attrib.items() if key.endswith("}id")]
        name = entry.attrib["name"]
        if kind != "worksheet" or not wanted(name, entry.get("state", "visible") != "visible"):
            continue
        with archive.open(part) as xml:
            markup = Markup(xml, formats)
        if markup.height * markup.width > MAX_CELLS:  # calamine would take memory for each, even the empty ones
            raise TooManyCells
        if markup.height * markup.width * max(text_sizes, default=0) > MAX_UNPACKED_BYTES:
            _limit_shared_text(archive.read(part), text_sizes)
        if markup.height:
            rows = _rows(content, name, markup, never_calculated)
            yield Sheet(name, rows, markup.hidden_rows, markup.hidden_columns, markup.merged)


def _limit_shared_text(sheet_xml: bytes, text_sizes: list[int]) -> None:
    """A file saves a repeated text once, and calamine copies it for each cell."""
    if sum(text_sizes[int(use[1])] for use in _USE_OF_SHARED_TEXT.finditer(sheet_xml)) > MAX_UNPACKED_BYTES:
        raise TooMuchText


def _related(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the name of each part that this one refers to, by id."""
    folder, name = posixpath.split(part)
    links = fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    return {
        link.attrib["Id"]: (
            link.attrib["Type"].rpartition("/")[2],
            posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"]))[1:],
        )
        for link in links
    }


def _formats_by_style(styles: Element) -> dict[str, str]:
    own = {int(one.attrib["numFmtId"]): one.attrib["formatCode"] for one in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = BUILT_IN_FORMATS | own
    used = (codes.get(int(style.get("numFmtId", 0))) or GENERAL for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index): code for index, code in enumerate(used) if code.lower() not in ("general", "@")}


def _rows(content: bytes, name: str, markup: Markup, never_calculated: bool) -> Iterator[tuple[int, list[Cell]]]:
    with CalamineWorkbook.from_filelike(BytesIO(content)) as book:
        values = book.get_sheet_by_name(name)
    margin = [""] * values.start[1] if values.start else []  # its rows start at the top, but not at the left
    rows = values.iter_rows() if values.start else iter(())
    for index in range(markup.height):
        row: list[Any] = margin + next(rows, [])
        row += [""] * (markup.width - len(row))
        codes = markup.formats.get(index, {})
        cells = [
            value if type(value) is str and column not in codes else _cell(value, codes.get(column, GENERAL))
            for column, value in enumerate(row)
        ]
        for column in markup.formulas.get(index, ()) if never_calculated else ():
            if row[column] == 0 or row[column] == time():
                cells[column] = UNSAVED
        for column, unreadable in markup.unreadable.get(index, ()):
            cells[column] = unreadable
        yield index, cells


@lru_cache(maxsize=4096, typed=True)
def _cell(value: str | float | date | time | timedelta, code: str) -> Cell:
    if isinstance(value, str):
        return format_text(value, code)
    if isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        return Number(value, code)
    if isinstance(value, timedelta):
        return Number(value / _DAY, "[h]:mm:ss" if code == GENERAL else code)
    if isinstance(value, time):
        moment, usual = datetime.combine(DAY_ZERO, value), "h:mm:ss"
    elif isinstance(value, datetime):
        moment, usual = value, "yyyy-mm-dd hh:mm:ss"
    else:
        moment, usual = datetime.combine(value, time()), "yyyy-mm-dd"
    return Number((moment - DAY_ZERO) / _DAY, usual if code == GENERAL else code)
