"""Gives a sheet back with each row's result."""

from collections.abc import Iterable
from datetime import UTC

from captcha_pipeline_client.batches.rows import RowOutcome
from captcha_pipeline_client.sheets import Result
from captcha_pipeline_client.sheets.results_file import ResultsFile


def write_results(file: ResultsFile, outcomes: Iterable[RowOutcome]) -> None:
    """Raises UserError. A row whose results the database cannot confirm keeps them as they are."""
    file.write({outcome.job_id: _result(outcome) for outcome in outcomes if not outcome.is_kept})


def _result(outcome: RowOutcome) -> Result:
    filed_at = outcome.filed_at.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC") if outcome.filed_at else ""
    return Result(str(outcome.state), str(outcome.reason), outcome.receipt or "", outcome.message, filed_at)
