"""Flags that take a length of time, or a moment."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta


def duration(text: str) -> timedelta:
    from captcha_pipeline.base.durations import parse_duration  # late, so that --help stays quick

    return parse_duration(text)


def moment(text: str) -> datetime:
    """A length of time ago, a date, or a date and time. Without a zone it is UTC, as every time that is printed."""
    with suppress(ValueError):
        return datetime.now(UTC) - duration(text)
    try:
        given = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise ValueError("should be a time ago such as 7d, or a date such as 2027-01-08 or 2027-01-08T12:00") from None
    return given if given.tzinfo else given.replace(tzinfo=UTC)
