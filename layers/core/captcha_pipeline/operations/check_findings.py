"""What `doctor` says of the scheduled checks, and of the address that hears of them."""

from collections.abc import Iterator
from datetime import UTC, datetime

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.base.urls import Url
from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.check_probe import require_consent
from captcha_pipeline.operations.context import Context, ReadSecretUrl
from captcha_pipeline.operations.finding import Finding
from captcha_pipeline.operations.notice_delivery import TEST_NOTICE, deliver
from captcha_pipeline.operations.notice_urls import NoUrl, url_of
from captcha_pipeline.rules.record_lookup import why_unprovable

_ASSUMED_SOLVE_SECONDS = {CaptchaType.IMAGE: 5}
_ASSUMED_TOKEN_SECONDS = 30
_CROWDED = 0.5


def check_findings(pipeline: Context, in_time: Deadline) -> Iterator[Finding]:
    settings = pipeline.settings
    if settings.checks:
        yield share_of_the_plan(settings)
    for name, check in settings.checks.items():
        if why := why_unprovable(settings, name):
            yield Finding(f"check {name}", "problem", why)
        if check.bad_token:
            yield _consent(pipeline, name, in_time)


def notify_finding(settings: Settings, read_secret: ReadSecretUrl | None = None, *, send: bool) -> Finding:
    if not settings.notify_url:
        fix = "Export CAPTCHA_PIPELINE_NOTIFY_URL, or add notify_url to the settings."
        return Finding("notify_url", "problem", f"No notify_url is set. {fix}")
    try:
        url = url_of(settings, "notify_url", read_secret)
    except NoUrl as why:
        return Finding("notify_url", "problem", f"notify_url {why}.")
    if not send:
        return Finding("notify_url", "ok", "set. `doctor --notify` sends a test notice")
    if refusal := deliver(url, TEST_NOTICE, Deadline.after(settings.timing.http_timeout)):
        return Finding("notify_url", "problem", f"notify_url {refusal.error}. Check the address.")
    return Finding("notify_url", "ok", "it accepted a test notice. Look that it has arrived")


def heartbeat_finding(pipeline: Context) -> Finding:
    try:
        url_of(pipeline.settings, "heartbeat_url", pipeline.secret_urls)
    except NoUrl as why:
        return Finding("heartbeat_url", "problem", f"heartbeat_url {why}.")
    return Finding("heartbeat_url", "ok", "set")


def share_of_the_plan(settings: Settings) -> Finding:
    threads = sum(_threads_taken(settings, name) for name in settings.checks)
    share = threads / settings.provider.threads
    runs = sum(86_400 / check.interval.total_seconds() for check in settings.checks.values())
    taken = (
        f"{len(settings.checks)} declared, with up to {runs:,.0f} runs per day. They take about {share:.1%} of the "
        f"plan ({threads:.2f} of {settings.provider.threads} threads), if a token takes {_ASSUMED_TOKEN_SECONDS} s"
    )
    if share > 1:
        fix = "Runs will be missed, and no other job will start. Run them less often."
        return Finding("checks", "problem", f"{taken}. {fix}")
    if share > _CROWDED:
        return Finding("checks", "warning", f"{taken}. They go ahead of other jobs, which get what is left.")
    return Finding("checks", "ok", taken)


def _threads_taken(settings: Settings, name: str) -> float:
    """On average. A check has one run at a time, however short its interval."""
    check = settings.checks[name]
    captcha_type = settings.lane_type(settings.with_defaults(check), name)
    seconds = _ASSUMED_SOLVE_SECONDS.get(captcha_type, _ASSUMED_TOKEN_SECONDS)
    return settings.weight(captcha_type) * min(seconds / check.interval.total_seconds(), 1)


def _consent(pipeline: Context, name: str, in_time: Deadline) -> Finding:
    subject, page = f"check {name}", Url.parse(pipeline.settings.checks[name].pageurl)
    try:
        pipeline.settings.require_authorized(page, datetime.now(UTC))
        require_consent(pipeline, pipeline.settings.target_name(page) or "", page, in_time)
    except Failure as failure:
        return Finding(subject, "problem" if failure.reason is Reason.NO_CONSENT else "warning", failure.detail)
    return Finding(subject, "ok", "the site's robots.txt allows a bad token")
