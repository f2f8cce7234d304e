"""Which files can hold jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from captcha_pipeline_client.sheets.mistakes import refusal

MAX_FILE_BYTES = 1024**3
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TEXT_SHEETS = (".csv", ".tsv", ".txt")
JSON = (".jsonl", ".json", ".ndjson")


def checked_suffix(path: Path) -> str:
    """Raises UserError and OSError."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise refusal(path, "is larger than the limit of 1 GiB. Split it.")
    if (suffix := path.suffix.lower()) not in (*WORKBOOKS, *TEXT_SHEETS, *JSON):
        raise refusal(path, "is not named like a job file. Save it as .xlsx, .ods, .jsonl, .json or .csv.")
    return suffix


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise refusal(path, f"cannot be read: {error.strerror}. Check the path.") from None
