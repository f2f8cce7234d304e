"""Jobs as CSV that a spreadsheet takes as text."""

import csv
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import chain

from captcha_pipeline.base.validation import plain
from captcha_pipeline.operations.job_queries import JobSummary
from captcha_pipeline_client.sheets.formulas import escape_formulas

COLUMNS = (
    *("job_id", "state", "reason", "detail", "http_status", "attempts", "receipt"),
    *("target", "type", "final_url", "opened_at", "changed_at", "site_message", "suggested_rule"),
)


def csv_lines(jobs: Iterable[JobSummary]) -> Iterator[str]:
    rows = ([escape_formulas(plain(values[name])) for name in COLUMNS] for values in map(JobSummary.as_json, jobs))
    for row in chain([list(COLUMNS)], rows):
        csv.writer(line := StringIO()).writerow(row)
        yield line.getvalue()
