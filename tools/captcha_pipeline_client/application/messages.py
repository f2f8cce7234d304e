"""Turns an application's own values and files into a valid job."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from enum import Enum
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from uuid import UUID

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.model.attachments import MAX_ATTACHED_BYTES, FileTooLarge
from captcha_pipeline.model.envelopes import envelope_of
from captcha_pipeline.model.job import InvalidJob, Job, parse_job

JobData = Mapping[str, Any] | Job
_DEEPEST = 30  # past what a job may hold, so that a value that contains itself is refused like any other


@dataclass(frozen=True)
class File:
    """An attachment that is in memory. `name` is what the site is told."""

    name: str
    content: bytes = field(repr=False)


class FileStore(Protocol):
    """Where the workers read attachments."""

    def path_for(self, name: str, sha256: str) -> str: ...

    def put(self, name: str, sha256: str, content: bytes) -> None: ...


class Upload(NamedTuple):
    """A file on disk is read again for its upload, so that many jobs' files need not be in memory together."""

    source: File | Path
    name: str
    sha256: str

    def put_in(self, store: FileStore) -> None:
        content = self.source.content if isinstance(self.source, File) else _read(self.source)
        if sha256(content).hexdigest() != self.sha256:
            raise UserError(f"{printable(self.name)} changed while it was being sent, so no job was sent.")
        store.put(self.name, self.sha256, content)


def make_job(data: JobData, store: FileStore | None) -> tuple[Job, list[Upload]]:
    """Raises InvalidJob."""
    if isinstance(data, Job):
        return data, []
    if not isinstance(data, Mapping):
        raise InvalidJob([Problem((), f"a job should be a dict, not {type(data).__name__}. Do not encode it first.")])
    if envelope := envelope_of(data):
        raise InvalidJob([Problem((), envelope.advice)])
    message = {key: value if key == "files" else plain(value) for key, value in data.items()}
    uploads = _Uploads(store, message.get("job_id"))
    if isinstance(files := message.get("files"), Mapping):
        message["files"] = {control: uploads.take(str(control), given) for control, given in files.items()}
    return parse_job(message), uploads.taken


def plain(value: Any, depth: int = 0) -> Any:
    """A Decimal keeps its digits, as in 12.50, and a date is written as in 2027-06-30."""
    match value:
        case _ if depth > _DEEPEST:
            return value
        case Enum():
            return plain(value.value, depth + 1)
        case UUID():
            return str(value)
        case Decimal() if value.is_finite() and abs(value.adjusted()) < 1000:
            return format(value, "f")
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {plain(key, depth + 1): plain(item, depth + 1) for key, item in value.items()}
        case list() | tuple():
            return [plain(item, depth + 1) for item in value]
    return value


class _Uploads:
    def __init__(self, store: FileStore | None, job_id: Any) -> None:
        self._store, self._job_id = store, None if job_id is None else printable(str(job_id))
        self._allowance = MAX_ATTACHED_BYTES
        self.taken: list[Upload] = []

    def take(self, control: str, given: Any) -> Any:
        """What the message says in place of a file. Text names one that the workers have already."""
        if isinstance(given, list | tuple):
            return [self.take(control, one) for one in given]
        try:
            if isinstance(given, File | PathLike):
                return self._pin(given if isinstance(given, File) else Path(given))
            if self._store and isinstance(given, str) and Path(given).is_file():
                raise UserError(
                    "is text, which names a file that the workers have already, but such a file is on this machine. "
                    'To upload it, give a pathlib.Path. Otherwise write {"path": ...}.'
                )
        except (UserError, OSError) as error:
            text = f"cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
            raise InvalidJob([Problem(("files", control), text)], self._job_id) from None
        return given

    def _pin(self, source: File | Path) -> dict[str, str]:
        if self._store is None:
            raise UserError(
                "has nowhere to go. On a stack, set attachments = true under [aws]; otherwise give the client "
                "the workers' bucket or files_dir."
            )
        name = source.name.replace("\\", "/").rpartition("/")[2].strip()
        if name in ("", ".", ".."):
            raise UserError("has no name. Give one such as report.pdf.")
        content = source.content if isinstance(source, File) else _read(source)
        self._allowance -= len(content)
        if self._allowance < 0:
            raise UserError(str(FileTooLarge()))
        self.taken.append(upload := Upload(source, name, sha256(content).hexdigest()))
        return {"path": self._store.path_for(name, upload.sha256), "sha256": upload.sha256}


def _read(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_ATTACHED_BYTES + 1)
