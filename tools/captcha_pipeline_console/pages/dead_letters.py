"""The dead-letter queue: why each message is there, and redriving or discarding it."""

from collections.abc import Mapping

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline_client.dead_letters import Handled
from captcha_pipeline_client.this_user import this_user
from captcha_pipeline_console.confirmations import Confirmation
from captcha_pipeline_console.context import ask, tell, workplace

pages = Blueprint("dead_letters", __name__, url_prefix="/dead-letters")
_LISTED = 500


@pages.get("")
def index() -> ResponseReturnValue:
    letters = workplace().dead_letters
    return render_template("dead_letters.html", listing=letters.list(limit=_LISTED) if letters else None)


@pages.post("")
def handle() -> ResponseReturnValue:
    letters, message_ids = workplace().dead_letters, request.form.getlist("message")
    if not (letters and message_ids):
        raise UserError("Tick the messages first.")
    is_discard = request.form.get("action") == "discard"

    def change(_: Mapping[str, str]) -> None:
        if is_discard:
            _report(letters.discard(message_ids, by=this_user()), "Discarded")
        else:
            _report(letters.redrive(message_ids), "Redrove")

    verb = f"{'Discard' if is_discard else 'Redrive'} {counted(len(message_ids), 'message')}"
    consequence = (
        "They are deleted from the queue for good. Who discarded them is recorded."
        if is_discard
        else "They go back to the queue, and failed jobs get fresh attempts. No post is repeated."
    )
    return ask(Confirmation(f"{verb}?", consequence, verb, message_ids, url_for(".index"), change, is_risky=is_discard))


def _report(handled: Handled, verb: str) -> None:
    if handled.done:
        tell(f"{verb} {counted(len(handled.done), 'message')}.")
    if handled.skipped:
        tell(f"Left in the queue, since a redrive cannot help: {counted(len(handled.skipped), 'message')}.", "doubt")
    if handled.missing:
        tell(f"Not found in the queue just now: {counted(len(handled.missing), 'message')}.", "doubt")
