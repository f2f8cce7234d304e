"""Puts the pages, their guards and their templates together."""

from flask import Flask

from captcha_pipeline_client.uploads import MAX_BYTES, MAX_FILES
from captcha_pipeline_client.workplace import Workplace
from captcha_pipeline_console import formats
from captcha_pipeline_console.access import Access, add_security_headers
from captcha_pipeline_console.context import Console, take_messages
from captcha_pipeline_console.errors import error_page
from captcha_pipeline_console.pages import (
    checks,
    columns,
    confirm,
    dead_letters,
    decisions,
    filing,
    jobs,
    overview,
    set_up,
    settle,
    uploads,
)

_PAGES = (overview, jobs, decisions, confirm, settle, dead_letters, checks, uploads, columns, filing, set_up)


def create_app(place: Workplace, access: Access) -> Flask:
    app = Flask(__package__ or __name__)
    app.config.update(MAX_CONTENT_LENGTH=MAX_BYTES, MAX_FORM_PARTS=MAX_FILES + 100, MAX_FORM_MEMORY_SIZE=2_000_000)
    app.extensions["console"] = Console(place)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(formats.FILTERS)
    app.jinja_env.globals.update(
        form_token=access.form_token,
        read_only=place.read_only,
        navigation=_navigation(place),
        take_messages=take_messages,
        workplace=place,
    )
    app.before_request(access.turn_away)
    app.before_request(place.follow_settings)
    app.after_request(add_security_headers)
    app.register_error_handler(Exception, error_page)
    for module in _PAGES:
        app.register_blueprint(module.pages)
    return app


def _navigation(place: Workplace) -> list[tuple[str, str, str]]:
    """Each link's endpoint, its caption, and the first part of the paths that belong to it."""
    links = [
        ("overview.index", "Overview", ""),
        ("jobs.index", "Jobs", "jobs"),
        ("settle.index", "To settle", "settle"),
        ("dead_letters.index", "Dead letters", "dead-letters"),
        ("checks.index", "Checks", "checks"),
    ]
    if not place.read_only:
        links.append(("uploads.index", "File a workbook", "file"))
    if place.can_set_up:
        links.append(("set_up.index", "Set up a form", "set-up"))
    return links
