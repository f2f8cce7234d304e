"""Turns whatever went wrong into a page that names the cause."""

import errno

from flask import render_template, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import problems_in
from captcha_pipeline.config import ConfigError
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client.uploads import MAX_BYTES, MAX_FILES
from captcha_pipeline_console import formats
from captcha_pipeline_console.context import go_to, previous_page, tell

MISTAKES = (UserError, ConfigError, Refused, ValidationError)
TOO_LARGE = (
    f"One upload can hold {formats.size(MAX_BYTES)} in {MAX_FILES:,} files. Add the other attachments afterwards."
)


def explanation(mistake: Exception) -> str:
    if isinstance(mistake, ValidationError):
        return "\n".join(f"{problem}." for problem in problems_in(mistake))
    return formats.sentence(str(mistake))


def error_page(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        heading = {403: "Not allowed", 404: "Not found", 413: "Too large"}.get(error.code or 0, error.name)
        return _page(error.code or 500, heading, TOO_LARGE if error.code == 413 else str(error.description))
    if isinstance(error, MISTAKES) and request.method == "POST":
        tell(explanation(error), "bad")
        return go_to(previous_page())
    if isinstance(error, MISTAKES):
        return _page(400, "This cannot be shown", explanation(error))
    if isinstance(error, DatabaseUnavailable):
        return _page(503, "Postgres does not answer", f"{error}\nNo job is lost. Try again once it answers.")
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return _page(507, "The disk is full", "Free some space, and try again.")
    log_unexpected("console page failed unexpectedly", error)  # without its text, which may quote a value
    return _page(
        500, "Something went wrong", f"An unexpected {type(error).__name__}. The console's terminal says where."
    )


def _page(status: int, heading: str, text: str) -> ResponseReturnValue:
    retry = status >= 500 and (request.url if request.method == "GET" else previous_page())
    return render_template("error.html", heading=heading, explanation=text, retry=retry), status
