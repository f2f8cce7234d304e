"""The values that a job's id, fields and metadata may have. Each reader raises ValueError, without the value."""

import json
import math
from typing import Any, cast

MAX_METADATA_BYTES = 4096  # as compact JSON


class Fraction(str):
    """A JSON number with a point or an exponent, as written: 1.10 must not be posted as 1.1."""


def read_job_id(value: Any) -> str:
    text = str(value) if type(value) is int else value
    if type(text) is not str or not 1 <= len(text) <= 200 or not text.isprintable() or text.isspace():
        raise ValueError("should be text of 1 to 200 printable characters, or a whole number")
    return text


def read_field_value(value: Any) -> str | bool | tuple[str, ...] | None:
    if value is None or type(value) in (str, bool):
        return cast(str | bool | None, value)
    return tuple(map(_field_text, value)) if isinstance(value, list | tuple) else _field_text(value)


def _field_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("should be text, a number, true, false, null, or a list of texts and numbers")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("is not a finite number. Give a number, or null to leave the field out.")
    return str(value)


def read_metadata(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError('should be an object, such as {"order": 7}')
    try:
        data: dict[str, Any] = _plain_json(value)
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise ValueError("should hold plain JSON, nested 20 deep at most, with no NUL character") from None
    if len(text.encode()) > MAX_METADATA_BYTES:
        raise ValueError("is larger than the limit of 4 kB. Keep a reference to the rest.")
    return data


def _plain_json(value: Any, depth: int = 0) -> Any:
    """Numbers as numbers. Postgres's JSON, in which the metadata comes back, cannot hold a NUL."""
    if depth > 20 or (isinstance(value, str) and "\0" in value):
        raise ValueError
    if isinstance(value, dict):
        return {_plain_json(str(key)): _plain_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_json(item, depth + 1) for item in value]
    return float(value) if isinstance(value, Fraction) else value


def holds_a_huge_integer(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(holds_a_huge_integer, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and not -(2**63) <= value < 2**63
