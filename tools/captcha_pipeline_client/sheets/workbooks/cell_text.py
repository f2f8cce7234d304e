"""A cell as text: what the sheet shows, but dates and times in one form whatever their format."""

from datetime import timedelta
from functools import lru_cache
from math import isfinite

from captcha_pipeline_client.sheets.workbooks.number_formats import UnknownFormat, format_number, general, time_parts
from captcha_pipeline_client.sheets.workbooks.sheet import DAY_ZERO, GENERAL, Cell, Number, Unreadable

LONGEST_EXACT = 1e15
_DAY = 86_400
_DATES = range(61, 2_958_466)  # March 1900, before which spreadsheets disagree by a day, to the end of 9999


def show(cell: Cell, date_format: str | None) -> str | Unreadable:
    if isinstance(cell, Number):
        return _number(cell, date_format)
    return ("TRUE" if cell else "FALSE") if isinstance(cell, bool) else cell


@lru_cache(maxsize=4096)  # dates and amounts repeat
def _number(cell: Number, date_format: str | None) -> str | Unreadable:
    if not isfinite(cell.value) or abs(cell.value) >= LONGEST_EXACT:
        why = "has more than the 15 digits that a spreadsheet keeps. Format the cell as text, and enter it again."
        return Unreadable(general(cell.value), why)
    if cell.format == GENERAL:
        return general(cell.value)
    if parts := time_parts(cell.format):
        return _moment(cell, parts, date_format)
    try:
        return format_number(cell.value, cell.format)
    except UnknownFormat:
        why = "has a format that is not read, such as a fraction. Choose a plainer one, or enter it as text."
        return Unreadable(general(cell.value), why)


def shown_text(cell: Cell, date_format: str | None = None) -> str:
    """Also of a cell that no job could use."""
    shown = show(cell, date_format)
    return shown if isinstance(shown, str) else shown.shown


def _moment(cell: Number, parts: frozenset[str], date_format: str | None) -> str | Unreadable:
    seconds = round(cell.value * _DAY)
    if seconds < 0 or ("date" in parts and seconds // _DAY not in _DATES):
        why = "is formatted as a date or time, but holds none from March 1900 on. Fix it, or enter it as text."
        return Unreadable(general(cell.value), why)
    if "date" in parts:
        moment = DAY_ZERO + timedelta(seconds=seconds)
        if date_format:
            return moment.strftime(date_format)
        return moment.isoformat() if "time" in parts else moment.date().isoformat()
    hours, rest = divmod(seconds if "elapsed" in parts else seconds % _DAY, 3600)
    return f"{hours:02}:{rest // 60:02}" + (f":{rest % 60:02}" if "seconds" in parts else "")
