"""The formulas of an .xls file. xlrd gives only their saved values, and does not say which cells hold one."""

import re
from collections.abc import Iterator
from struct import unpack_from
from typing import Any, NamedTuple

from xlrd.formula import FMLA_TYPE_CELL, decompile_formula

_FORMULA, _END, _LAST_CALCULATION = 0x06, 0x0A, 0x01C1  # kinds of record
_EMPTY_TEXT, _ZERO = "empty text", "zero"
_NEVER_TEXT = re.compile(r"SUM\([^()]*\)|[^\"&(]*[-+*/^][^\"&(]*")


class Formula(NamedTuple):
    row: int
    column: int
    text: str
    is_unsaved: bool


def formulas_by_sheet(book: Any) -> list[list[Formula]]:
    """A library that cannot calculate saves empty text or 0 for every formula, and so may a spreadsheet for some."""
    sheets = [[data for kind, data in _records(book, start) if kind == _FORMULA] for start in book._sh_abs_posn]
    is_by_a_spreadsheet = book.user_name.strip() == "Calc" or any(
        kind == _LAST_CALCULATION for kind, _ in _records(book, book.base)
    )
    is_calculated = is_by_a_spreadsheet or any(_placeholder(data) is None for sheet in sheets for data in sheet)
    return [[_formula(book, data, is_calculated) for data in sheet] for sheet in sheets]


def _records(book: Any, at: int) -> Iterator[tuple[int, bytes]]:
    while at + 4 <= len(book.mem):
        kind, length = unpack_from("<HH", book.mem, at)
        if kind == _END:
            return
        yield kind, book.mem[at + 4 : at + 4 + length]
        at += 4 + length


def _placeholder(record: bytes) -> str | None:
    value = record[6:14]
    return _ZERO if not any(value) else _EMPTY_TEXT if value[0] == 3 and value[6:] == b"\xff\xff" else None


def _formula(book: Any, record: bytes, is_calculated: bool) -> Formula:
    row, column = unpack_from("<HH", record)
    try:
        [length] = unpack_from("<H", record, 20)
        text = decompile_formula(book, record[22:], length, FMLA_TYPE_CELL, browx=row, bcolx=column) or ""
    except Exception:  # xlrd knows only the commoner functions, and has no error of its own for the rest
        text = ""
    placeholder = _placeholder(record)
    is_impossible = placeholder == _EMPTY_TEXT and bool(_NEVER_TEXT.fullmatch(text)) and "!" not in text
    return Formula(row, column, text, is_impossible or not is_calculated)
