"""The admin action `events`."""

from pydantic import Field

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.events import Event
from captcha_pipeline.operations.context import Context
from captcha_pipeline.operations.operation import Answer, Query
from captcha_pipeline.store import events
from captcha_pipeline.store.decisions import Refused

MAX_EVENTS = 250  # Lambda returns 6 MB at most, and escapes can triple an event's metadata and receipt


class EventPage(Answer):
    events: list[Event]
    next: int  # the `after` to go on with, now if there are `more`, or later
    more: bool


class Events(Query[EventPage]):
    action = "events"
    after: int = Field(default=0, ge=0, lt=2**63)
    limit: int = Field(default=MAX_EVENTS, ge=1, le=MAX_EVENTS)

    def perform(self, pipeline: Context, deadline: Deadline) -> EventPage:
        """With `after` at 0, it starts at the oldest one kept."""
        page = pipeline.store.run(deadline, events.read, self.after, self.limit)
        if 0 < self.after < page.pruned_through:
            raise Refused(
                f"the events up to {page.pruned_through} are no longer kept, so some after {self.after} are lost. "
                f"Catch up from `results`, then go on after {page.pruned_through}."
            )
        if self.after > page.latest:
            raise Refused(
                f"there is no event {self.after}: the latest is {page.latest}. That id is of another database, or "
                "this one was restored from a backup. Read from the start."
            )
        last = page.events[-1]["event_id"] if page.events else max(self.after, page.pruned_through)
        return EventPage.model_validate({"events": page.events, "next": last, "more": last < page.latest})
