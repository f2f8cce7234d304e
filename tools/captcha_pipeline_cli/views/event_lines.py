"""`events`."""

from collections.abc import Iterable

from captcha_pipeline.model.events import Event, JobEnded, MessageRejected
from captcha_pipeline_cli.output.printing import moment, note, print_json, say


def print_events(events: Iterable[Event], after: int, *, as_json: bool) -> None:
    found = False
    for event in events:
        found = True
        if as_json:
            print_json(event.model_dump(mode="json"))
        else:  # no table: its widths would change as events arrive
            say("  ".join([str(event.event_id), moment(event.at), event.kind, *filter(None, _words(event))]))
    if not found:
        note(f"No event has come after {after}." if after else "There is no event yet.")


def _words(event: Event) -> tuple[str | None, ...]:
    if isinstance(event, JobEnded):
        return event.job_id, event.state, event.reason, event.receipt
    if isinstance(event, MessageRejected):
        return event.message_id, event.job_id, event.reason
    return event.name, event.status, event.reason
