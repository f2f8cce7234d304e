"""What programs are told. The published JSON Schema is made from these models; a later release may add keys."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

SOURCE = "captcha-pipeline"
CheckStatus = Literal["up", "down", "stale", "new", "paused"]
CheckStep = Literal["start", "page", "form", "solve", "post", "lookup"]


class Stamp(BaseModel):
    """What an event is given as it is stored."""

    model_config = ConfigDict(defer_build=True)  # a worker reads no event
    event_id: int = Field(ge=1, description="Rises in the order of the commits, with gaps.")
    at: datetime = Field(description="When it happened.")


class JobEnded(Stamp):
    """A job reached an end. The latest one for a job is its state. A trigger in the database writes it."""

    kind: Literal["Job ended"] = "Job ended"
    job_id: str
    state: Literal["succeeded", "failed", "unknown", "cancelled"]
    reason: str
    target: str | None = Field(description="Null if no target covers the job.")
    attempts: int = Field(ge=0)
    receipt: str | None
    metadata: dict[str, Any] | None = Field(description="The message's own.")
    message_id: None = Field(default=None, description="Always null.")


class MessageRejected(Stamp):
    """A message could not become a job. It says nothing about a job with that id. A trigger writes it too."""

    kind: Literal["Message rejected"] = "Message rejected"
    message_id: str = Field(description="The queue's id of the message.")
    job_id: str | None = Field(description="Null if the message has none.")
    reason: str
    detail: str = Field(description="What is wrong, and what to do.")
    metadata: dict[str, Any] | None = Field(description="The message's own, if it could be read.")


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
    step: CheckStep | None = Field(default=None, description="Where it failed.")
    site_message: str | None = Field(default=None, description="The site's own words.")


class StampedCheckChange(CheckChanged, Stamp):
    pass


Event = Annotated[JobEnded | MessageRejected | StampedCheckChange, Field(discriminator="kind")]
