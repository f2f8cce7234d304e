"""What a format code such as `00000` or `#,##0.00;(#,##0.00)` shows, with the separators of an English locale."""

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from captcha_pipeline_client.sheets.workbooks.format_codes import UnknownFormat, literal, section_for

_PADDING = {"0": "0", "#": "", "?": " "}  # what each placeholder shows when it has no digit
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


def general(value: float) -> str:
    """Every digit that a spreadsheet keeps, whatever the column's width, and never an exponent."""
    text = f"{value + 0.0:.15g}"
    return f"{Decimal(text):f}" if "e" in text else text


def rounded(number: Decimal, places: int) -> Decimal:
    return _ROUNDING.quantize(number, Decimal(1).scaleb(-places))


def usual_text(value: float, code: str) -> str | None:
    """The quick way, for the commonest formats where there is no sign to add and nothing to round."""
    is_usual = (usual := _usual(code)) and 0 <= value < 1e11 and round(value, usual.places) == value
    return format(value + 0.0, usual.spec) if usual and is_usual else None


def format_number(value: float, code: str) -> str:
    """For a code without an exponent. Raises UnknownFormat."""
    if text := usual_text(value, code):
        return text
    section, needs_sign = section_for(value, code)
    if section.is_general:
        shown = "".join(
            general(abs(value)) if one.lower() in ("general", "@") else literal(one) for one in section.tokens
        )
    else:
        shown = _digits(Decimal(f"{abs(value):.15g}"), section.tokens)
    return ("-" if value < 0 and needs_sign and re.search("[1-9]", shown) else "") + shown.strip()


class _Usual(NamedTuple):
    places: int
    spec: str


@lru_cache(maxsize=1024)
def _usual(code: str) -> _Usual | None:
    """The commonest formats, as Python spells them."""
    if not (match := re.fullmatch(r"(#,##0|0{1,30})(?:\.(0{1,4}))?", code)):
        return None
    places = len(match[2] or "")
    return _Usual(places, f"{',' if ',' in code else f'0{len(code)}'}.{places}f")


class _Shape(NamedTuple):
    tokens: tuple[str, ...]  # without the commas that group or scale
    scale: int  # a power of ten
    grouped: bool


@lru_cache(maxsize=1024)
def _shape(tokens: tuple[str, ...]) -> _Shape:
    outline = "".join("0" if token in _PADDING else token if token in ",./" else " " for token in tokens)
    if "0/" in outline:  # a fraction
        raise UnknownFormat
    thousands = sum(len(commas) for commas in re.findall(r"(?<=0),+(?![,0])", outline))
    dropped = {at for commas in re.finditer(r"(?<=0),+", outline) for at in range(*commas.span())}
    kept = tuple(token for at, token in enumerate(tokens) if at not in dropped)
    return _Shape(kept, 2 * tokens.count("%") - 3 * thousands, bool(re.search("0,+0", outline)))


def _digits(number: Decimal, section: Sequence[str]) -> str:
    if _PADDING.keys().isdisjoint(section):
        return "".join(map(literal, section))
    tokens, scale, grouped = _shape(tuple(section))
    return _fixed(number.scaleb(scale), tokens, grouped=grouped)


def _fixed(number: Decimal, tokens: Sequence[str], *, grouped: bool) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point:]
    places = sum(token in _PADDING for token in after)
    whole, _, fraction = f"{rounded(number, places):f}".partition(".")
    decimals = iter(fraction.rstrip("0"))
    tail = "".join(next(decimals, _PADDING[token]) if token in _PADDING else literal(token) for token in after)

    if not (slots := [at for at, token in enumerate(before) if token in _PADDING]):
        before, slots = [*before, "#"], [len(before)]
    digits = list(whole.lstrip("0"))
    # Too many digits all go in the first placeholder.
    filled = {at: digits.pop() if digits else _PADDING[before[at]] for at in reversed(slots)}
    filled[slots[0]] = "".join(digits) + filled[slots[0]]
    if grouped:
        joined = "".join(filled[at] for at in slots)
        filled = dict.fromkeys(slots, "") | {slots[0]: re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", joined)}
    return "".join(filled[at] if at in filled else literal(token) for at, token in enumerate(before)) + tail
