"""A sheet saved as text. Its separator is the one that makes a header of one of its first lines."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import Any

from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline_client.sheets.header import HEADER_WITHIN, Row, likeliest_header
from captcha_pipeline_client.sheets.mistakes import Mistake, Record
from captcha_pipeline_client.sheets.source import MAX_RECORD, TOO_LONG, Source
from captcha_pipeline_client.sheets.table import Keep, Role, SheetRow, Table

Dialect = dict[str, Any]
_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_QUOTE_IT = " Put quotes around a cell that holds the separator or a line break."


class CsvSheet(Table):
    no_heading = Table.no_heading + _QUOTE_IT

    def __init__(self, source: Source, mapping: SheetMapping, keep: Keep) -> None:
        super().__init__(source, mapping, keep)
        self._source = source

    def _records(self) -> Iterator[Record]:
        lines = _whole_lines(self._source)
        if not (head := list(islice(lines, HEADER_WITHIN))):
            return
        dialect = self._read_head(head)
        first_line_by_width: dict[int, int] = {}
        titles = head[bool(_EXCEL_HINT.fullmatch(head[0])) : self.header.line - 1]
        for index, text in enumerate(titles):
            self.keep(index, self.unescaped(_first_row([text], dialect)), Role.TITLE)
        rows = _rows(self._source, chain(head[self.header.line - 1 :], lines), self.header.line, dialect)
        needed = self.columns.named[-1] + 1
        for index, (line, cells) in zip(count(len(titles)), rows):
            if not "".join(cells).strip():
                continue
            cells = self.unescaped(cells)
            if len(cells) < needed:
                fix = "Add the missing ones, even if empty, or remove the row."
                self.mistakes.note(Mistake(line, len(cells) + 1, f"this row has {len(cells)} of {needed} cells. {fix}"))
            elif record := self.record(SheetRow(index, line, cells)):
                first_line_by_width.setdefault(len(cells), line)
                yield record
        # A spare empty cell on every row is the saving program's habit. On only some, values have moved to the right.
        for width, line in first_line_by_width.items():
            if width > max(len(self.header.cells), min(first_line_by_width)):
                text = f"this row has more cells than the header and other rows.{_QUOTE_IT}"
                self.mistakes.note(Mistake(line, width, text))

    def _read_head(self, head: list[str]) -> Dialect:
        dialects = _readings(head)
        self.find_header(list(dialects))
        dialect = dialects[self.header]
        self.separator = dialect["delimiter"]
        self.refuse_jobs_above([Row(line, _first_row([text], dialect)) for line, text in enumerate(head, 1)])
        return dialect


def rows_from_the_header(source: Source) -> Iterator[Row]:
    """For a look at a file whose column of ids is not known. Raises UserError."""
    lines = _whole_lines(source)
    head = list(islice(lines, HEADER_WITHIN))
    if head and (header := likeliest_header(list(dialects := _readings(head)))):
        yield from map(Row._make, _rows(source, chain(head[header.line - 1 :], lines), header.line, dialects[header]))


def _readings(head: list[str]) -> dict[Row, Dialect]:
    """Each line under each separator."""
    hint = _EXCEL_HINT.fullmatch(head[0])
    dialects: dict[Row, Dialect] = {}
    for index, text in enumerate(head):
        for separator in hint[1] if hint and hint[1] != '"' else _SEPARATORS:
            # "a, b, c": where the header puts a space after each separator, that space is no part of a value.
            spaced = 0 < text.count(separator) == text.count(separator + " ")
            dialect = {"delimiter": separator, "skipinitialspace": spaced}
            dialects.setdefault(Row(index + 1, tuple(_first_row(head[index:], dialect))), dialect)
    return dialects


def _first_row(lines: list[str], dialect: Dialect) -> list[str]:
    try:
        return next(csv.reader(lines, **dialect))
    except csv.Error:
        return []


def _whole_lines(source: Source) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD))  # the default is less than one job may hold
    for line, text in enumerate(iter(source.read, ""), 1):
        if len(text) > MAX_RECORD:
            source.give_up(Mistake(line, 1, TOO_LONG))
        yield text


def _rows(source: Source, lines: Iterator[str], line: int, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    written: list[str] = []

    def feed() -> Iterator[str]:
        size = 0
        for text in lines:
            size = len(text) + (size if written else 0)
            if size > MAX_RECORD:
                source.give_up(Mistake(line, 1, TOO_LONG))
            written.append(text)
            yield text

    try:
        for cells in csv.reader(feed(), strict=True, **dialect):
            yield line, cells
            line += len(written)
            written.clear()
    except csv.Error:
        text = 'a quote is not closed at the end of its cell. Close it; inside quotes, write a quote twice ("").'
        source.give_up(Mistake(line, _badly_quoted_column(written, dialect), text))


def _badly_quoted_column(written: list[str], dialect: Dialect) -> int:
    """The csv module does not say. It is the first cell that, read leniently, is not what the file has there."""
    rest = "".join(written)
    cells = next(csv.reader(written, **dialect))
    for column, cell in enumerate(cells, 1):
        rest = rest.lstrip(" ") if dialect["skipinitialspace"] else rest
        spelled = '"' + cell.replace('"', '""') + '"' if rest.startswith('"') else cell
        if not rest.startswith(spelled):
            return column
        rest = rest[len(spelled) + 1 :]
    return len(cells)
