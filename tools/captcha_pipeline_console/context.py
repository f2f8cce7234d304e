"""What every view may use: the workplace, and ways to speak to the person."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from flask import current_app, redirect, request, url_for
from werkzeug.wrappers import Response

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.set_up import FormReading
from captcha_pipeline_client.workplace import Workplace
from captcha_pipeline_console.advice import reworded
from captcha_pipeline_console.confirmations import Confirmation, Confirmations

Tone = Literal["good", "doubt", "bad", "info"]


class Message(NamedTuple):
    text: str
    tone: Tone


@dataclass
class Console:
    """One person uses it, so it needs no sessions. Messages stay here, since a cookie could carry values away."""

    workplace: Workplace
    confirmations: Confirmations = field(default_factory=Confirmations)
    readings: dict[str, FormReading] = field(default_factory=dict)  # by address, while a form is set up
    messages: deque[Message] = field(default_factory=lambda: deque(maxlen=10))


def console() -> Console:
    found: Console = current_app.extensions["console"]
    return found


def workplace() -> Workplace:
    return console().workplace


def tell(text: str, tone: Tone = "good") -> None:
    """On the next page."""
    if (message := Message(reworded(text), tone)) not in console().messages:
        console().messages.append(message)


def take_messages() -> list[Message]:
    waiting = console().messages
    is_refresh = "X-Refresh" in request.headers
    return [] if is_refresh else [waiting.popleft() for _ in range(len(waiting))]


def go_to(address: str) -> Response:
    """After a change, so that a reload repeats nothing."""
    return redirect(address, 303)


def previous_page() -> str:
    """Only ever one of the console's own."""
    referrer = request.referrer or ""
    return referrer if referrer.startswith(request.host_url) else url_for("overview.index")


def ask(confirmation: Confirmation) -> Response:
    return go_to(url_for("confirm.question", key=console().confirmations.add(confirmation)))


def given(name: str) -> str | None:
    """A value of the form or the address, unless it is blank."""
    return request.values.get(name, "").strip() or None


def given_time(name: str) -> datetime | None:
    """One without a zone is in this machine's."""
    if (text := given(name)) is None:
        return None
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise UserError(f"The time given for {name} should look like 2027-03-04T09:30.") from None
