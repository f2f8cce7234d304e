"""An incident: the changes of checks that have one cause."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field


class Blame(StrEnum):
    """Where an incident's cause lies. The most urgent first."""

    SITE = "site"
    PROVIDER = "provider"
    KEY = "key"
    HOLD = "hold"
    SETTINGS = "settings"
    WORKER = "worker"


class IncidentCheck(BaseModel):
    """A check's change as it joined the incident, and how it left."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    status: str
    previous: str
    since: datetime
    job_id: str | None = None
    step: str | None = None
    reason: str | None = None
    detail: str | None = None
    site_message: str | None = None
    flaps: bool = False  # it keeps going down, so one pass does not take it out of the incident
    ended_at: datetime | None = None
    outcome: Literal["passed", "failed", "inconclusive", "removed"] | None = None  # of the run with which it left


class Incident(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    incident_id: int
    cause: Blame
    site: str | None  # an origin, where the cause lies with one
    since: datetime
    closed_at: datetime | None
    seconds: float  # so far, if it is still open
    checks: list[IncidentCheck]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def title(self) -> str:
        """It holds none of the site's words, so it may stand on a public page."""
        checks = f"{len(self.checks)} checks" if len(self.checks) > 1 else f"Check {self.checks[0].name}"
        if self.cause is Blame.SITE:
            return f"{checks} down at {self.site}" if self.site else f"{checks} down"
        why = {
            Blame.PROVIDER: "trouble at the CAPTCHA provider",
            Blame.KEY: "the provider's key does not work",
            Blame.HOLD: f"a hold on {self.site}",
            Blame.SETTINGS: f"the set-up for {self.site} needs a change",
            Blame.WORKER: "no worker made the runs",
        }
        return f"{checks} stale: {why[self.cause]}"
