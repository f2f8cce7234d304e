"""[checks.NAME]: a job that is sent on a schedule, to see that a form still works."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StrictBool, field_validator, model_validator

from captcha_pipeline.base.durations import parse_duration
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config.schedules import SOME_MOMENT, Cron, Duration, TimeZone, cron_times, shortest_gap
from captcha_pipeline.config.targets import Target
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import InvalidJob, Job, parse_job


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):  # it names an alarm and a metric
        raise ValueError("should be 1 to 100 ASCII letters, digits, _, . or -, and start with a letter or digit")
    return name


CheckName = Annotated[str, AfterValidator(_check_name)]


class Check(Job):
    """A job's keys, less its id, and a schedule."""

    job_id: str = Field(default="check", exclude=True)
    every: Duration | None = None
    cron: Cron | None = None
    timezone: TimeZone | None = None
    failures_before_alarm: int = Field(default=2, ge=1, le=1000, strict=True)
    max_seconds: float | None = Field(default=None, gt=0, strict=True)
    bad_token: StrictBool = False
    lookup: StrictBool = True  # false for an application that discards the runs

    @field_validator("job_id", mode="before")
    @classmethod
    def _refuse_an_id(cls, _: Any) -> str:
        raise ValueError("is not for a check, whose runs each get their own. Remove it.")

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
        return shortest_gap(self.cron) if self.cron else parse_duration(self.every)

    @property
    def schedule(self) -> str:
        return f"cron {self.cron} {self.timezone or 'UTC'}" if self.cron else f"every {self.every}"

    @property
    def site(self) -> str:
        return Url.parse(self.pageurl).origin

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """The scheduled times that follow. For `every`, they count from `moment`."""
        if self.cron:
            return cron_times(self.cron, self.timezone, moment)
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
            target = authorize(check.job(new_run_id(name, SOME_MOMENT), SOME_MOMENT, SOME_MOMENT), SOME_MOMENT)
        except Permanent as refusal:
            raise ValueError(f"checks.{name}: {refusal.detail}") from None
        except InvalidJob as error:
            raise ValueError(f"checks.{name}: {error.problems[0]}") from None
        run_type = check.type if "type" in check.model_fields_set else targets[target].type
        if check.bad_token and run_type is CaptchaType.NONE:
            raise ValueError(f"checks.{name}: bad_token needs a CAPTCHA, and the type is none. Remove one of the two.")
        per_minute[target] += timedelta(minutes=1) / check.interval
        if round(per_minute[target], 9) > targets[target].max_per_minute:
            raise ValueError(
                f"checks.{name}: takes the checks of this target to {per_minute[target]:.3g} runs per minute, above "
                f"targets.{target}.max_per_minute ({targets[target].max_per_minute:g}). Run it less often."
            )
