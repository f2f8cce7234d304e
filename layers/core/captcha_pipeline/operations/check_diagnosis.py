"""What `doctor` says of the scheduled checks."""

from collections.abc import Iterator
from typing import Literal

from captcha_pipeline.config import Settings
from captcha_pipeline.config.check_settings import Check
from captcha_pipeline.model.captcha_types import CaptchaType

_ASSUMED_SOLVE_SECONDS = {CaptchaType.IMAGE: 5}
_ASSUMED_TOKEN_SECONDS = 30
_CROWDED = 0.5


def check_findings(settings: Settings) -> Iterator[tuple[str, Literal["ok", "warning", "problem"], str]]:
    """The arguments of each Finding."""
    if not settings.checks:
        return
    threads = sum(_threads_taken(settings, check) for check in settings.checks.values())
    share = threads / settings.provider.threads
    runs = sum(86_400 / check.interval.total_seconds() for check in settings.checks.values())
    taken = (
        f"{len(settings.checks)} declared, with up to {runs:,.0f} runs per day. They take about {share:.1%} of the "
        f"plan ({threads:.2f} of {settings.provider.threads} threads), if a token takes {_ASSUMED_TOKEN_SECONDS} s"
    )
    if share > 1:
        yield "checks", "problem", f"{taken}. Runs will be missed, and no other job will start. Run them less often."
    elif share > _CROWDED:
        yield "checks", "warning", f"{taken}. They go ahead of other jobs, which get what is left."
    else:
        yield "checks", "ok", taken


def _threads_taken(settings: Settings, check: Check) -> float:
    """On average. A check has one run at a time, however short its interval."""
    captcha_type = settings.with_defaults(check).type
    seconds = _ASSUMED_SOLVE_SECONDS.get(captcha_type, _ASSUMED_TOKEN_SECONDS)
    return settings.weight(captcha_type) * min(seconds / check.interval.total_seconds(), 1)
