"""Files of jobs: JSON Lines, JSON, sheets saved as CSV, and workbooks."""

from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline_client.sheets.entries import Entry
from captcha_pipeline_client.sheets.job_file import JobFile, JobRow
from captcha_pipeline_client.sheets.mistakes import HiddenRows
from captcha_pipeline_client.sheets.result_columns import Result

__all__ = ["Entry", "HiddenRows", "JobFile", "JobRow", "Result", "SheetMapping"]
