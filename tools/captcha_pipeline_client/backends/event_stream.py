"""The events in order, page after page."""

import time
from collections.abc import Iterator

from captcha_pipeline.model.events import Event
from captcha_pipeline.operations.event_queries import EventPage, Events
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline_client.backends.backend import Backend, notices
from captcha_pipeline_client.backends.local import Local


def poll_seconds(backend: Backend) -> float:
    """Each look at a stack invokes a function."""
    return 0.25 if isinstance(backend, Local) else 2


def read_events(backend: Backend, after: int, *, follow: bool = False) -> Iterator[Event]:
    """With `follow` it never ends, and outwaits an outage of the database."""
    page = backend.perform(Events(after=after))
    while True:
        yield from page.events
        if not page.more:
            if not follow:
                return
            time.sleep(poll_seconds(backend))
        query = Events(after=page.next)
        page = _outwait_outages(backend, query) if follow else backend.perform(query)


def _outwait_outages(backend: Backend, query: Events) -> EventPage:
    while True:
        try:
            return backend.perform(query)
        except DatabaseUnavailable as error:
            notices.warning("Cannot reach Postgres: %s. Trying again.", error)
            time.sleep(poll_seconds(backend))
