"""Writes a file whole or not at all, and for no more readers than another file has."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_IRUSR, S_IRWXG, S_IWUSR
from tempfile import TemporaryDirectory


def scratch_folder(beside: Path) -> TemporaryDirectory[str]:
    """Only its owner can open it."""
    return TemporaryDirectory(prefix=".captcha-pipeline-out-", dir=beside.parent)


@contextmanager
def replacing(path: Path, *, like: os.stat_result) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place of `path` with no more readers. Raises OSError."""
    limits = [path.stat(), like] if path.exists() else [like]
    with scratch_folder(path) as folder:
        yield (draft := Path(folder, path.name))
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        for limit in limits:
            _restrict(draft, limit)
        draft.replace(path)


def _restrict(draft: Path, limit: os.stat_result) -> None:
    if draft.stat().st_gid != limit.st_gid:
        with suppress(PermissionError):
            os.chown(draft, -1, limit.st_gid)
    own = draft.stat()
    others_group = S_IRWXG if own.st_gid != limit.st_gid else 0
    draft.chmod(own.st_mode & limit.st_mode & 0o666 & ~others_group | S_IRUSR | S_IWUSR)
