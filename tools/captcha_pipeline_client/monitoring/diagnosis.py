"""`doctor`. A stack looks from where it runs, and the client adds what it can see of the AWS account."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config import Settings
from captcha_pipeline.operations.check_findings import notify_finding
from captcha_pipeline.operations.diagnosis import Doctor
from captcha_pipeline.operations.finding import Finding
from captcha_pipeline_client.backends.place import Place

if TYPE_CHECKING:
    from captcha_pipeline_client.backends.stack import Stack

_OTHER_FUNCTIONS = 2  # the sweeper and the admin function


def diagnose(place: Place, *, notify: bool = False) -> list[Finding]:
    doctor = Doctor(notify=True) if notify else Doctor()
    if settings := place.local_settings():
        with place.open(settings, create=True) as backend:
            return [*backend.perform(doctor).findings, *_unheard(settings, notify=notify)]
    stack = place.deployed()
    findings = stack.perform(doctor).findings
    return [*findings, _if_readable("Lambda quota", _quota, stack), _if_readable("alarms", _subscribers, stack)]


def send_test_notice(place: Place) -> None:
    """Raises UserError unless it was accepted. It needs no database."""
    if not (settings := place.local_settings()):
        raise UserError("--test-notify posts from this machine. For a stack, use `doctor --notify`.")
    if (finding := notify_finding(settings, send=True)).level == "problem":
        raise UserError(finding.detail)


def _unheard(settings: Settings, *, notify: bool) -> Iterator[Finding]:
    """A stack has its alarms for both."""
    if settings.checks and not settings.notify_url and not notify:
        yield Finding("notify_url", "warning", "not set here. A worker without one tells nobody that a check is down.")
    if settings.checks and not settings.heartbeat_url:
        yield Finding("heartbeat_url", "warning", "not set here. A worker without one can stop unnoticed.")


def _if_readable(subject: str, look: Callable[[str, "Stack"], Finding], stack: "Stack") -> Finding:
    try:
        return look(subject, stack)
    except UserError as error:
        return Finding(subject, "warning", f"not read: {' '.join(str(error).split())}")


def _quota(subject: str, stack: "Stack") -> Finding:
    settings, unreserved = stack.settings(), stack.unreserved_concurrency()
    workers, reserved = max(settings.provider.threads, 2), settings.aws.reserve_concurrency
    needed = _OTHER_FUNCTIONS + (0 if reserved else workers)
    spare = f"the account has {unreserved} unreserved executions"
    if unreserved < needed:
        return Finding(subject, "problem", f"{spare}, and the stack needs {needed}. Ask AWS for a higher quota.")
    if not reserved:
        risk = "Other functions can crowd the workers out; set aws.reserve_concurrency"
        return Finding(subject, "warning", f"{spare}. {risk} once there are {100 + workers}.")
    return Finding(subject, "ok", f"{spare}, and the workers have their own")


def _subscribers(subject: str, stack: "Stack") -> Finding:
    if count := stack.alarm_subscribers():
        return Finding(subject, "ok", f"their topic has {counted(count, 'confirmed subscriber')}")
    fix = (
        "Set aws.alarm_email, deploy, and follow the link in the mail from AWS; or subscribe to the output AlarmTopic."
    )
    return Finding(subject, "problem", f"nobody would hear of an alarm: their topic has no confirmed subscriber. {fix}")
