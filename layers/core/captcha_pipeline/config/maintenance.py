"""[maintenance.NAME]: a window that recurs, during which some targets are paused."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from difflib import get_close_matches

from pydantic import field_validator

from captcha_pipeline.base.durations import parse_duration
from captcha_pipeline.base.validation import Model, printable
from captcha_pipeline.config.schedules import Cron, Duration, TimeZone, cron_times


class Maintenance(Model):
    cron: Cron
    timezone: TimeZone | None = None
    duration: Duration
    targets: tuple[str, ...] | None = None  # None stands for all

    @field_validator("targets")
    @classmethod
    def _refuse_an_empty_list(cls, targets: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if targets == ():
            raise ValueError("is empty. Name the targets, or remove the key to pause them all.")
        return targets

    def open_until(self, now: datetime, lead: timedelta) -> datetime | None:
        """The end of the window that is open now, or that opens within `lead`."""
        duration = parse_duration(self.duration)
        # The second finds a window that begins as the first ends, so that no gap opens between the two.
        starts = (next(cron_times(self.cron, self.timezone, at - duration)) for at in (now, now + lead))
        return max((start + duration for start in starts if start <= now + lead), default=None)


def require_known_targets(windows: Mapping[str, Maintenance], targets: Collection[str]) -> None:
    """Raises ValueError. A misspelt name would leave the real target running through its maintenance."""
    for name, window in windows.items():
        for target in window.targets or ():
            if target not in targets:
                nearest = get_close_matches(target, targets, n=1)
                fix = f"Did you mean {nearest[0]}?" if nearest else "Declare it under [targets]."
                raise ValueError(f"maintenance.{name}.targets: no target is named {printable(target)}. {fix}")
