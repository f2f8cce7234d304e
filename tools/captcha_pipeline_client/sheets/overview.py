"""A first look at a file, before anything is known of its columns."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from captcha_pipeline_client.sheets.csv_sheet import rows_from_the_header
from captcha_pipeline_client.sheets.file_kinds import JSON, WORKBOOKS, checked_suffix, reading
from captcha_pipeline_client.sheets.header import HEADER_WITHIN, Row, likeliest_header
from captcha_pipeline_client.sheets.mistakes import refusal
from captcha_pipeline_client.sheets.source import Source


class SheetOverview(NamedTuple):
    name: str | None  # None for CSV
    hidden: bool
    header_line: int
    headings: list[str]
    rows: list[list[str]]  # the first few dozen, with a text for each heading


def look_into(path: Path, encoding: str | None = None) -> list[SheetOverview]:
    """Each sheet that holds something, the visible ones first. JSON has none. Raises UserError."""
    with reading(path):
        if (suffix := checked_suffix(path)) in JSON:
            return []
        if suffix in WORKBOOKS:
            from captcha_pipeline_client.sheets.workbook_sheet import first_rows  # late: its libraries are slow
            from captcha_pipeline_client.sheets.workbooks.workbook import Workbook

            found = [_overview(sheet.name, sheet.is_hidden, first_rows(sheet)) for sheet in Workbook(path).sheets()]
        else:
            with Source(path, encoding) as source:
                found = [_overview(None, False, list(islice(rows_from_the_header(source), HEADER_WITHIN)))]
    if not any(found):
        raise refusal(path, "holds no jobs. Add some, or check that it is the right file.")
    return sorted(filter(None, found), key=lambda sheet: sheet.hidden)


def _overview(name: str | None, is_hidden: bool, rows: list[Row]) -> SheetOverview | None:
    if not (header := likeliest_header(rows)):
        return None
    named = [at for at, heading in enumerate(header.cells) if heading.strip()]
    below = [row.cells for row in rows if row.line > header.line and row.filled]
    texts = [[cells[at] if at < len(cells) else "" for at in named] for cells in below]
    return SheetOverview(name, is_hidden, header.line, [header.cells[at].strip() for at in named], texts)
