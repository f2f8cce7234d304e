"""What the notices of an incident say, to a program and to a person."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from captcha_pipeline.base.durations import duration_text
from captcha_pipeline.model.incidents import Blame, Incident, IncidentCheck
from captcha_pipeline.rules.incidents import STEADY_PASSES, gist

_MOST_NAMES = 12
_MOST_CAUSES = 4
# In a code span, a chat shows text as it is. These could end the span, or, on Slack, make a link or a mention.
_INERT = str.maketrans("`<>", "'\u2039\u203a")
_NOT_RECOVERED = {
    "failed": "Failed the latest run, for another cause",
    "inconclusive": "Still stale, for another cause",
    "removed": "No longer in the settings",
}


def opening(incident: Incident) -> dict[str, Any]:
    first = incident.checks[0]
    lines = [f"{incident.title}, since {_moment(incident.since)}."]
    if incident.cause is not Blame.SITE:
        lines[0] += " The forms may well work, but no run could tell."
    lines += _causes(incident.checks)
    if flapping := [check for check in incident.checks if check.flaps]:
        lines.append(
            f"Down again and again: {_names(flapping)}. This stays open until {STEADY_PASSES} runs in a row pass."
        )
    lines.append(f"More: `captcha-pipeline checks {first.name}`")
    return _notice(incident, "opened", lines, first.model_dump(exclude={"ended_at", "outcome", "flaps"}))


def closing(incident: Incident) -> dict[str, Any]:
    recovered = [check for check in incident.checks if check.outcome == "passed"]
    lasted = duration_text(incident.seconds)
    ending = f"Over after {lasted}" if recovered else f"Closed after {lasted}, though no run has passed"
    lines = [f"{ending}. {incident.title}, since {_moment(incident.since)}."]
    for outcome, label in {"passed": "Up again", **_NOT_RECOVERED}.items():
        if checks := [check for check in incident.checks if check.outcome == outcome]:
            lines.append(f"{label}: {_names(checks)}")
    first = (recovered or incident.checks)[0]
    lines += _cause(first, "It had failed at the", "The cause was")
    change = dict.fromkeys(("job_id", "step", "reason", "detail", "site_message")) | {
        "name": first.name,
        "status": "up" if recovered else first.status,
        "previous": first.status,
        "since": first.ended_at if recovered else first.since,
    }
    return _notice(incident, "closed", lines, change)


def _notice(incident: Incident, state: str, lines: list[str], change: dict[str, Any]) -> dict[str, Any]:
    return {
        "text": "\n".join(lines),
        "incident": state,
        **incident.model_dump(include={"incident_id", "cause", "site"}),
        "incident_since": incident.since,
        "seconds": round(incident.seconds, 1),
        "checks": [check.name for check in incident.checks],
        "kind": "Check changed",
        **change,
    }


def _causes(checks: Sequence[IncidentCheck]) -> Iterator[str]:
    """An outage can show in several ways, and each way is told with the checks that met it."""
    alike: dict[str, list[IncidentCheck]] = {}
    for check in checks:
        alike.setdefault(gist(check.reason, check.detail, check.site_message), []).append(check)
    groups = list(alike.values())
    for group in groups[:_MOST_CAUSES]:
        if len(checks) > 1:
            yield f"Checks: {_names(group)}"
        yield from _cause(group[0], "Failed at the", "Cause")
    if rest := [check for group in groups[_MOST_CAUSES:] for check in group]:
        yield f"In other words: {_names(rest)}"


def _cause(check: IncidentCheck, failed_at: str, otherwise: str) -> Iterator[str]:
    if cause := ": ".join(filter(None, (check.reason, check.detail))):
        yield f"{f'{failed_at} {check.step}' if check.status == 'down' else otherwise}: {_quoted(cause)}"
    if check.site_message:
        yield f"The site said: {_quoted(check.site_message)}"


def _names(checks: Sequence[IncidentCheck]) -> str:
    names = ", ".join(f"`{check.name}`" for check in checks[:_MOST_NAMES])
    return f"{names} and {len(checks) - _MOST_NAMES} more" if len(checks) > _MOST_NAMES else names


def _quoted(text: str) -> str:
    return f"`{' '.join(text.translate(_INERT).split())}`"


def _moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
