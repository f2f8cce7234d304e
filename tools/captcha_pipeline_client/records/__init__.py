"""Filing records: read them, show them as a page that prints, and compare edited jobs with what was filed."""

from captcha_pipeline_client.records.facts import facts_of, headline, value_text
from captcha_pipeline_client.records.page import record_page, write_record_page
from captcha_pipeline_client.records.reading import differing_columns, find_jobs, forget, read_records

__all__ = [
    "differing_columns",
    "facts_of",
    "find_jobs",
    "forget",
    "headline",
    "read_records",
    "record_page",
    "value_text",
    "write_record_page",
]
