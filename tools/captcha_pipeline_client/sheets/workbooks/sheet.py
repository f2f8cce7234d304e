"""A workbook's sheet, whatever its file format."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

MAX_CELLS = 10_000_000
MAX_COLUMNS = 16_384
MAX_TEXT = 32_767  # characters in a cell
MAX_UNPACKED_BYTES = 256 * 1024**2
DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001  # a sheet's dates have no zone
DAYS_TO_1904 = 1462  # some workbooks count their days from then
GENERAL = "General"


class Number(NamedTuple):
    """Also a date or a time, as days since DAY_ZERO: only the format tells."""

    value: float
    format: str = GENERAL
    shown: str | None = None  # OpenDocument saves the text too, in the author's locale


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
    is_hidden: bool = False
    rows: list[tuple[int, list[Cell]]] = field(default_factory=list)  # those that hold something, by index
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[Area] = field(default_factory=list)
    formulas: dict[int, dict[int, str]] = field(default_factory=dict)  # by row and column; empty if we cannot read it
    totals_rows: set[int] = field(default_factory=set)  # that a table marks as its totals
    widths: dict[int, float] = field(default_factory=dict)  # in characters


Wanted = Callable[[str, bool], bool]  # takes a sheet's name, and whether it is hidden


class Unusable(Exception):
    """Its text follows the workbook's name, and says what is wrong and what to do."""


TOO_MANY_CELLS = f"has a sheet that spans more than the limit of {MAX_CELLS:,} cells. Split it, or clear stray cells."
TOO_LARGE = "unpacks to more than the limit of 256 MiB. Split it, or save its sheet as CSV UTF-8."


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def column_index(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1


def area_of(reference: str) -> Area:
    """B2:D9, or B2. Raises ValueError."""
    if not (corners := re.findall(r"([A-Za-z]{1,3})\$?(\d{1,9})", reference)):
        raise ValueError("not a range of cells")
    (left, top), (right, bottom) = corners[0], corners[-1]
    return Area(int(top) - 1, column_index(left), int(bottom) - 1, column_index(right))
