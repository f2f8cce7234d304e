"""The text of a JSON or CSV file."""

import codecs
import re
from pathlib import Path
from typing import NoReturn, Self

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.job import MAX_MESSAGE_BYTES
from captcha_pipeline_client.sheets.mistakes import Mistake, Mistakes, refusal

MAX_RECORD = MAX_MESSAGE_BYTES  # characters of one job as written, which escapes and indents make longer
TOO_LONG = "this job is written in more than the limit of 1 MiB. Shorten it, or close a quote that was left open."
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the latter stand for bytes that could not be decoded


class Source(Mistakes):
    def __init__(self, path: Path, encoding: str | None) -> None:
        super().__init__(path)
        encoding = encoding or "UTF-8"
        try:
            self._text = path.open(encoding=encoding, errors="surrogateescape")  # `read` says where decoding failed
        except LookupError:
            raise UserError(f"--encoding {printable(encoding)} is unknown. Try utf-8, cp1252 or utf-16.") from None
        self._line, self._column = 1, 1
        if not codecs.lookup(encoding).name.startswith("utf") and _starts_as_utf_8(path):
            self._text.close()
            raise refusal(path, f"is UTF-8, which {printable(encoding)} would garble. Give --encoding utf-8.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._text.close()

    def read(self) -> str:
        """The next line, or a piece of it that is longer than MAX_RECORD. Empty at the end."""
        try:
            piece = self._text.readline(MAX_RECORD + 2)
        except UnicodeError:
            self._refuse_as_text(0, "invalid bytes")
        if found := _NOT_TEXT.search(piece):
            self._refuse_as_text(found.start(), "a NUL character" if found[0] == "\0" else "an invalid byte")
        if self._column == 1:
            piece = piece.lstrip("\ufeff")  # on any line, since files get joined
        self._line, self._column = (
            (self._line + 1, 1) if piece.endswith("\n") else (self._line, self._column + len(piece))
        )
        return piece

    def _refuse_as_text(self, offset: int, what: str) -> NoReturn:
        text = (
            f"{what} in {self._text.encoding} text. Save the file as UTF-8 (in Excel, as CSV UTF-8), "
            "or name its encoding with --encoding, such as cp1252 or utf-16."
        )
        self.give_up(Mistake(self._line, self._column + offset, text))


def _starts_as_utf_8(path: Path) -> bool:
    """A saved encoding outlives the habit that called for it, and one such as cp1252 takes almost any bytes."""
    with path.open("rb") as file:
        start = file.read(MAX_RECORD)
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(start).isascii()
    except UnicodeDecodeError:
        return False
