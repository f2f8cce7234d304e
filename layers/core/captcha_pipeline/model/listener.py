"""What the pipeline tells its host: log lines, and a hook for metrics and progress."""

import logging
import traceback
from dataclasses import dataclass

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason, State

log = logging.getLogger("captcha_pipeline")


@dataclass(frozen=True)
class Change:
    job_id: str
    state: State
    reason: Reason
    detail: str
    attempts: int
    type: CaptchaType
    target: str


@dataclass(frozen=True)
class AttemptReport:
    type: CaptchaType
    outcome: str  # succeeded, failed, unknown, retry or parked
    transient: bool
    seconds: float
    solve_seconds: float | None


class Listener:
    """Override what you need. Calls come from the workers' threads, after the commit."""

    def job_changed(self, change: Change) -> None:
        pass

    def slot_freed(self) -> None:
        """The calling thread has its token, and goes on to the post."""

    def work_available(self) -> None:
        """For a pipeline that pulls: a waiting job may be able to start, so `run_next` is worth calling."""

    def attempt_ended(self, report: AttemptReport) -> None:
        pass

    def database_unreachable(self) -> None:
        pass

    def schema_is_newer(self, error: Exception) -> None:
        """A later release has upgraded the database. Jobs under way finish, and no others start, so stop the host."""


def log_unexpected(message: str, error: BaseException) -> None:
    """Logs the kind and the place, but not the text: that of an unforeseen error could quote a key or a value."""
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    log.error(message, extra={"error": type(error).__name__, "frames": frames})
