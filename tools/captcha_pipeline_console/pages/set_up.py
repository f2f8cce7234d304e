"""The guided set-up of a form: its address and authorization, an account, and what to keep and to watch."""

import os

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import TypeAdapter

from captcha_pipeline_client import set_up
from captcha_pipeline_client.set_up import Account, Declaration, FormReading, NewCheck
from captcha_pipeline_console.context import console, given, go_to, tell, workplace
from captcha_pipeline_console.errors import MISTAKES, explanation

pages = Blueprint("set_up", __name__, url_prefix="/set-up")


@pages.before_request
def require_a_settings_file() -> None:
    if not workplace().can_set_up:
        abort(403, "A form can be set up only where the settings are a file on this machine, and may be changed.")


@pages.route("", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    if request.method == "GET":
        return render_template("set_up_address.html")
    config, url = workplace().config, given("url") or ""
    try:
        rate = TypeAdapter(int | None).validate_python(given("max_per_minute"))
        set_up.declare(
            config,
            Declaration(
                url, given("authorization"), given("name"), rate, form=given("form"), next_step=given("next_step")
            ),
        )
        return _go_on(url, set_up.read_form(config, url))
    except MISTAKES as mistake:
        tell(explanation(mistake), "bad")
        return render_template("set_up_address.html"), 400


@pages.route("/account", methods=["GET", "POST"])
def account() -> ResponseReturnValue:
    config, url = workplace().config, request.args.get("url", "")
    if request.method == "POST":
        entered = Account(given("user") or "", request.form.get("password", ""), given("pageurl") or "")
        try:
            reading = set_up.sign_in(config, url, entered)
            if reading.password_env:
                os.environ[reading.password_env] = entered.password  # for the worker in this process
            return _go_on(url, reading)
        except MISTAKES as mistake:
            tell(explanation(mistake), "bad")
    return render_template("set_up_account.html", url=url, user=given("user") or set_up.suggest(config, url).user)


@pages.route("/form", methods=["GET", "POST"])
def form() -> ResponseReturnValue:
    place, url = workplace(), request.args.get("url", "")
    if (reading := console().readings.get(url)) is None:
        return go_to(url_for(".index", url=url))
    if request.method == "POST":
        try:
            days = TypeAdapter(int).validate_python(given("record_days") or 0)
            set_up.keep_values(place.config, reading.target, days)
            if every := given("every"):
                values = {
                    key.removeprefix("check:"): text
                    for key, text in request.form.items()
                    if key.startswith("check:") and text
                }
                fields = (reading.form and reading.form.fields) or []
                set_up.add_check(place.config, url, NewCheck(every, values), fields)
            tell(f"{reading.target} is set up. Try one row first: its answer teaches what a filing looks like.")
            return go_to(url_for("uploads.index", pageurl=url))
        except MISTAKES as mistake:
            tell(explanation(mistake), "bad")
    target = place.settings.targets.get(reading.target)  # absent while a running batch keeps the earlier settings
    return render_template(
        "set_up_form.html",
        url=url,
        reading=reading,
        keeping=set_up.KEEPING_VALUES,
        days=target.record_days if target else 0,
        has_an_account=bool(target and target.sign_in),
    )


@pages.post("/other-site")
def declare_another_site() -> ResponseReturnValue:
    config, url = workplace().config, request.form["url"]
    set_up.declare(config, Declaration(url, other_origins=(request.form["origin"],)))
    return _go_on(url, set_up.read_form(config, url))


def _ask_about(origin: str, url: str) -> str:
    return render_template("set_up_other_site.html", origin=origin, url=url, action=url_for(".declare_another_site"))


def _go_on(url: str, reading: FormReading) -> ResponseReturnValue:
    if reading.form:
        console().readings[url] = reading
        return go_to(url_for(".form", url=url))
    if reading.sign_in_url:
        return go_to(url_for(".account", url=url, pageurl=reading.sign_in_url))
    if reading.other_origin:
        return _ask_about(reading.other_origin, url)
    tell(f"{reading.target} is declared, but its form cannot be read: {reading.problem}", "bad")
    return go_to(url_for(".index", url=url))
