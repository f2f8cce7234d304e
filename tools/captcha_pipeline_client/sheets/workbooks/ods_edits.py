"""Writes cells into a copy of an OpenDocument workbook."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from html import unescape
from xml.sax.saxutils import escape
from zipfile import ZipFile

from captcha_pipeline_client.sheets.workbooks.edits import (
    NOT_EDITABLE,
    Edits,
    Parts,
    attribute,
    elements,
    rebuilt,
    with_attribute,
)
from captcha_pipeline_client.sheets.workbooks.format_codes import is_date
from captcha_pipeline_client.sheets.workbooks.sheet import DAY_ZERO, Number, Unusable, area_of, column_letters

_SHEET, _ROW, _COLUMN, _CELL, _COMMENT = map(
    elements,
    ("table:table", "table:table-row", "table:table-column", "table:(?:covered-)?table-cell", "office:annotation"),
)
_ROWS_REPEATED, _COLUMNS_REPEATED = "table:number-rows-repeated", "table:number-columns-repeated"
_KEPT_ATTRIBUTES = re.compile(r'\stable:(?:style-name|content-validation-name|number-\w+-spanned)="[^"]*"')
_FILTERED_RANGE = re.compile(
    r'(<table:database-range\s[^>]*target-range-address=")([^"]*)\.(\$?\w+\$?\d+):\2?\.(\$?\w+\$?\d+)"'
)
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_RESULT_COLUMN = '<table:table-column table:style-name="result-column"/>'
_RESULT_STYLE = (
    '<style:style style:name="result-column" style:family="table-column">'
    '<style:table-column-properties style:column-width="4.5cm"/></style:style>'
)
Change = Callable[[int, re.Match[str]], str]  # from an index and the single element there, to what replaces it


def changed_parts(archive: ZipFile, edits: Edits) -> Parts:
    """Raises Unusable."""
    xml = archive.read("content.xml").decode()
    sheet = next((one for one in _SHEET.finditer(xml) if attribute(one["start"], "table:name") == edits.sheet), None)
    if not sheet:
        raise Unusable(NOT_EDITABLE)
    content = _changed(sheet["content"], _ROW, _ROWS_REPEATED, edits.cells, lambda index, row: _row(index, row, edits))
    head, tail = xml[: sheet.start("content")], xml[sheet.end("content") :]
    if edits.new_columns and _COLUMN.search(content):
        blank = "<table:table-column/>"
        content = _changed(content, _COLUMN, _COLUMNS_REPEATED, edits.new_columns, lambda *_: _RESULT_COLUMN, blank)
        if 'style:name="result-column"' not in head and "xmlns:style=" in head:
            head = head.replace("</office:automatic-styles>", f"{_RESULT_STYLE}</office:automatic-styles>", 1)
    return {"content.xml": (head + content + _FILTERED_RANGE.sub(lambda one: _wider(one, edits), tail)).encode()}


def _changed(
    xml: str, kind: re.Pattern[str], repeated: str, indexes: Iterable[int], change: Change, blank: str = ""
) -> str:
    """One element may stand for a run of equal rows or cells, which must be split. `blank` fills up to an index."""
    wanted, pieces, index, end = sorted(indexes, reverse=True), [], 0, 0
    for element in kind.finditer(xml):
        if not wanted:
            break
        stop = index + int(attribute(element["start"], repeated) or 1)
        if wanted[-1] >= stop:
            pieces.append(xml[end : element.end()])
        else:
            pieces.append(xml[end : element.start()])
            while wanted and wanted[-1] < stop:
                pieces += [_run(element, repeated, wanted[-1] - index), change(wanted[-1], element)]
                index = wanted.pop() + 1
            pieces.append(_run(element, repeated, stop - index))
        index, end = stop, element.end()
    while wanted:
        if not (filler := kind.fullmatch(blank)):
            raise Unusable(NOT_EDITABLE)
        pieces += [_run(filler, repeated, wanted[-1] - index), change(wanted[-1], filler)]
        index = wanted.pop() + 1
    return "".join(pieces) + xml[end:]


def _run(element: re.Match[str], repeated: str, count: int) -> str:
    start = with_attribute(element["start"], repeated, count if count > 1 else None)
    return rebuilt(element, start, element["content"]) if count else ""


def _row(index: int, row: re.Match[str], edits: Edits) -> str:
    values: Mapping[int, str | Number] = edits.cells[index]
    content = row["content"] or ""
    headings = [cell["start"] for cell in _CELL.finditer(content) if cell["content"]] if index == edits.header else []

    def new_cell(column: int, cell: re.Match[str]) -> str:
        if attribute(cell["start"], "table:formula"):
            return _run(cell, _COLUMNS_REPEATED, 1)
        kept = _KEPT_ATTRIBUTES.findall(cell["start"])
        if headings and column in edits.new_columns:
            kept = [one for one in _KEPT_ATTRIBUTES.findall(headings[-1]) if "style-name" in one]
        comments = "".join(comment[0] for comment in _COMMENT.finditer(cell["content"] or ""))
        attributes, paragraphs = _value(values[column])
        return rebuilt(cell, f"<{cell['tag']}{''.join(kept)}{attributes}", comments + paragraphs)

    content = _changed(content, _CELL, _COLUMNS_REPEATED, values, new_cell, "<table:table-cell/>")
    return rebuilt(row, with_attribute(row["start"], _ROWS_REPEATED, None), content)


def _value(value: str | Number) -> tuple[str, str]:
    """The attributes and the content of a cell."""
    if isinstance(value, str):
        return (' office:value-type="string"', _paragraphs(value)) if value else ("", "")
    shown = _paragraphs(value.shown or "")
    if is_date(value.value, value.format):
        moment = DAY_ZERO + timedelta(seconds=round(value.value * 86_400))
        return f' office:value-type="date" office:date-value="{moment.isoformat()}"', shown
    return f' office:value-type="float" office:value="{value.value!r}"', shown


def _paragraphs(text: str) -> str:
    text = re.sub(r"(?m)(?<= ) |^ | $", "<text:s/>", escape(_NOT_IN_XML.sub("\ufffd", text.replace("\r\n", "\n"))))
    return "".join(f"<text:p>{line}</text:p>" for line in text.replace("\t", "<text:tab/>").split("\n"))


def _wider(filtered: re.Match[str], edits: Edits) -> str:
    start, sheet, first, last = filtered.groups()
    if unescape(sheet).lstrip("$").strip("'").replace("''", "'") != edits.sheet:
        return filtered[0]
    area = edits.widened(area_of(f"{first}:{last}"))
    return f'{start}{sheet}.{first}:{sheet}.{column_letters(area.right)}{area.bottom + 1}"'
