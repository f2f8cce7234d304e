"""A cell as text: what the sheet shows, but a number with its sign and its digits, and a date in one form."""

import re
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

from captcha_pipeline.config.sheet_mapping import NUMBER_PATTERN
from captcha_pipeline_client.sheets.damaged_values import ROUNDED_NUMBER
from captcha_pipeline_client.sheets.workbooks.date_text import NoSuchDate, moment_text
from captcha_pipeline_client.sheets.workbooks.format_codes import UnknownFormat, hidden_value, section_for
from captcha_pipeline_client.sheets.workbooks.number_formats import format_number, general, rounded, usual_text
from captcha_pipeline_client.sheets.workbooks.sheet import GENERAL, Cell, Number, Unreadable

_LONGEST_EXACT = 1e15
_SIGN = re.compile(r"[-\u2212\u2013\u25b2\u25b3\u25bc]|\([^()]*\d[^()]*\)")  # a dash, a triangle, or brackets
_CODE_OR_PERCENTAGE = re.compile(r"^\D*0\d|\d[-/)]\s*\d|%")  # 00420, 555-1234, 12.5%
_STANDARD_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_TOO_LONG = "has more than the 15 digits that a spreadsheet keeps. Format the cell as text, and enter it again."
_UNKNOWN = "has a format that is not read, such as a fraction. Choose a plainer one, or enter it as text."
_NO_DATE = "is formatted as a date or time, but holds none from March 1900 on. Fix it, or enter it as text."
_SCALED = "has a format that shows it in thousands or millions, with no unit. Choose one that shows the whole number."


class Formats(NamedTuple):
    """What a mapping says of one column."""

    date: str | None = None
    number: str | None = None
    is_for_this_column: bool = False  # else `number` passes over codes and percentages


class Shown(NamedTuple):
    text: str
    plain: str | None = None  # as a number or date control takes it


def show(cell: Cell, formats: Formats) -> Shown | Unreadable:
    if isinstance(cell, Number):
        return _number(cell, formats)
    if isinstance(cell, bool):
        return Shown("TRUE" if cell else "FALSE")
    return Shown(cell) if isinstance(cell, str) else cell


def shown_text(cell: Cell, formats: Formats = Formats()) -> str:  # noqa: B008  # a tuple
    """Also of a cell that no job could use."""
    return show(cell, formats)[0]


@lru_cache(maxsize=4096)  # dates and amounts repeat
def _number(cell: Number, formats: Formats) -> Shown | Unreadable:
    value = cell.value
    if not isfinite(value) or abs(value) >= _LONGEST_EXACT:
        return Unreadable(general(value), _TOO_LONG)
    if cell.format == GENERAL:
        return _in_pattern(value, formats.number) if formats.number else Shown(general(value))
    try:
        if cell.shown is None and not formats.number and (text := usual_text(value, cell.format)):
            return Shown(text, text.replace(",", ""))
        section, _ = section_for(value, cell.format)
        if section.is_moment:
            return Shown(*moment_text(value, section, formats.date))
        if formats.number and formats.is_for_this_column:
            return _in_pattern(value, formats.number)
        if section.is_unclear:
            raise UnknownFormat
        if section.is_scientific or re.search(r"\dE[+-]\d", cell.shown or ""):
            return _without_exponent(value, formats)
        return _amount(value, _signed_text(cell), formats)
    except UnknownFormat:
        return Unreadable(general(value), _UNKNOWN)
    except NoSuchDate:
        return Unreadable(general(value), _NO_DATE)


def _without_exponent(value: float, formats: Formats) -> Shown | Unreadable:
    """A spreadsheet gives this format to 6.12206E+11 when it reads that from CSV. The other digits are gone by then."""
    if abs(value) >= 1e11 and float(f"{value:.5e}") == value:
        return Unreadable(f"{value:G}", ROUNDED_NUMBER)
    return _number(Number(value), formats)


def _signed_text(cell: Number) -> str:
    """A format may show by its colour alone that a number is negative. A dash that it always shows is no sign."""
    text = format_number(cell.value, cell.format) if cell.shown is None else cell.shown
    if cell.value >= 0 or not re.search("[1-9]", text):
        return text
    if cell.shown is not None:
        return text if _SIGN.search(text) else f"-{text}"
    if_positive = ""
    with suppress(UnknownFormat):
        if_positive = format_number(-cell.value, cell.format)
    has_a_sign = text.startswith("-") or _signs(text) - _signs(if_positive)
    return text if has_a_sign else f"-{text}"


def _signs(text: str) -> Counter[str]:
    return Counter(sign[0] for sign in _SIGN.findall(text))


def _amount(value: float, text: str, formats: Formats) -> Shown | Unreadable:
    if not text:
        return hidden_value(general(value)) if value else Shown("")
    if formats.number and not _CODE_OR_PERCENTAGE.search(text):
        return _in_pattern(value, formats.number)
    if "%" in text:  # a number control might want 12.5 or 0.125
        return Shown(text)
    if _STANDARD_NUMBER.fullmatch(text) and float(text) == value:
        return Shown(text)
    digits, number = re.sub(r"\D", "", text).lstrip("0"), Decimal(general(value))
    whole_digits = len(f"{rounded(abs(number), 0):f}".lstrip("0"))
    if re.fullmatch(r"[\W\d]*\d[\W\d]*", text) and len(digits) < whole_digits - (abs(value) % 1 >= 0.5):
        return Unreadable(general(value), _SCALED)
    for places in range(16):
        plain = f"{rounded(number, places) + 0:f}"
        if re.sub(r"\D", "", plain).lstrip("0") == digits:
            return Shown(text, plain if digits or re.search(r"\d", text) else general(value))
    return Shown(text, general(value))


def _in_pattern(value: float, pattern: str) -> Shown:
    match = NUMBER_PATTERN.fullmatch(pattern)
    assert match  # the mapping has checked it
    code = match["whole"] + (f".{match['places']}" if match["places"] else "")
    plain = format_number(value, code).rstrip(".")
    whole, _, decimals = plain.partition(".")
    if match["group"]:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", match["group"], whole)
    return Shown(whole + (match["point"] + decimals if decimals else ""), plain)
