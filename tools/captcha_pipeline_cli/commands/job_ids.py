"""Job ids from the command line and from a file."""

from collections.abc import Sequence
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable, problems_in
from captcha_pipeline.model.job import JobId

MAX_FILE_BYTES = 20_000_000
_JOB_ID = TypeAdapter[str](JobId)


def checked_ids(given: Sequence[str], file: BinaryIO | None) -> list[str]:
    """Each once. Raises UserError before anything is done with any of them."""
    ids = [_checked(job_id, printable(job_id, 40)) for job_id in given]
    return list(dict.fromkeys([*ids, *(_read(file) if file else ())]))


def _read(file: BinaryIO) -> list[str]:
    name, content = getattr(file, "name", "the input"), file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{name}: larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB. Split it.")
    try:
        lines = [line.strip() for line in content.decode("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise UserError(f"{name}: not UTF-8 text. Save it as UTF-8, with one job id per line.") from None
    ids = [_checked(line, f"{name}, line {number}") for number, line in enumerate(lines, 1) if line]
    if not ids:
        raise UserError(f"{name} holds no job id. Write one per line.")
    return ids


def _checked(job_id: str, where: str) -> str:
    try:
        return _JOB_ID.validate_python(job_id)
    except ValidationError as error:
        raise UserError(f"{where}: a job id {problems_in(error)[0]}.") from None
