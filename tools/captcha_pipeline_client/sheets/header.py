"""Tells a sheet's header from a title above it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from captcha_pipeline.base.validation import printable
from captcha_pipeline_client.sheets.columns import Columns
from captcha_pipeline_client.sheets.layout import Layout

HEADER_WITHIN = 50  # lines


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


def header_among(rows: Iterable[Row], layout: Layout) -> Row | None:
    """The first row that names the id's column."""
    candidates = (row for row in rows if any(map(layout.gives_the_ids, row.cells)))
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
    shapes = {_shape(cells[at].strip()) for cells in jobs if sum(bool(cells[i].strip()) for i in columns.used) > 1}
    return not shapes or _shape(job_id) in shapes or row.filled >= max(3, len(columns.used))


def _shape(job_id: str) -> tuple[bool, bool]:
    """Enough to tell F-1001 from "Prepared by"."""
    return " " in job_id, any(map(str.isdigit, job_id))


def no_header(layout: Layout, line_word: str) -> str:
    missing = f"no header in the first {HEADER_WITHIN} {line_word}s has a column"
    if layout.id_column is None:
        return f"{missing} job_id. Add it, or name a column of unique, lasting values with --id-column."
    return f'{missing} "{printable(layout.id_column)}". Check --id-column against the header.'
