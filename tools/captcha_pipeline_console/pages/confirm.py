"""The page that asks before a change."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from captcha_pipeline_console.confirmations import Confirmation
from captcha_pipeline_console.context import console, go_to

pages = Blueprint("confirm", __name__, url_prefix="/confirm")


@pages.get("/<key>")
def question(key: str) -> ResponseReturnValue:
    confirmation = _find(key)
    return (
        go_to(confirmation.back) if confirmation.is_done else render_template("confirm.html", confirmation=confirmation)
    )


@pages.post("/<key>")
def answer(key: str) -> ResponseReturnValue:
    confirmation = _find(key)
    confirmation.carry_out(request.form)
    return go_to(confirmation.back)


def _find(key: str) -> Confirmation:
    return console().confirmations.get(key) or abort(404, "That question has lapsed. Choose the change again.")
