"""A workbook's sheet, whatever its file format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

MAX_CELLS = 10_000_000
MAX_UNPACKED_BYTES = 256 * 1024**2
DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001  # a sheet's dates have no zone
GENERAL = "General"


class Number(NamedTuple):
    """Also a date or a time, as days since DAY_ZERO: only the format tells."""

    value: float
    format: str = GENERAL


class Unreadable(NamedTuple):
    """It stops a file only if a job needs the cell."""

    shown: str
    why: str


Cell = str | bool | Number | Unreadable
UNSAVED = Unreadable("", "is a formula with no saved value. Recalculate the workbook in a spreadsheet, and save it.")


def error_cell(shown: str) -> Unreadable:
    return Unreadable(shown, f"shows the error {shown[:20]}. Fix its formula, or empty the cell.")


class Area(NamedTuple):
    """Rows and columns count from 0 in this package, and the last of each is included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Sheet:
    name: str
    rows: Iterable[tuple[int, list[Cell]]] = ()
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[Area] = field(default_factory=list)


Wanted = Callable[[str, bool], bool]  # takes a sheet's name, and whether it is hidden


class TooManyCells(Exception):
    pass


class TooMuchText(Exception):
    pass


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
