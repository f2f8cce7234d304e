"""The mistakes found in a job file, reported several at a time."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline_client.sheets.result_columns import Result

MAX_MISTAKES = 20
# They show nothing, yet Python calls them printable: a joiner, fillers, variation selectors and Braille's blank.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0]")


class HiddenRows(UserError):
    """The sheet has hidden or filtered rows, and its mapping does not say whether they are jobs."""


class Mistake(NamedTuple):
    line: int
    column: int
    text: str


class Record(NamedTuple):
    """One job, not yet validated."""

    data: Any
    line: int
    locate: Callable[[Problem], Mistake]
    earlier: Result | None = None
    former_id: str | None = None


def quoted(heading: str) -> str:
    """With any invisible character spelt out, since that may be just what is wrong with it."""
    return '"' + _BLANK.sub(lambda blank: ascii(blank[0])[1:-1], printable(heading)) + '"'


def refusal(path: Path, text: str) -> UserError:
    """For a file that is wrong as a whole."""
    return UserError(f"{printable(str(path), limit=1000)} {text}")


class Mistakes:
    line_word = "line"

    def __init__(self, path: Path) -> None:
        self.file_name = printable(str(path), limit=1000)
        self._found: list[Mistake] = []

    def place(self, line: int, column: int) -> str:
        return f"line {line}, column {column}"

    def row_address(self, line: int) -> str:
        return f"line {line}"

    def column_name(self, column: int) -> str:
        return str(column)

    def note(self, mistake: Mistake) -> None:
        self._found.append(mistake)
        if len(self._found) >= MAX_MISTAKES:
            raise self._error(f"Stopped after {MAX_MISTAKES} problems; there may be more.")

    def give_up(self, mistake: Mistake) -> NoReturn:
        """For a mistake after which the rest cannot be read."""
        self._found.append(mistake)
        raise self._error()

    def raise_mistakes(self) -> None:
        if self._found:
            raise self._error()

    def _error(self, *closing: str) -> UserError:
        lines = [f"{self.file_name}, {self.place(line, column)}: {text}" for line, column, text in sorted(self._found)]
        return UserError("\n".join([*lines, *closing]))
