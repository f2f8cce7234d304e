"""`events`."""

import time
from collections.abc import Iterator

from captcha_pipeline.operations.event_queries import Events
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline_cli.output.printing import moment, note, print_json, say
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.place import Place

_LOCAL_POLL_SECONDS = 0.25
_STACK_POLL_SECONDS = 2  # each look invokes the admin function


def print_events(place: Place, after: int, *, follow: bool, as_json: bool) -> None:
    pause = _STACK_POLL_SECONDS if place.stack else _LOCAL_POLL_SECONDS
    found = False
    with place.open() as backend:
        for event in _events(backend, after, pause if follow else None):
            found = True
            if as_json:
                print_json(event)
            else:
                say(_line(event))
    if not found:
        note(f"No event has come after {after}." if after else "There is no event yet.")


def _events(backend: Backend, after: int, pause: float | None) -> Iterator[Json]:
    """With a `pause` between looks, it never ends."""
    page = backend.perform(Events(after=after))
    while True:
        yield from page["events"]
        if not page["more"]:
            if pause is None:
                return
            time.sleep(pause)
        page = _outwait_outages(backend, page["next"], pause) if pause else backend.perform(Events(after=page["next"]))


def _outwait_outages(backend: Backend, after: int, pause: float) -> Json:
    while True:
        try:
            return backend.perform(Events(after=after))
        except DatabaseUnavailable as error:
            note(f"Cannot reach Postgres: {error}. Trying again.")
            time.sleep(pause)


def _line(event: Json) -> str:
    """No table: its widths would change as events arrive."""
    subject = event.get("name") or event.get("job_id") or event.get("message_id")
    words = (subject, event.get("state") or event.get("status"), event.get("reason"), event.get("receipt"))
    return "  ".join(
        [str(event["event_id"]), moment(event["at"]), event["kind"], *(str(word) for word in words if word)]
    )
