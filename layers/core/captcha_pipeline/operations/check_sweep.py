"""A sweep's work for maintenance windows, checks and incidents. Any number of sweepers may do it at once."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.listener import log
from captcha_pipeline.operations.context import Context
from captcha_pipeline.store import (
    check_runs,
    check_scheduler,
    check_totals,
    incident_notices,
    incidents,
    notices,
    pauses,
)
from captcha_pipeline.store.transaction import Transaction


def begin_maintenance(pipeline: Context, deadline: Deadline) -> None:
    if pipeline.settings.maintenance:
        pipeline.store.run(deadline, pauses.begin_maintenance)


def run_checks(pipeline: Context, deadline: Deadline) -> None:
    store = pipeline.store
    names = store.run(deadline, _prune_and_survey)
    while names and deadline.left:
        changes, names = store.run(deadline, check_scheduler.advance, names)
        for change in changes:
            about = change.model_dump(mode="json", exclude={"kind", "name", "site_message"})
            log.info("check changed", extra={"check": change.name, **about})
    if _is_watching(pipeline.settings) and store.run(deadline, incident_notices.any_due):
        for incident in store.run(deadline, incident_notices.announce_due):
            about = {"incident_id": incident.incident_id, "detail": incident.title}
            log.info("incident closed" if incident.closed_at else "incident opened", extra=about)


def _is_watching(settings: Settings) -> bool:
    """Also once the last check has been removed, since its incident has yet to be closed."""
    return bool(settings.checks or settings.notify_url)


def _prune_and_survey(tx: Transaction) -> list[str]:
    for prune in (check_runs.prune, check_totals.prune, incidents.prune, notices.prune):
        prune(tx)
    if not _is_watching(tx.settings):
        return []
    check_scheduler.retire_undeclared(tx)
    return check_scheduler.behind(tx)
