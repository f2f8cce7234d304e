"""A date or a time as text. It has one form whatever the cell's format, and no part that the sheet does not show."""

import re
from collections.abc import Set
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from captcha_pipeline_client.sheets.workbooks.format_codes import Section, UnknownFormat, literal
from captcha_pipeline_client.sheets.workbooks.sheet import DAY_ZERO

_DAY = 86_400
_DATES = range(61, 2_958_466)  # March 1900, before which spreadsheets disagree by a day, to the end of 9999
_WHOLE_DATE = {"year", "month", "day"}
_PARTS = {"y": "year", "e": "year", "b": "year", "m": "month", "d": "day", "h": "hour", "s": "second"}
_ENGLISH = re.compile(r"\[\$[^-]*-(0*[0-9a-f]{1,2}09|en\b.*)\]", re.IGNORECASE)
# The codes of strftime that tell each part.
_NEEDED_BY = {"year": "aAcCDFGjuUVwWxyY", "month": "aAbBcDFjmuUVwWx", "day": "aAcdDeFjuUVwWx", "hour": "cHIRTX"}


class NoSuchDate(Exception):
    pass


class _Piece(NamedTuple):
    code: str  # a run of one letter, or else any other token
    part: str | None = None


def moment_text(days: float, section: Section, date_format: str | None) -> tuple[str, str | None]:
    """The text, and for a date its form in HTML's controls. Raises NoSuchDate and UnknownFormat."""
    pieces = _pieces(section)
    parts = {piece.part for piece in pieces if piece.part}
    places = min(len(match[1]), 3) if (match := re.search(r"s[.,](0+)", section.codes)) else 0
    seconds, fraction = divmod(round(days * _DAY * 10**places), 10**places)
    if "second" not in parts:
        seconds -= seconds % (3600 if "hour" in parts and "minute" not in parts else 60)
    decimals = f".{fraction:0{places}}" if places else ""
    if seconds < 0:
        raise NoSuchDate
    if not parts & {*_WHOLE_DATE, "weekday"}:
        return _time(seconds, pieces, parts) + decimals, None
    if seconds // _DAY not in _DATES:
        raise NoSuchDate
    moment = DAY_ZERO + timedelta(seconds=seconds)
    asked = set(re.findall("%-?(.)", date_format or ""))
    wanted = {part for part, codes in _NEEDED_BY.items() if asked & set(codes)}
    if date_format and wanted & _WHOLE_DATE <= parts:
        text = moment.strftime(date_format)
        return text, None if text.isdigit() else _standard_form(moment, wanted, "")
    plain = _standard_form(moment, parts, decimals)
    return plain if plain and parts >= _WHOLE_DATE else _as_shown(moment, pieces), plain


def _standard_form(moment: datetime, parts: Set[str], decimals: str) -> str | None:
    if parts >= _WHOLE_DATE:
        return moment.isoformat() + decimals if "hour" in parts else moment.date().isoformat()
    return f"{moment:%Y-%m}" if parts >= {"year", "month"} else None


@lru_cache(maxsize=1024)
def _pieces(section: Section) -> list[_Piece]:
    codes: list[str] = []
    for token in section.tokens:
        is_letter = len(token) == 1 and token.isascii() and token.isalpha()
        if is_letter and codes and set(codes[-1]) == {token.lower()}:
            codes[-1] += token.lower()
        else:
            codes.append(token.lower() if is_letter or re.fullmatch(r"\[[hms]+\]", token, re.I) else token)
    letters = {at: code.strip("[]")[0] for at, code in enumerate(codes) if re.fullmatch(r"[ymdhseb]+|\[[hms]+\]", code)}
    order = ["", *letters.values(), ""]
    pieces = [_Piece(code) for code in codes]
    for (at, letter), before, after in zip(letters.items(), order, order[2:], strict=False):
        code, part = codes[at], _PARTS[letter]
        if letter == "m" and (code[0] == "[" or (len(code) <= 2 and (before == "h" or after == "s"))):
            part = "minute"
        pieces[at] = _Piece(code, "weekday" if code.startswith("ddd") else part)
    return pieces


def _time(seconds: int, pieces: list[_Piece], parts: set[str]) -> str:
    is_elapsed = any(piece.part and piece.code.startswith("[") for piece in pieces)
    hours, rest = divmod(seconds if is_elapsed else seconds % _DAY, 3600)
    hides_a_part = (hours and "hour" not in parts) or (rest >= 60 and "minute" not in parts)
    if (hides_a_part and not is_elapsed) or any(re.fullmatch(r"[a-z]{2,}", one.code) for one in pieces if not one.part):
        raise UnknownFormat
    return f"{hours:02}:{rest // 60:02}" + (f":{rest % 60:02}" if "second" in parts else "")


def _as_shown(moment: datetime, pieces: list[_Piece]) -> str:
    """A part of a date has no standard form. Its names, and its calendar, must be those that we know."""
    locales = [piece.code for piece in pieces if re.match(r"\[\$.*-|\[~(?!gregorian)", piece.code)]
    has_names = any(piece.part in ("month", "weekday") and len(piece.code) > 2 for piece in pieces)
    is_other_calendar = any(re.search(r"~|-0*[1-9a-f][0-9a-f]{4,}\]|,", code, re.IGNORECASE) for code in locales)
    if is_other_calendar or (has_names and not all(map(_ENGLISH.fullmatch, locales))):
        raise UnknownFormat
    return "".join(_piece_text(moment, piece) for piece in pieces).strip()


def _piece_text(moment: datetime, piece: _Piece) -> str:
    code, part = piece
    if part is None and not (code.isascii() and code.isalpha()):
        return literal(code)
    if part is None or code[0] in "eb[" or len(code) > 4:
        raise UnknownFormat
    if part == "year":
        return f"{moment:%Y}" if len(code) > 2 else f"{moment:%y}"
    if len(code) > 2 and part in ("month", "weekday"):
        name = f"{moment:%B}" if part == "month" else f"{moment:%A}"
        return name if len(code) == 4 else name[:3]
    return f"{getattr(moment, part):0{len(code)}}"
