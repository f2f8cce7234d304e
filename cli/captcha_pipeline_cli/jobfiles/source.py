"""A job file's text, and the mistakes found in it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TextIO

from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.model.job import MAX_MESSAGE_BYTES
from captcha_pipeline_cli.errors import UserError

MAX_RECORD = MAX_MESSAGE_BYTES  # characters of one job as written, which escapes and indents make longer
TOO_LONG = "this job is written in more than the limit of 1 MiB. Shorten it, or close a quote that was left open."
MAX_MISTAKES = 20
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # the latter stand for bytes that could not be decoded


class Mistake(NamedTuple):
    line: int
    column: int
    text: str


class Record(NamedTuple):
    """One job, not yet validated."""

    data: Any
    line: int
    locate: Callable[[Problem], Mistake]


class Source:
    def __init__(self, path: Path, text: TextIO) -> None:
        self._name = printable(str(path), limit=1000)
        self._text = text
        self._line, self._column = 1, 1
        self._mistakes: list[Mistake] = []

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

    def note(self, mistake: Mistake) -> None:
        self._mistakes.append(mistake)
        if len(self._mistakes) >= MAX_MISTAKES:
            raise self._error(f"Stopped after {MAX_MISTAKES} problems; there may be more.")

    def give_up(self, mistake: Mistake) -> NoReturn:
        """For a mistake after which the rest cannot be read."""
        self._mistakes.append(mistake)
        raise self._error()

    def raise_mistakes(self) -> None:
        if self._mistakes:
            raise self._error()

    def _error(self, *closing: str) -> UserError:
        lines = [f"{self._name}, line {line}, column {column}: {text}" for line, column, text in sorted(self._mistakes)]
        return UserError("\n".join([*lines, *closing]))

    def _refuse_as_text(self, offset: int, what: str) -> NoReturn:
        text = (
            f"{what} in {self._text.encoding} text. Save the file as UTF-8 (in Excel, as CSV UTF-8), "
            "or name its encoding with --encoding, such as cp1252 or utf-16."
        )
        self.give_up(Mistake(self._line, self._column + offset, text))
