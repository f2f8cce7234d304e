"""A moment by which work must end."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Deadline:
    at: float  # on the monotonic clock, which also runs while a process is frozen

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    def within(self, seconds: float) -> "Deadline":
        """This deadline, or `seconds` from now if that is sooner."""
        return Deadline(min(self.at, time.monotonic() + seconds))

    def less(self, seconds: float) -> "Deadline":
        return Deadline(self.at - seconds)
