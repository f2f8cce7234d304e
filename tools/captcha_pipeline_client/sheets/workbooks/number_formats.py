"""What a format code such as `00000` or `#,##0.00;(#,##0.00)` shows, with the separators of an English locale."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|E[+-]|AM/PM|A/P|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+\.?\d*)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_PADDING = {"0": "0", "#": "", "?": " "}  # what each placeholder shows when it has no digit
_EXPONENTS = {"E+", "E-", "e+", "e-"}
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


class UnknownFormat(Exception):
    pass


@dataclass
class _Section:
    tokens: list[str] = field(default_factory=list)
    condition: tuple[str, float] | None = None


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[_Section]:
    sections = [_Section()]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append(_Section())
        elif condition := _CONDITION.fullmatch(token):
            sections[-1].condition = (condition[1], float(condition[2]))
        else:
            sections[-1].tokens.append(token)
    return sections


@lru_cache(maxsize=1024)
def time_parts(code: str) -> frozenset[str]:
    """Which of date, time, seconds and elapsed the format shows. None of them, if it is for numbers."""
    tokens = {token.lower() for token in _sections(code)[0].tokens}
    elapsed = {token[1] for token in tokens if re.fullmatch(r"\[(h+|m+|s+)\]", token)}
    has_time = bool(elapsed or tokens & {"h", "s"})
    parts = {
        "date": tokens & {"y", "d"} or ("m" in tokens and not has_time),
        "time": has_time,
        "seconds": "s" in tokens | elapsed,
        "elapsed": elapsed,
    }
    return frozenset(name for name, shown in parts.items() if shown)


class _Usual(NamedTuple):
    places: int
    spec: str


@lru_cache(maxsize=1024)
def _usual(code: str) -> _Usual | None:
    """The commonest formats, as Python spells them."""
    if not (match := re.fullmatch(r"(#,##0|0+)(?:\.(0{1,4}))?", code)):
        return None
    places = len(match[2] or "")
    return _Usual(places, f"{',' if ',' in code else f'0{len(code)}'}.{places}f")


def format_text(text: str, code: str) -> str:
    sections = _sections(code)
    tokens = sections[-1].tokens
    if not text or (len(sections) < 4 and "@" not in tokens):
        return text
    return "".join(text if token == "@" else _literal(token) for token in tokens)


def general(value: float) -> str:
    """Every digit that a spreadsheet keeps, whatever the column's width, and never an exponent."""
    text = f"{value + 0.0:.15g}"
    return f"{Decimal(text):f}" if "e" in text else text


def format_number(value: float, code: str) -> str:
    """Raises UnknownFormat."""
    if (usual := _usual(code)) and 0 <= value < 1e11 and round(value, usual.places) == value:  # nothing to round
        return format(value + 0.0, usual.spec)
    tokens, signed = _choose(value, _sections(code))
    if any(token.lower() in ("general", "@") for token in tokens):
        shown = "".join(general(abs(value)) if one.lower() in ("general", "@") else _literal(one) for one in tokens)
    else:
        shown = _digits(Decimal(f"{abs(value):.15g}"), tokens)
    return ("-" if value < 0 and signed and re.search("[1-9]", shown) else "") + shown.strip()


def _choose(value: float, sections: list[_Section]) -> tuple[list[str], bool]:
    """The section for this value, and whether a minus sign must be added to it."""
    numeric = [section for section in sections[:3] if "@" not in section.tokens] or [_Section(["General"])]
    implied = [(">" if len(numeric) == 3 else ">=", 0.0), ("<", 0.0)]
    for index, section in enumerate(numeric):
        is_last = index == len(numeric) - 1
        if is_last and not section.condition:
            return section.tokens, index == 0 or any(one.condition for one in numeric)
        sign, bound = section.condition or implied[index]
        if _COMPARE.get(sign, operator.ne)(value, bound):
            return section.tokens, not (sign.startswith("<") and bound <= 0)
    raise UnknownFormat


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
        return "".join(map(_literal, section))
    tokens, scale, grouped = _shape(tuple(section))
    number = number.scaleb(scale)
    if not (markers := _EXPONENTS.intersection(tokens)):
        return _fixed(number, tokens, grouped=grouped)
    at = min(map(tokens.index, markers))
    mantissa, marker, rest = tokens[:at], tokens[at], tokens[at + 1 :]
    digits = [token for token in mantissa if token in (*_PADDING, ".")]
    if digits[1:2] not in ([], ["."]) or digits[:1] in ([], ["."]):  # engineering notation
        raise UnknownFormat
    number = Context(prec=len(digits) - digits.count("."), rounding=ROUND_HALF_UP).plus(number)
    power = number.adjusted() if number else 0
    sign = "-" if power < 0 else marker[1].strip("-")
    return _fixed(number.scaleb(-power), mantissa) + marker[0] + sign + _fixed(Decimal(abs(power)), rest)


def _fixed(number: Decimal, tokens: Sequence[str], *, grouped: bool = False) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point:]
    places = sum(token in _PADDING for token in after)
    whole, _, fraction = f"{_ROUNDING.quantize(number, Decimal(1).scaleb(-places)):f}".partition(".")
    decimals = iter(fraction.rstrip("0"))
    tail = "".join(next(decimals, _PADDING[token]) if token in _PADDING else _literal(token) for token in after)

    if not (slots := [at for at, token in enumerate(before) if token in _PADDING]):
        before, slots = [*before, "#"], [len(before)]
    digits = list(whole.lstrip("0"))
    # Too many digits all go in the first placeholder.
    filled = {at: digits.pop() if digits else _PADDING[before[at]] for at in reversed(slots)}
    filled[slots[0]] = "".join(digits) + filled[slots[0]]
    if grouped:
        joined = "".join(filled[at] for at in slots)
        filled = dict.fromkeys(slots, "") | {slots[0]: re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", joined)}
    return "".join(filled[at] if at in filled else _literal(token) for at, token in enumerate(before)) + tail


def _literal(token: str) -> str:
    if len(token) == 1:
        return token
    if token[0] in '"\\':
        return token[1:-1] if token[0] == '"' else token[1]
    if token.startswith("[$"):  # a currency and its locale
        return token[2:-1].partition("-")[0]
    if re.match(r"\[(DBNum|NatNum)", token, re.IGNORECASE):  # the numerals of another script
        raise UnknownFormat
    return ""  # a colour, or space that only aligns
