"""Stores an uploaded file under its own name, which must lead nowhere but into the upload's folder."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable

_MAX_DEPTH = 10


class Arriving(NamedTuple):
    name: str  # with its folders, if a whole folder was chosen
    content: IO[bytes]


def store(files: Iterable[Arriving], folder: Path) -> None:
    """Every name is checked before any file is written. Raises UserError."""
    paths: dict[Path, Arriving] = {}
    for file in files:
        if paths.setdefault(folder.joinpath(*_parts(file.name)), file) is not file:
            raise UserError(f'Two of the files are named "{printable(file.name)}". Rename one.')
    for path, file in paths.items():
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            with path.open("wb") as copy:
                shutil.copyfileobj(file.content, copy)
        except OSError as error:
            raise UserError(f'"{printable(file.name)}" cannot be stored: {error.strerror}.') from None


def _parts(name: str) -> list[str]:
    parts = name.split("/")
    if len(parts) > _MAX_DEPTH or any(part in ("", ".", "..") or "\\" in part or "\0" in part for part in parts):
        raise UserError(f'"{printable(name)}" cannot be the name of an uploaded file. Rename it.')
    return parts
