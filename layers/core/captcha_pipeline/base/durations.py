"""Lengths of time, as people write and read them."""

import re
from datetime import timedelta

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
LONGEST = timedelta(days=366)


def parse_duration(text: object) -> timedelta:
    """Reads "30m" and its like. Raises ValueError."""
    found = re.fullmatch(r"([0-9]{1,8}) ?([smhd])", text) if isinstance(text, str) else None
    if found and timedelta(0) < (duration := timedelta(**{_UNITS[found[2]]: int(found[1])})) <= LONGEST:
        return duration
    raise ValueError('should be a whole number and s, m, h or d, such as "15m", from 1s to 366d')


def duration_text(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours >= 24:
        return f"{hours // 24:,} d {hours % 24} h".removesuffix(" 0 h")
    if hours:
        return f"{hours} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes} min" if minutes > 1 else f"{seconds:.0f} s"
