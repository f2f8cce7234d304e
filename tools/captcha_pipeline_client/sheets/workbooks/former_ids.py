"""The id that release 0.1 read from a cell. Rows were filed under it, and must not pass for new ones."""

import re
from contextlib import suppress
from datetime import timedelta

from captcha_pipeline_client.sheets.workbooks.format_codes import (
    BUILT_IN_FORMATS,
    THAI,
    UnknownFormat,
    section_for,
    sections,
)
from captcha_pipeline_client.sheets.workbooks.number_formats import format_number, general
from captcha_pipeline_client.sheets.workbooks.sheet import DAY_ZERO, GENERAL, Number

_DAY = 86_400


def former_text(cell: Number, date_format: str | None) -> str | None:
    """It took any y, d, m, h or s in a format's first section for a date's, and gave no sign that a section lacked."""
    if cell.shown is not None:
        return cell.shown
    if cell.format == GENERAL:
        return None
    if cell.format.startswith(THAI) and cell.format in BUILT_IN_FORMATS.values():  # it knew no Thai built-in format
        return general(cell.value)
    first = sections(cell.format)[0]
    with suppress(UnknownFormat, OverflowError):
        if re.search("[ymdhs]", first.codes):
            is_elapsed = any(re.fullmatch(r"\[[hms]+\]", token.lower()) for token in first.tokens)
            return _moment(round(cell.value * _DAY), first.codes, is_elapsed, date_format)
        if section_for(cell.value, cell.format)[0].is_scientific:
            places = len(match[1]) if (match := re.search(r"\.(0+)", cell.format)) else 0
            return f"{cell.value:.{places}E}"
        return format_number(cell.value, cell.format)
    return None


def _moment(seconds: int, codes: str, is_elapsed: bool, date_format: str | None) -> str:
    has_time = re.search("[hs]", codes)
    if re.search("[yd]", codes) or not has_time:
        moment = DAY_ZERO + timedelta(seconds=seconds)
        return moment.strftime(date_format) if date_format else (moment if has_time else moment.date()).isoformat()
    hours, rest = divmod(seconds if is_elapsed else seconds % _DAY, 3600)
    return f"{hours:02}:{rest // 60:02}" + (f":{rest % 60:02}" if "s" in codes else "")
