"""Finds a sheet's header, below any title, and with it the separator."""

import csv
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from captcha_pipeline.base.validation import printable
from captcha_pipeline_cli.jobfiles.columns import Columns, is_id_heading
from captcha_pipeline_cli.jobfiles.source import Mistake, Source

HEADER_WITHIN = 50  # lines
_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


class Header(NamedTuple):
    line: int
    dialect: dict[str, Any]
    cells: list[str]


def find_header(source: Source, head: list[str], id_column: str | None, needs_pageurl: bool) -> tuple[Header, Columns]:
    """The header is the first line that names the id's column."""
    candidates = list(_candidates(head, id_column))
    if not candidates:
        source.give_up(Mistake(1, 1, _no_header(id_column)))
    # A lone heading may be a title that happens to match, so a line with several comes first.
    header = min(candidates, key=lambda found: (_filled(found.cells) == 1, found.line, -_filled(found.cells)))
    columns = Columns(header.cells, header.line, id_column)
    for mistake in columns.mistakes:
        source.note(mistake)
    if needs_pageurl and "pageurl" not in columns.keys:
        source.note(Mistake(header.line, 1, "there is no column pageurl. Add it, or give one for all with --pageurl."))
    for line, text in enumerate(head[: header.line - 1], 1):
        if _looks_like_a_job(_first_row([text], header.dialect), columns):
            source.note(
                Mistake(line, 1, f"looks like a job, above the header on line {header.line}. Move or remove it.")
            )
    source.raise_mistakes()
    return header, columns


def _candidates(head: list[str], id_column: str | None) -> Iterator[Header]:
    hint = _EXCEL_HINT.fullmatch(head[0])
    for index in range(len(head)):
        for separator in hint[1] if hint and hint[1] != '"' else _SEPARATORS:
            # "a, b, c": where the header puts a space after each separator, that space is no part of a value.
            spaced = 0 < head[index].count(separator) == head[index].count(separator + " ")
            dialect = {"delimiter": separator, "skipinitialspace": spaced}
            cells = _first_row(head[index:], dialect)
            if any(is_id_heading(cell, id_column) for cell in cells if cell.strip()):
                yield Header(index + 1, dialect, cells)


def _first_row(lines: list[str], dialect: dict[str, Any]) -> list[str]:
    try:
        return next(csv.reader(lines, **dialect))
    except csv.Error:
        return []


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _looks_like_a_job(cells: list[str], columns: Columns) -> bool:
    """Sorting a sheet can move its header down, and the rows above it must not pass for a title."""
    if len(cells) <= columns.named[-1]:
        return False
    if "pageurl" in columns.keys:
        return cells[columns.keys["pageurl"]].strip().lower().startswith(("http://", "https://"))
    return _filled(cells) >= min(2, len(columns.named))


def _no_header(id_column: str | None) -> str:
    missing = f"no header in the first {HEADER_WITHIN} lines has a column"
    if id_column is None:
        return f"{missing} job_id. Add it, or name a column of unique, lasting values with --id-column."
    return f'{missing} "{printable(id_column)}". Check --id-column against the header.'
