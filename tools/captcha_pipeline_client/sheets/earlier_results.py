"""Whether a file that --out would replace is an earlier results file of the same jobs."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline_client.sheets.csv_sheet import rows_from_the_header
from captcha_pipeline_client.sheets.file_kinds import WORKBOOKS, checked_suffix
from captcha_pipeline_client.sheets.formulas import unescape_formulas
from captcha_pipeline_client.sheets.header import HEADER_WITHIN, Row
from captcha_pipeline_client.sheets.headings import gives_the_ids
from captcha_pipeline_client.sheets.job_file import JobFile
from captcha_pipeline_client.sheets.mistakes import refusal
from captcha_pipeline_client.sheets.result_columns import RESULT_HEADINGS, Result
from captcha_pipeline_client.sheets.source import Source
from captcha_pipeline_client.sheets.workbooks.cell_text import Formats, shown_text
from captcha_pipeline_client.sheets.workbooks.workbook import Workbook

_ANOTHER_NAME = "It is left as it is. Give --out another name."


def require_results_of(path: Path, job_ids: set[str], mapping: SheetMapping, sheet: str | None, encoding: str) -> None:
    """Replacing it must lose no receipt. Raises UserError and OSError."""
    try:
        states = dict(_states(_rows(path, mapping, sheet, encoding), mapping))
    except UserError:
        states = {}
    if job_ids.isdisjoint(states):
        raise refusal(path, f"exists, and holds no results of these jobs. {_ANOTHER_NAME}")
    if others := [job_id for job_id, state in states.items() if Result(state).may_be_filed and job_id not in job_ids]:
        raise refusal(path, f"also holds the results of other jobs, such as {printable(others[0])}. {_ANOTHER_NAME}")


def require_no_corrections_in(path: Path, jobs: JobFile) -> None:
    """People correct the failed rows in a results file. Running the first file again must not wipe that out."""
    if not jobs.path.exists() or path.stat().st_mtime_ns <= jobs.path.stat().st_mtime_ns:
        return
    mapping = jobs.mapping.model_copy(update={"files_dir": str(jobs.attached.folder.root)})
    try:
        earlier = JobFile(path, mapping)
    except UserError:  # it was written under another mapping
        return
    with earlier:
        hashes = {entry.job_id: entry.content_hash for entry in jobs.entries()}
        for row in earlier.rows():
            if hashes.get(row.job_id) != row.content_hash and not (row.earlier and row.earlier.may_be_filed):
                raise refusal(
                    path,
                    f"is newer than {printable(jobs.path.name)}, and differs from it in {row.address}. It is left as "
                    "it is. If you have corrected rows there, run that file. Otherwise give --out another name.",
                )


def _rows(path: Path, mapping: SheetMapping, sheet: str | None, encoding: str) -> Iterator[Row]:
    if checked_suffix(path) not in WORKBOOKS:
        with Source(path, encoding) as source:
            yield from rows_from_the_header(source)
        return
    sheets, formats = Workbook(path).sheets(), Formats(mapping.date_format)
    for found in [one for one in sheets if one.name == sheet] or sheets[:1]:
        yield from (Row(index + 1, [shown_text(cell, formats) for cell in cells]) for index, cells in found.rows)


def _states(rows: Iterator[Row], mapping: SheetMapping) -> Iterator[tuple[str, str]]:
    for header in islice(rows, HEADER_WITHIN):
        headings = [heading.strip().lower() for heading in header.cells]
        ids = [at for at, heading in enumerate(header.cells) if gives_the_ids(heading, mapping)]
        if ids and RESULT_HEADINGS[0] in headings:
            break
    else:
        return
    id_index, state_index = ids[0], headings.index(RESULT_HEADINGS[0])
    for row in rows:
        cells = [*row.cells, *[""] * (len(headings) - len(row.cells))]
        if job_id := unescape_formulas(cells[id_index]).strip():
            yield job_id, cells[state_index].strip().lower()
