"""Tells a sheet's header from a title above it."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from captcha_pipeline.config.sheet_mapping import SheetMapping, folded
from captcha_pipeline_client.sheets.columns import Columns
from captcha_pipeline_client.sheets.headings import gives_the_ids, names_an_id
from captcha_pipeline_client.sheets.mistakes import quoted
from captcha_pipeline_client.sheets.totals import is_a_totals_word

HEADER_WITHIN = 50  # lines


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


def header_among(rows: Iterable[Row], mapping: SheetMapping) -> Row | None:
    """The first row that names the id's column."""
    candidates = (row for row in rows if any(gives_the_ids(cell, mapping) for cell in row.cells))
    # A lone heading may be a title that happens to match, so a row with several comes first.
    return min(candidates, key=lambda row: (row.filled == 1, row.line, -row.filled), default=None)


def looks_like_a_job(row: Row, columns: Columns, below: list[Row]) -> bool:
    """Sorting a sheet can move its header down, and the rows above it must not pass for a title."""
    if len(row.cells) <= columns.named[-1]:
        return False
    if "pageurl" in columns.keys:
        return row.cells[columns.keys["pageurl"]].strip().lower().startswith(("http://", "https://"))
    at = columns.keys["job_id"]
    job_id = row.cells[at].strip()
    if not job_id or job_id.endswith(":") or row.filled < min(2, len(columns.used)):
        return False
    jobs = [other.cells for other in below if len(other.cells) > columns.named[-1]]
    ids = (cells[at].strip() for cells in jobs if sum(bool(cells[i].strip()) for i in columns.used) > 1)
    shapes = {_shape(one) for one in ids if one and not is_a_totals_word(one)}
    return not shapes or _shape(job_id) in shapes or row.filled >= max(3, len(columns.used))


def _shape(job_id: str) -> tuple[bool, bool]:
    """Enough to tell F-1001 from "Prepared by"."""
    return " " in job_id, any(map(str.isdigit, job_id))


def likeliest_header(rows: Sequence[Row]) -> Row | None:
    """Where no column of ids is named yet: the first row that is about as full as the fullest."""
    fullest = max((row.filled for row in rows), default=0)
    return next((row for row in rows if row.filled > fullest * 2 / 3), None)


def no_header(rows: Sequence[Row], mapping: SheetMapping, line_word: str) -> str:
    wanted = mapping.id_column or "job_id"
    header = likeliest_header(rows)
    headings = {folded(cell): cell.strip() for cell in (header.cells[:1000] if header else ()) if len(cell) < 200}
    nearest = get_close_matches(folded(wanted), headings, n=1, cutoff=0.75)
    missing = f"no header in the first {HEADER_WITHIN} {line_word}s has a column {quoted(wanted)}."
    if nearest:
        missing += f" The nearest is {quoted(headings[nearest[0]])}."
    elif len(headings) > 1 and any(map(names_an_id, headings.values())):
        missing += f" {quoted(next(filter(names_an_id, headings.values())))} may hold the ids."
    if mapping.id_column is None:
        return f"{missing} Add it, or name a column of unique, lasting values with --id-column."
    return f"{missing} Check --id-column against the header."
