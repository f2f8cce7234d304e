"""A job's files: as its message names them, and where a worker finds them."""

import re
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator, BeforeValidator, StringConstraints, field_validator, model_validator

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import Model

MAX_ATTACHED_BYTES = 25 * 1024 * 1024  # of all the files of one job
MAX_ATTACHMENTS = 100


class Attachment(Model):
    """A file in the worker's folder or bucket. With `sha256`, no other content is ever posted in its place."""

    path: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1024)]
    sha256: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_a_bare_path(cls, data: Any) -> Any:
        if not isinstance(data, str | dict | cls):
            raise ValueError('should be a path, or an object such as {"path": "report.pdf", "sha256": "..."}')
        return {"path": data} if isinstance(data, str) else data

    @field_validator("path")
    @classmethod
    def _use_forward_slashes(cls, path: str) -> str:
        if re.search(r"[\x00-\x1f\x7f]", path):
            raise ValueError("should hold no line break or control character. Several files are given as a list.")
        return path.replace("\\", "/")

    @field_validator("sha256")
    @classmethod
    def _require_a_digest(cls, digest: str | None) -> str | None:
        if digest is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
            raise ValueError("should be the file's SHA-256, as 64 hexadecimal digits")
        return digest and digest.lower()

    @property
    def name(self) -> str:
        """What the site is told that the file is called."""
        return self.path.rpartition("/")[2]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else () if value in (None, "") else (value,)


def _without_empty_controls(files: dict[str, tuple[Attachment, ...]]) -> dict[str, tuple[Attachment, ...]]:
    if sum(map(len, files.values())) > MAX_ATTACHMENTS:
        raise ValueError(f"names more than the limit of {MAX_ATTACHMENTS} files. Attach fewer.")
    return {control: attachments for control, attachments in files.items() if attachments}


# By a file control's name or label.
Files = Annotated[
    dict[Annotated[str, StringConstraints(min_length=1)], Annotated[tuple[Attachment, ...], BeforeValidator(_as_list)]],
    AfterValidator(_without_empty_controls),
]


class FileSource(Protocol):
    """The one place from which a worker reads attachments."""

    def read(self, attachment: Attachment, limit: int, deadline: Deadline) -> bytes:
        """Raises FileRefused, FileTooLarge past `limit` bytes, or Transient if the source did not answer."""


class FileRefused(Exception):
    """Its text goes on from "the file", and leaves out the path, which may name a person."""


class FileTooLarge(FileRefused):
    def __init__(self) -> None:
        super().__init__(f"takes the job past the limit of {MAX_ATTACHED_BYTES // 2**20} MB of files. Attach less.")
