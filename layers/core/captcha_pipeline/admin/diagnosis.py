"""`doctor`: whether the database, the key, the plan and the authorizations are fit to run jobs. It buys nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from captcha_pipeline.admin.context import Context
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings, Target
from captcha_pipeline.provider.client import Kind, Provider, ThreadsInfo
from captcha_pipeline.rules.admission import ACCOUNT_GATE, PAUSE_GATE
from captcha_pipeline.store import DatabaseUnavailable, gates

NOTICE_DAYS = 30


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "warning", "problem"]
    detail: str


def diagnose(pipeline: Context, deadline: Deadline) -> Iterator[Finding]:
    settings = pipeline.settings
    if settings.targets:
        yield Finding("settings", "ok", "valid")
    else:
        yield Finding("settings", "problem", "no target is declared, so every job would fail. Add one under [targets].")
    yield from _database(pipeline, deadline)
    yield from _account(settings, pipeline.key.refresh())
    for name, target in settings.targets.items():
        yield _authorization(name, target)


def _database(pipeline: Context, deadline: Deadline) -> Iterator[Finding]:
    try:
        shut = pipeline.store.run(deadline, gates.shut_now)
    except DatabaseUnavailable as error:
        yield Finding("database", "problem", f"not reachable: {error}")
        return
    yield Finding("database", "ok", "reachable")
    for key in (PAUSE_GATE, ACCOUNT_GATE):
        if key in shut:
            yield Finding("pause", "warning", f"no job starts until `resume`: {shut[key].detail}")


def _account(settings: Settings, key: str) -> Iterator[Finding]:
    if not key:
        yield Finding("key", "problem", "not set. Export CAPTCHAAI_API_KEY, or on a stack use `set-key`.")
        return
    info = Provider(settings.provider.base_url, key, settings.timing.http_timeout).threads_info()
    if isinstance(info, ThreadsInfo):
        yield Finding("key", "ok", "accepted by the provider")
        yield _threads(settings.provider.threads, info)
    elif info.kind is Kind.ACCOUNT:
        yield Finding("key", "problem", f"the provider answered {info.code}. Check the key and its allowed addresses.")
    elif info.kind is Kind.NOT_SENT:
        yield Finding("provider", "problem", f"no connection to {settings.provider.base_url}: {info.code}")
    else:
        yield Finding("key", "warning", f"not confirmed: the provider answered {info.code}. Try `check URL --solve`.")


def _threads(allowed: int, plan: ThreadsInfo) -> Finding:
    both = f"the plan has {plan.threads} ({plan.working} in use), and provider.threads is {allowed}"
    if plan.threads == 0:
        return Finding("threads", "problem", "the key has no plan. Buy or renew one.")
    if allowed > plan.threads:
        return Finding("threads", "problem", f"{both}. Lower it to {plan.threads}.")
    if allowed < plan.threads:
        return Finding("threads", "warning", f"{both}. Raise it, unless something else uses the rest.")
    return Finding("threads", "ok", both)


def _authorization(name: str, target: Target) -> Finding:
    subject, now = f"target {name}", datetime.now(UTC)
    fix = f"Renew it, then update targets.{name}.expires."
    if target.expires is None:
        return Finding(subject, "ok", "its authorization has no end date")
    if target.has_expired(now):
        return Finding(subject, "problem", f"its authorization ended on {target.expires}. {fix}")
    if (target.expires - now.date()).days <= NOTICE_DAYS:
        return Finding(subject, "warning", f"its authorization ends on {target.expires}. {fix}")
    return Finding(subject, "ok", f"its authorization runs until {target.expires}")
