"""The keys that say when something happens: a duration, a cron line and its time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice, pairwise
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator

from captcha_pipeline.base.durations import parse_duration

SOME_MOMENT = datetime(2000, 1, 3, tzinfo=UTC)  # fixed, so that valid settings stay valid


def cron_times(cron: str, timezone: str | None, after: datetime) -> Iterator[datetime]:
    from cronsim import CronSim  # late: few settings have a cron

    times = (moment.astimezone(UTC) for moment in CronSim(cron, after.astimezone(ZoneInfo(timezone or "UTC"))))
    # In the hour that a change of the clocks repeats, cronsim can name a time from the first time round.
    return (moment for moment in times if moment > after.astimezone(UTC))


@lru_cache(maxsize=1024)
def shortest_gap(cron: str) -> timedelta:
    """Among enough runs to cover every minute of an hour, and every hour of a day."""
    times = islice(cron_times(cron, None, SOME_MOMENT), 62)
    if gaps := [later - earlier for earlier, later in pairwise(times)]:
        return min(gaps)
    raise ValueError("names a day that never comes. Fix its day, month or weekday.")


def _require_a_duration(text: Any) -> Any:
    parse_duration(text)
    return text


def _require_five_fields(cron: str) -> str:
    from cronsim import CronSimError

    example = 'minute, hour, day, month and weekday, as in "0 6 * * *"'
    if len(cron.split()) != 5:  # six would be read as starting with seconds, where AWS's end with a year
        raise ValueError(f"should have five fields: {example}")
    try:
        shortest_gap(cron)
    except CronSimError as error:
        raise ValueError(f"has a {str(error).lower()}. Give {example}.") from None
    return cron


def _require_a_known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("should be a time zone's IANA name, such as Europe/Berlin") from None
    return name


Duration = Annotated[str, BeforeValidator(_require_a_duration)]
Cron = Annotated[str, AfterValidator(_require_five_fields)]
TimeZone = Annotated[str, AfterValidator(_require_a_known_zone)]
