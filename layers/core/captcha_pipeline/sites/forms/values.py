"""What a browser makes of an input's value attribute: the standard's value sanitization."""

import re
from collections.abc import Mapping
from datetime import date
from decimal import ROUND_FLOOR, Decimal
from math import isfinite

_SPACE = " \t\n\f\r"
TEXT_KINDS = ("text", "search", "tel", "url", "email", "password")
_DAY = r"(?P<year>[0-9]{4})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})"
_TIME = r"(?P<minute>(?:[01][0-9]|2[0-3]):[0-5][0-9])(?P<second>:[0-5][0-9](?:\.[0-9]{1,3})?)?"
_MOMENTS = {
    "date": re.compile(_DAY),
    "month": re.compile(r"(?P<year>[0-9]{4})-(?P<month>[0-9]{2})"),
    "week": re.compile(r"(?P<year>[0-9]{4})-W(?P<week>[0-9]{2})"),
    "time": re.compile(_TIME),
    "datetime-local": re.compile(f"{_DAY}[T ]{_TIME}"),
}
_NUMBER = re.compile(r"-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
CLEANED_KINDS = (*TEXT_KINDS, *_MOMENTS, "number", "range", "color")


def clean_value(kind: str, value: str, attributes: Mapping[str, str]) -> str:
    if kind in TEXT_KINDS:
        value = value.replace("\n", "").replace("\r", "")
        if kind == "email" and "multiple" in attributes:
            return ",".join(address.strip(_SPACE) for address in value.split(","))
        return value.strip(_SPACE) if kind in ("url", "email") else value
    if kind in _MOMENTS:
        return _moment(kind, value)
    if kind == "number":
        return "" if number_in(value) is None else value
    if kind == "range":
        return _slider(attributes)
    if kind == "color":
        if re.fullmatch(r"#[0-9a-fA-F]{3}", value):
            value = "#" + "".join(digit * 2 for digit in value[1:])
        return value.lower() if re.fullmatch(r"#[0-9a-fA-F]{6}", value) else "#000000"
    return "" if kind == "file" else value


def size_of(attributes: Mapping[str, str]) -> int:
    digits = re.match(r"\s*\+?0*([0-9]{1,9})", attributes.get("size", ""))
    return int(digits[1]) if digits else 1


def number_in(text: str) -> Decimal | None:
    return Decimal(repr(float(text))) if _NUMBER.fullmatch(text) and isfinite(float(text)) else None


def _moment(kind: str, value: str) -> str:
    match = _MOMENTS[kind].fullmatch(value)
    if not match:
        return ""
    parts = match.groupdict()
    try:
        if kind == "week":
            date.fromisocalendar(int(parts["year"]), int(parts["week"]), 1)
        elif kind != "time":
            date(int(parts["year"]), int(parts["month"]), int(parts.get("day", 1)))
    except ValueError:
        return ""
    if kind != "datetime-local":
        return value
    second = parts["second"] or ""
    if "." in second:
        second = second.rstrip("0").rstrip(".")
    return f"{value[:10]}T{parts['minute']}{'' if second == ':00' else second}"


def _slider(attributes: Mapping[str, str]) -> str:
    """The value, or else the middle, moved inside the bounds and onto the nearest step."""
    given = {
        key: number
        for key in ("min", "max", "step", "value")
        if (number := number_in(attributes.get(key, ""))) is not None
    }
    low = given.get("min", Decimal(0))
    high = max(low, given.get("max", Decimal(100)))
    value = min(max(given.get("value", (low + high) / 2), low), high)
    if attributes.get("step", "").lower() != "any":
        step = given["step"] if given.get("step", 0) > 0 else Decimal(1)
        base = given.get("min", given.get("value", low))
        nearest = base + ((value - base) / step + Decimal("0.5")).to_integral_value(ROUND_FLOOR) * step
        value = next((near for near in (nearest, nearest - step, nearest + step) if low <= near <= high), value)
    return f"{value.normalize():f}"
