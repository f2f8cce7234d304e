"""The mistakes found in a job file, reported several at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import Problem, printable

MAX_MISTAKES = 20


class Mistake(NamedTuple):
    line: int
    column: int
    text: str


class Record(NamedTuple):
    """One job, not yet validated."""

    data: Any
    line: int
    locate: Callable[[Problem], Mistake]


def refusal(path: Path, text: str) -> UserError:
    """For a file that is wrong as a whole."""
    return UserError(f"{printable(str(path), limit=1000)} {text}")


class Mistakes:
    line_word = "line"

    def __init__(self, path: Path) -> None:
        self._name = printable(str(path), limit=1000)
        self._found: list[Mistake] = []

    def place(self, line: int, column: int) -> str:
        return f"line {line}, column {column}"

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
        lines = [f"{self._name}, {self.place(line, column)}: {text}" for line, column, text in sorted(self._found)]
        return UserError("\n".join([*lines, *closing]))
