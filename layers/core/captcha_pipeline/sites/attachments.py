"""Reads a job's files, and refuses those that must not be posted."""

import os
import stat
from hashlib import sha256
from pathlib import Path

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.attachments import (
    MAX_ATTACHED_BYTES,
    Attachment,
    FileRefused,
    Files,
    FileSource,
    FileTooLarge,
)
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason


class Folder:
    """Attachments on a disk. No path leaves the folder, by `..` or by a link."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(os.path.realpath(root))

    def read(self, attachment: Attachment, limit: int, deadline: Deadline) -> bytes:
        file, _ = self.locate(attachment.path, limit)
        try:
            with file.open("rb") as stream:
                content = stream.read(limit + 1)  # it may have grown since
        except OSError as error:
            raise self._unreadable(error) from None
        if len(content) > limit:
            raise FileTooLarge
        return content

    def locate(self, path: str, limit: int) -> tuple[Path, int]:
        """The file's real path and its size. Raises FileRefused."""
        file = Path(os.path.realpath(self.root / path))
        if not file.is_relative_to(self.root):
            raise FileRefused(f"lies outside {self.root}. Move it there, or name another folder with --files-dir.")
        try:
            status = file.stat()
        except OSError as error:
            raise self._unreadable(error) from None
        if not stat.S_ISREG(status.st_mode):  # a pipe would block for ever
            raise FileRefused("is a folder or a device. Name a regular file.")
        if status.st_size > limit:
            raise FileTooLarge
        return file, status.st_size

    def _unreadable(self, error: OSError) -> FileRefused:
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return FileRefused(f"is not in {self.root}. Fix the path, or name another folder with --files-dir.")
        return FileRefused(f"cannot be read: {error.strerror}.")


def read_attachments(files: Files, source: FileSource | None, deadline: Deadline) -> dict[Attachment, bytes]:
    """The content is kept, so that what was checked is what is posted. Raises Permanent or Transient."""
    contents: dict[Attachment, bytes] = {}
    allowance = MAX_ATTACHED_BYTES
    for control, attachments in files.items():
        for number, attachment in enumerate(attachments, 1):
            try:
                contents[attachment] = read_checked(attachment, source, allowance, deadline)
            except FileRefused as refusal:
                which = f"file {number}" if len(attachments) > 1 else "the file"
                raise Permanent(Reason.BAD_FILE, f"files.{printable(control)}: {which} {refusal}") from None
            allowance -= len(contents[attachment])
    return contents


def read_checked(attachment: Attachment, source: FileSource | None, limit: int, deadline: Deadline) -> bytes:
    """Raises FileRefused or Transient."""
    if source is None:
        fix = "Give a worker --files-dir, or on a stack set attachments = true under [aws] and deploy again."
        raise FileRefused(f"cannot be read: this worker has no folder or bucket for attachments. {fix}")
    content = source.read(attachment, limit, deadline)
    if attachment.sha256 and sha256(content).hexdigest() != attachment.sha256:
        raise FileRefused("has changed since the job was made: its SHA-256 differs. Run or send the job again.")
    return content
