"""Files of jobs: JSON Lines, JSON, sheets saved as CSV, and workbooks."""

from captcha_pipeline_cli.jobfiles.entries import Entry
from captcha_pipeline_cli.jobfiles.job_file import JobFile

__all__ = ["Entry", "JobFile"]
