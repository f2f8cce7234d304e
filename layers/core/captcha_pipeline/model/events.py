"""What programs are told. The published JSON Schema is made from these models; a later release may add keys."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

SOURCE = "captcha-pipeline"
CheckStatus = Literal["up", "down", "stale", "new"]


class Stamp(BaseModel):
    """What an event is given as it is stored."""

    event_id: int = Field(ge=1, description="Rises in the order of the commits, with gaps.")
    at: datetime = Field(description="When it happened.")


class JobEnded(BaseModel):
    """A job reached an end, or a message could not become a job. The database's triggers write it."""

    kind: Literal["Job ended"] = "Job ended"
    job_id: str | None = Field(description="Null for a rejected message that has none.")
    state: Literal["succeeded", "failed", "unknown", "cancelled", "rejected"]
    reason: str
    target: str | None = Field(description="Null if no target covers the job, and for a rejected message.")
    attempts: int = Field(ge=0)
    receipt: str | None
    metadata: dict[str, Any] | None = Field(description="The message's own.")
    message_id: str | None = Field(description="The queue's id of a rejected message.")


class CheckChanged(BaseModel):
    """A scheduled check has another status."""

    kind: Literal["Check changed"] = "Check changed"
    name: str
    status: CheckStatus
    previous: CheckStatus
    since: datetime = Field(description="When the new status began.")
    job_id: str | None = Field(default=None, description="The latest run, which the keys below describe.")
    reason: str | None = None
    detail: str | None = None
    step: Literal["start", "page", "form", "solve", "post"] | None = Field(default=None, description="Where it failed.")
    site_message: str | None = Field(default=None, description="The site's own words.")
