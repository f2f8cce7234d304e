"""Jobs in a sheet saved as text: one row a job."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from captcha_pipeline.model.job import InvalidJob
from captcha_pipeline_cli.jobfiles.columns import Columns
from captcha_pipeline_cli.jobfiles.header import HEADER_WITHIN, Header, find_header
from captcha_pipeline_cli.jobfiles.source import MAX_RECORD, TOO_LONG, Mistake, Record, Source

_QUOTE_IT = "Put quotes around a cell that holds the separator or a line break."


def sheet_records(source: Source, id_column: str | None, needs_pageurl: bool) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD))  # the default is less than one job may hold
    lines = _whole_lines(source)
    head = list(islice(lines, HEADER_WITHIN))
    if not head:
        return
    header, columns = find_header(source, head, id_column, needs_pageurl)
    heading_row = _folded(header.cells)
    id_index = columns.keys["job_id"]
    first_line_by_width: dict[int, int] = {}
    for line, cells in _rows(source, chain(head[header.line - 1 :], lines), header):
        if not "".join(cells).strip():
            continue
        if mistake := _misshapen(line, cells, columns):
            source.note(mistake)
        elif cells[id_index].strip().casefold() == heading_row[id_index]:  # the header, again if files were joined
            if _folded(cells) != heading_row:
                source.give_up(Mistake(line, 1, "is a second header, with other columns. Keep one table a file."))
        else:
            first_line_by_width.setdefault(len(cells), line)
            try:
                yield Record(columns.message(cells), line, partial(columns.locate, line))
            except InvalidJob as error:
                for problem in error.problems:
                    source.note(columns.locate(line, problem))
    # A spare empty cell on every row is the saving program's habit. On only some, values have moved to the right.
    for width, line in first_line_by_width.items():
        if width > max(len(header.cells), min(first_line_by_width)):
            source.note(Mistake(line, width, f"this row has more cells than the header and other rows. {_QUOTE_IT}"))


def _whole_lines(source: Source) -> Iterator[str]:
    for line, text in enumerate(iter(source.read, ""), 1):
        if len(text) > MAX_RECORD:
            source.give_up(Mistake(line, 1, TOO_LONG))
        yield text


def _rows(source: Source, lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    line = header.line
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
        for cells in csv.reader(feed(), strict=True, **header.dialect):
            yield line, cells
            line += len(written)
            written.clear()
    except csv.Error:
        text = 'a quote is not closed at the end of its cell. Close it; inside quotes, write a quote twice ("").'
        source.give_up(Mistake(line, _badly_quoted_column(written, header), text))


def _badly_quoted_column(written: list[str], header: Header) -> int:
    """The csv module does not say. It is the first cell that, read leniently, is not what the file has there."""
    rest = "".join(written)
    cells = next(csv.reader(written, **header.dialect))
    for column, cell in enumerate(cells, 1):
        rest = rest.lstrip(" ") if header.dialect["skipinitialspace"] else rest
        spelled = '"' + cell.replace('"', '""') + '"' if rest.startswith('"') else cell
        if not rest.startswith(spelled):
            return column
        rest = rest[len(spelled) + 1 :]
    return len(cells)


def _misshapen(line: int, cells: list[str], columns: Columns) -> Mistake | None:
    needed = columns.named[-1] + 1
    if len(cells) < needed:
        text = f"this row has {len(cells)} of {needed} cells. Add the missing ones, even if empty, or remove the row."
        return Mistake(line, len(cells) + 1, text)
    if len(cells) > len(columns.named):
        for index, cell in enumerate(cells):
            if cell.strip() and (index >= needed or not columns.headings[index]):
                return Mistake(line, index + 1, f"this cell has no heading. Name or remove its column. {_QUOTE_IT}")
    return None


def _folded(cells: list[str]) -> list[str]:
    folded = [cell.strip().casefold() for cell in cells]
    while not folded[-1]:
        folded.pop()
    return folded
