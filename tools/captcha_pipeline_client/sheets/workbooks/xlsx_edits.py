"""Writes cells into a copy of an .xlsx workbook."""

import re
from collections.abc import Mapping
from html import unescape
from xml.sax.saxutils import escape

from captcha_pipeline_client.sheets.workbooks.edits import (
    NOT_EDITABLE,
    RESULT_WIDTH,
    Edits,
    Parts,
    attribute,
    elements,
    rebuilt,
    with_attribute,
)
from captcha_pipeline_client.sheets.workbooks.format_codes import is_date
from captcha_pipeline_client.sheets.workbooks.sheet import (
    DAYS_TO_1904,
    MAX_TEXT,
    Area,
    Number,
    Unusable,
    area_of,
    column_letters,
)
from captcha_pipeline_client.sheets.workbooks.xlsx import counts_from_1904
from captcha_pipeline_client.sheets.workbooks.xlsx_package import Package, links_part

_ROW, _CELL, _COLUMNS, _COLUMN, _FILTER, _DIMENSION, _TABLE, _TABLE_COLUMNS, _NAME, _FORMULA = (
    elements(rf"(?:\w+:)?{name}")
    for name in "row c cols col autoFilter dimension table tableColumns definedName f".split()  # noqa: SIM905
)
_NEEDS_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)|[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_WITH_MACROS = b"application/vnd.ms-excel.sheet.macroEnabled.main+xml"
_WITHOUT_MACROS = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"


def changed_parts(package: Package, edits: Edits, *, keeps_macros: bool, recalculates: bool) -> Parts:
    """Raises Unusable."""
    part = next(sheet.part for sheet in package.sheets() if sheet.name == edits.sheet)
    try:
        texts = {name: package.read(name).decode() for name in (part, package.book_part, *package.tables(part))}
    except UnicodeDecodeError:
        raise Unusable(NOT_EDITABLE) from None
    texts[part] = _SheetEditor(texts[part], edits, counts_from_1904(package)).edited()
    texts[package.book_part] = _NAME.sub(lambda name: _wider_filter_name(name, edits), texts[package.book_part])
    if recalculates:  # Excel calculates a workbook again if an older release did so last
        texts[package.book_part] = re.sub(r'(?<= calcId=")\d+', "0", texts[package.book_part])
    for table in package.tables(part):
        texts[table] = _TABLE.sub(lambda element: _wider_table(element, edits), texts[table])
    changed: Parts = {package.stored_name(name): text.encode() for name, text in texts.items()}
    return changed if keeps_macros else changed | _without_macros(package)


class _SheetEditor:
    def __init__(self, xml: str, edits: Edits, counts_from_1904: bool) -> None:
        if not (data := re.search(r"<(\w+:)?sheetData\b", xml)):
            raise Unusable(NOT_EDITABLE)
        self._head, self._rest, self._prefix = xml[: data.start()], xml[data.start() :], data[1] or ""
        self._edits, self._counts_from_1904 = edits, counts_from_1904
        self._row = -1
        self._unwritten = set(edits.cells)

    def edited(self) -> str:
        rest = _FILTER.sub(lambda element: _wider(element, self._edits), _ROW.sub(self._edited_row, self._rest))
        if self._unwritten:
            raise Unusable(NOT_EDITABLE)
        return self._with_new_columns(self._head) + rest if self._edits.new_columns else self._head + rest

    def _edited_row(self, row: re.Match[str]) -> str:
        self._row = int(float(attribute(row["start"], "r") or self._row + 2)) - 1
        if (values := self._edits.cells.get(self._row)) is None:
            return row[0]
        self._unwritten.discard(self._row)
        cells: dict[int, str] = {}
        column = -1
        for cell in _CELL.finditer(row["content"] or ""):
            column = area_of(address).left if (address := attribute(cell["start"], "r")) else column + 1
            cells[column] = cell[0]
        content = "".join(cell for _, cell in sorted((cells | self._new_cells(cells, values)).items()))
        return rebuilt(row, with_attribute(row["start"], "spans", None), content + _CELL.sub("", row["content"] or ""))

    def _new_cells(self, own: dict[int, str], values: Mapping[int, str | Number]) -> dict[int, str]:
        cells = {}
        for column, value in values.items():
            if (value == "" and column not in own) or _FORMULA.search(own.get(column, "")):
                continue
            is_new_heading = self._row == self._edits.header and column in self._edits.new_columns
            model = own.get(self._edits.last_heading if is_new_heading else column, "")
            start = f'<{self._prefix}c r="{column_letters(column)}{self._row + 1}"'
            if style := attribute(model.partition(">")[0], "s"):
                start += f' s="{style}"'
            cells[column] = start + self._value(value)
        return cells

    def _value(self, value: str | Number) -> str:
        ns = self._prefix
        if isinstance(value, Number):
            offset = DAYS_TO_1904 if self._counts_from_1904 and is_date(value.value, value.format) else 0
            return f"><{ns}v>{value.value - offset!r}</{ns}v></{ns}c>"
        text = escape(_NEEDS_AN_ESCAPE.sub(lambda char: f"_x{ord(char[0]):04X}_", value[:MAX_TEXT]))
        return f' t="inlineStr"><{ns}is><{ns}t xml:space="preserve">{text}</{ns}t></{ns}is></{ns}c>' if text else "/>"

    def _with_new_columns(self, head: str) -> str:
        """They get a width, and are cut out of any range that would hide them."""
        first, last = min(self._edits.new_columns) + 1, max(self._edits.new_columns) + 1
        ranges = [(first, f'<{self._prefix}col min="{first}" max="{last}" width="{RESULT_WIDTH}" customWidth="1"/>')]
        for column in _COLUMN.finditer(head):
            low, high = (int(attribute(column["start"], name) or 0) for name in ("min", "max"))
            for start, end in ((low, min(high, first - 1)), (max(low, last + 1), high)):
                if start <= end:
                    ranges.append(
                        (start, with_attribute(with_attribute(column["start"], "min", start), "max", end) + "/>")
                    )

        def wider_dimension(element: re.Match[str]) -> str:
            if not re.fullmatch(r"[A-Z]+\d+:[A-Z]+\d+", reference := attribute(element["start"], "ref") or ""):
                return ""  # it is optional
            area = area_of(reference)
            return _with_area(element, area._replace(right=max(area.right, last - 1)), None)

        columns = "".join(markup for _, markup in sorted(ranges))
        head = _DIMENSION.sub(wider_dimension, _COLUMNS.sub("", head))
        return f"{head}<{self._prefix}cols>{columns}</{self._prefix}cols>"


def _wider(element: re.Match[str], edits: Edits) -> str:
    if not re.search(r"[A-Z]\$?\d", reference := attribute(element["start"], "ref") or ""):
        return element[0]
    return _with_area(element, edits.widened(area_of(reference)), element["content"])


def _with_area(element: re.Match[str], area: Area, content: str | None) -> str:
    return rebuilt(element, with_attribute(element["start"], "ref", _reference(area)), content)


def _reference(area: Area, fixed: str = "") -> str:
    corners = ((area.left, area.top), (area.right, area.bottom))
    return ":".join(f"{fixed}{column_letters(column)}{fixed}{row + 1}" for column, row in corners)


def _wider_table(table: re.Match[str], edits: Edits) -> str:
    area = area_of(attribute(table["start"], "ref") or "")
    added = range(area.right + 1, edits.widened(area).right + 1)
    is_fed_by_a_query = attribute(table["start"], "tableType") not in (None, "worksheet")
    if not added or is_fed_by_a_query or any(column not in edits.new_columns for column in added):
        return table[0]

    def more_columns(columns: re.Match[str]) -> str:
        free_id = max(map(int, re.findall(r"""\sid=["'](\d+)""", columns["content"])), default=0) + 1
        tag = columns["tag"].removesuffix("s")
        new = (f'<{tag} id="{number}" name="{edits.new_columns[at]}"/>' for number, at in enumerate(added, free_id))
        start = with_attribute(columns["start"], "count", added[-1] - area.left + 1)
        return rebuilt(columns, start, columns["content"] + "".join(new))

    content = _TABLE_COLUMNS.sub(more_columns, _FILTER.sub(lambda element: _wider(element, edits), table["content"]))
    return _with_area(table, edits.widened(area), content)


def _wider_filter_name(name: re.Match[str], edits: Edits) -> str:
    sheet, _, reference = (name["content"] or "").rpartition("!")
    is_this_sheet = unescape(sheet).strip("'").replace("''", "'") == edits.sheet
    if "_FilterDatabase" not in name["start"] or not is_this_sheet or not re.search(r"[A-Z]\$\d", reference):
        return name[0]
    return rebuilt(name, name["start"], f"{sheet}!{_reference(edits.widened(area_of(reference)), '$')}")


def _without_macros(package: Package) -> Parts:
    """Excel does not open a workbook with macros under the name .xlsx."""
    types, links = "[Content_Types].xml", links_part(package.book_part)
    if types not in package or _WITH_MACROS not in package.read(types):
        return {}
    changed: Parts = {name: None for name in package.archive.namelist() if "vbaproject" in name.lower()}
    for part in (types, links):
        content = re.sub(rb"<(Override|Relationship)\s[^>]*vbaProject[^>]*/>", b"", package.read(part))
        changed[package.stored_name(part)] = content.replace(_WITH_MACROS, _WITHOUT_MACROS)
    return changed
