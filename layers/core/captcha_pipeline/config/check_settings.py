"""[checks.NAME]: a job that is sent on a schedule, to see that a form still works."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import count, islice, pairwise
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, field_validator, model_validator

from captcha_pipeline.base.urls import Url
from captcha_pipeline.config.targets import Target
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import InvalidJob, Job, parse_job

LONGEST_INTERVAL = timedelta(days=366)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_SOME_MOMENT = datetime(2000, 1, 3, tzinfo=UTC)  # fixed, so that valid settings stay valid


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):  # it names an alarm and a metric
        raise ValueError("should be 1 to 100 ASCII letters, digits, _, . or -, and start with a letter or digit")
    return name


def parse_notify_url(text: str) -> str:
    url = Url.parse(text.strip())
    if not url.is_secure_or_local:
        raise ValueError("should use https; http is allowed only for loopback")
    return str(url)


CheckName = Annotated[str, AfterValidator(_check_name)]
NotifyUrl = Annotated[str, AfterValidator(parse_notify_url)]


class Check(Job):
    """A job's keys, less its id, and a schedule."""

    job_id: str = Field(default="check", exclude=True)
    every: str | None = None
    cron: str | None = None
    timezone: str | None = None
    failures_before_alarm: int = Field(default=2, ge=1, le=1000, strict=True)

    @field_validator("job_id", mode="before")
    @classmethod
    def _refuse_an_id(cls, _: Any) -> str:
        raise ValueError("is not for a check, whose runs each get their own. Remove it.")

    @field_validator("every", mode="before")
    @classmethod
    def _require_a_duration(cls, text: Any) -> Any:
        if not (isinstance(text, str) and timedelta(0) < _duration(text) <= LONGEST_INTERVAL):
            raise ValueError('should be a whole number and s, m, h or d, such as "15m", from 1s to 366d')
        return text

    @field_validator("cron")
    @classmethod
    def _require_five_fields(cls, cron: str) -> str:
        from cronsim import CronSimError  # late: few settings have a cron

        example = 'minute, hour, day, month and weekday, as in "0 6 * * *"'
        if len(cron.split()) != 5:  # six would be read as starting with seconds, where AWS's end with a year
            raise ValueError(f"should have five fields: {example}")
        try:
            _shortest_gap(cron)
        except CronSimError as error:
            raise ValueError(f"has a {str(error).lower()}. Give {example}.") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _require_a_known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("should be a time zone's IANA name, such as Europe/Berlin") from None
        return name

    @model_validator(mode="after")
    def _require_one_schedule(self) -> Self:
        if (self.every is None) == (self.cron is None):
            raise ValueError('needs either every or cron, such as every = "15m"')
        if self.timezone and not self.cron:
            raise ValueError("timezone is only for cron. Remove it.")
        return self

    @property
    def interval(self) -> timedelta:
        """For a cron whose runs are unevenly spaced, the shortest."""
        return _shortest_gap(self.cron) if self.cron else _duration(self.every or "")

    @property
    def schedule(self) -> str:
        return f"cron {self.cron} {self.timezone or 'UTC'}" if self.cron else f"every {self.every}"

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """The scheduled times that follow. For `every`, they count from `moment`."""
        if self.cron:
            return _cron_times(self.cron, moment.astimezone(ZoneInfo(self.timezone or "UTC")))
        return (moment + number * self.interval for number in count(1))

    def job(self, run_id: str, now: datetime, not_after: datetime) -> Job:
        """One run's job. Raises InvalidJob."""
        time = f"{now.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"

        def fill(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(fill, value))
            return value.replace("{time}", time).replace("{run_id}", run_id) if isinstance(value, str) else value

        given = {key: getattr(self, key) for key in self.model_fields_set if key in Job.model_fields}
        fields = {name: fill(value) for name, value in self.fields.items()}
        not_after = min(not_after, self.not_after or not_after)
        return parse_job(given | {"job_id": run_id, "fields": fields, "not_after": not_after})


def new_run_id(name: str, now: datetime) -> str:
    """Milliseconds tell a check's runs apart, since it has one at a time."""
    return f"check-{name}-{now.astimezone(UTC):%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z"


def require_runnable(
    checks: Mapping[str, Check], targets: Mapping[str, Target], authorize: Callable[[Job, datetime], str]
) -> None:
    """Raises ValueError unless every check may run, and each target's rate has room for all of its checks.

    `authorize` names a job's target, or raises Permanent.
    """
    per_minute = dict.fromkeys(targets, 0.0)
    for name, check in checks.items():
        try:
            # At a time long past: an authorization that ends must stop its own checks, and not the whole pipeline.
            target = authorize(check.job(new_run_id(name, _SOME_MOMENT), _SOME_MOMENT, _SOME_MOMENT), _SOME_MOMENT)
        except Permanent as refusal:
            raise ValueError(f"checks.{name}: {refusal.detail}") from None
        except InvalidJob as error:
            raise ValueError(f"checks.{name}: {error.problems[0]}") from None
        per_minute[target] += timedelta(minutes=1) / check.interval
        if round(per_minute[target], 9) > targets[target].max_per_minute:
            raise ValueError(
                f"checks.{name}: takes the checks of this target to {per_minute[target]:.3g} runs per minute, above "
                f"targets.{target}.max_per_minute ({targets[target].max_per_minute:g}). Run it less often."
            )


def _duration(text: str) -> timedelta:
    """Zero for text that is no duration."""
    found = re.fullmatch(r"([0-9]{1,8}) ?([smhd])", text)
    return timedelta(**{_UNITS[found[2]]: int(found[1])}) if found else timedelta(0)


def _cron_times(cron: str, after: datetime) -> Iterator[datetime]:
    from cronsim import CronSim

    # In the hour that a change of the clocks repeats, cronsim can name a time from the first time round.
    return (utc for moment in CronSim(cron, after) if (utc := moment.astimezone(UTC)) > after.astimezone(UTC))


@lru_cache(maxsize=1024)
def _shortest_gap(cron: str) -> timedelta:
    """Among enough runs to cover every minute of an hour, and every hour of a day."""
    times = islice(_cron_times(cron, _SOME_MOMENT), 62)
    if gaps := [later - earlier for earlier, later in pairwise(times)]:
        return min(gaps)
    raise ValueError("names a day that never comes. Fix its day, month or weekday.")
