"""`doctor`: whether the database, the key, the plan and the targets are fit to run jobs. It buys nothing."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pydantic import StrictBool

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.secret import Secret
from captcha_pipeline.config import Settings, Target
from captcha_pipeline.config.reply_rules import alternatives
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.check_findings import check_findings, heartbeat_finding, notify_finding
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.finding import Finding
from captcha_pipeline.operations.operation import Answer, Operation
from captcha_pipeline.operations.shut_gates import describe
from captcha_pipeline.operations.sign_in_check import check_sign_in
from captcha_pipeline.provider.client import Kind, Provider, ThreadsInfo
from captcha_pipeline.provider.key import read_key
from captcha_pipeline.store import DatabaseUnavailable, gates

NOTICE_DAYS = 30


class Diagnosis(Answer):
    findings: list[Finding]


class Doctor(Operation[Diagnosis]):
    action = "doctor"
    notify: StrictBool = False  # whether to send a test notice

    def perform(self, pipeline: Context, deadline: Deadline) -> Diagnosis:
        findings = list(diagnose(pipeline, deadline))
        if self.notify or pipeline.settings.notify_url:
            findings.append(notify_finding(pipeline.settings, pipeline.secret_urls, send=self.notify))
        if pipeline.settings.heartbeat_url:
            findings.append(heartbeat_finding(pipeline))
        return Diagnosis(findings=findings)


def diagnose(pipeline: Context, deadline: Deadline) -> Iterator[Finding]:
    settings = pipeline.settings
    in_time = Deadline.after(settings.attempt_time)  # on a stack, the function ends soon after
    if settings.targets:
        yield Finding("settings", "ok", "valid")
    else:
        yield Finding("settings", "problem", "no target is declared, so every job would fail. Add one under [targets].")
    yield from _database(pipeline, deadline)
    yield from _account(settings, pipeline.key)
    for name, target in settings.targets.items():
        yield _authorization(name, target)
        yield from _bare_statuses(name, target)
        if target.sign_in:
            yield _sign_in(pipeline, name, in_time)
    yield from check_findings(pipeline, in_time)


def _database(pipeline: Context, deadline: Deadline) -> Iterator[Finding]:
    try:
        shut = pipeline.store.run(deadline, gates.shut_now)
    except DatabaseUnavailable as error:
        yield Finding("database", "problem", f"not reachable: {error}")
        return
    yield Finding("database", "ok", "reachable")
    for stop in (describe(key, gate) for key, gate in shut.items()):
        if stop.until is None or stop.reason is Reason.PAUSED:
            kind = "hold" if stop.reason is Reason.TARGET_HELD else "pause"
            yield Finding(
                f"{kind} {stop.target or ''}".strip(), "warning", f"{stop.summary.rstrip('.')}. {stop.remedy}"
            )


def _account(settings: Settings, secret: Secret) -> Iterator[Finding]:
    try:
        key = read_key(secret, anew=True)
    except Wait as trouble:
        if trouble.reason is not Reason.NO_KEY:
            yield Finding("key", "problem", trouble.detail)
        elif settings.targets and all(target.type is CaptchaType.NONE for target in settings.targets.values()):
            yield Finding("key", "ok", "not set, and not needed while every job has type none")
        else:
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


def _bare_statuses(name: str, target: Target) -> Iterator[Finding]:
    """A 4xx says by itself that the post was refused. Sites give lower statuses whatever became of it."""
    risks = {
        "success": "a refused post may count as filed",
        "next_step": "a filed post may count as a step, and be made again",
        "failure": "a filed post may count as refused, and be made again",
        "invalid": "a filed post may count as refused",
    }
    for key, risk in risks.items():
        bare = [rule for rule in alternatives(getattr(target, key)) if rule.is_bare_status]
        if any(status < 400 for rule in bare for status in rule.status):
            fix = "Add text, selector or redirect to it."
            yield Finding(f"rules {name}", "warning", f"{key} goes by status alone, so {risk}. {fix}")


def _sign_in(pipeline: Context, name: str, in_time: Deadline) -> Finding:
    needed = 4 * pipeline.settings.timing.http_timeout  # a turn, the page, the post and its reply
    if in_time.left < min(needed, pipeline.settings.attempt_time / 2):
        return Finding(f"sign-in {name}", "warning", "not tried, since the others took the time. Try `check URL`.")
    return Finding(f"sign-in {name}", *check_sign_in(pipeline, name, in_time.within(needed)))
