"""Files of jobs: JSON Lines, JSON, sheets saved as CSV, and workbooks."""

from captcha_pipeline_client.sheets.entries import Entry
from captcha_pipeline_client.sheets.job_file import JobFile

__all__ = ["Entry", "JobFile"]
