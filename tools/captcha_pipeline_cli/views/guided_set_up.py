"""`init`: asks for what its flags do not say, and takes the steps of setting up a form."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import click

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import load_settings
from captcha_pipeline.operations.form_description import FormField
from captcha_pipeline_cli.output.printing import note, say
from captcha_pipeline_cli.views import questions
from captcha_pipeline_cli.views.form_report import command_line, print_form
from captcha_pipeline_cli.views.passwords import ask_for_passwords
from captcha_pipeline_client import set_up
from captcha_pipeline_client.backends.place import Place


@dataclass(frozen=True)
class Flags:
    """Those that are no part of the declaration."""

    offline: bool
    no_sign_in: bool
    user: str | None
    password_env: str | None
    sign_in_url: str | None
    record_days: int | None
    check_every: str | None
    check_name: str | None
    check_values: dict[str, str]

    def __post_init__(self) -> None:
        if (self.offline or self.no_sign_in) and (self.user or self.sign_in_url):
            raise UserError("An account is saved only once it has signed in. Remove --offline and --no-sign-in.")
        if (self.check_name or self.check_values) and self.check_every in (None, "never"):
            raise UserError("Say how often the check runs, as in --check-every 15m.")


def init(config: Path, wanted: set_up.Declaration, flags: Flags, place: Place) -> None:
    suggestion = set_up.suggest(config, wanted.url)
    is_new = not suggestion.is_declared or wanted.name not in (None, suggestion.name)
    name = set_up.declare(config, _completed(wanted, suggestion) if is_new else wanted)
    names_an_account = flags.user or flags.sign_in_url or flags.password_env
    if flags.offline:
        reading = set_up.FormReading(name)
    elif load_settings(config).targets[name].sign_in and not names_an_account:
        reading = _read_with_account(config, name, suggestion.url, place)
    else:
        reading = _read(config, suggestion, flags)
    if reading.form:
        print_form(reading.form)
    elif reading.problem:
        note(f"The form was not read: {reading.problem}")
    _keep_values(config, name, flags.record_days)
    _add_check(config, suggestion.url, flags, reading.form.fields if reading.form else None)
    if reading.problem:
        say(f"Wrote the target {name} in {config}. Once that is fixed, run init again to complete it.")
    else:
        _say_what_is_next(config, name, suggestion.url)


def _completed(wanted: set_up.Declaration, suggestion: set_up.Suggestion) -> set_up.Declaration:
    basis = "On what basis may you automate it (who owns it, or who agreed and when)"
    wanted = replace(wanted, authorization=wanted.authorization or questions.ask(basis))
    if not wanted.name and questions.at_a_terminal():
        return replace(wanted, name=questions.ask("A short name for it", suggestion.name))
    return wanted


def _read(config: Path, suggestion: set_up.Suggestion, flags: Flags) -> set_up.FormReading:
    reading = set_up.read_form(config, suggestion.url, may_need_sign_in=not flags.no_sign_in)
    if origin := reading.other_origin:
        question = f"The page leads to {origin}. Does your authorization cover that site too"
        if not (questions.at_a_terminal() and questions.confirm(question)):
            return replace(reading, problem=f"{reading.problem} To do that, run this again with --origin {origin}")
        set_up.declare(config, set_up.Declaration(suggestion.url, other_origins=(origin,)))
        return _read(config, suggestion, flags)
    if not (reading.sign_in_url or flags.user or flags.sign_in_url):
        if reading.optional_sign_in_url:
            note("The page also offers a sign-in. To file under your account, run this again with --user NAME.")
        return reading
    if not (pageurl := flags.sign_in_url or reading.sign_in_url or reading.optional_sign_in_url):
        raise UserError("The form's page leads to no sign-in. Give the sign-in page's address with --sign-in-url.")
    note(f"This form is behind a sign-in, at {pageurl}")
    user = flags.user or (suggestion.is_declared and suggestion.user)
    user = user or questions.ask("The account that the site issued to you", suggestion.user)
    variable = flags.password_env or reading.password_env or ""
    reading = set_up.sign_in(config, suggestion.url, set_up.Account(user, _password(variable), pageurl, variable))
    say(f"Signed in as {user}.")
    return reading


def _read_with_account(config: Path, name: str, url: str, place: Place) -> set_up.FormReading:
    settings = load_settings(config)
    account = settings.targets[name].sign_in
    if questions.at_a_terminal():
        ask_for_passwords(settings, [name])
    if not (account and account.password_env and os.environ.get(account.password_env)):
        return set_up.FormReading(name, problem="its password is not in the environment.")
    with place.open(settings, create=True) as backend:
        return set_up.read_with_account(backend, config, url)


def _password(variable: str) -> str:
    if password := os.environ.get(variable):
        return password
    if not questions.at_a_terminal():
        raise UserError(f"The password is missing. Export it as {variable}, or name its variable with --password-env.")
    return questions.ask("Its password (it is tried once, and not saved)", is_secret=True)


def _keep_values(config: Path, name: str, days: int | None) -> None:
    is_decided = "record_days" in load_settings(config).targets[name].model_fields_set
    if days is None and not is_decided and questions.at_a_terminal():
        note(set_up.KEEPING_VALUES)
        days = click.prompt(
            "For how many days should values be kept (0 keeps none)", 0, type=click.IntRange(0), err=True
        )
    if days is not None:
        set_up.keep_values(config, name, days)


def _add_check(config: Path, url: str, flags: Flags, fields: list[FormField] | None) -> None:
    every, values = flags.check_every, dict(flags.check_values)
    if every is None and questions.at_a_terminal():
        note("A check files this form with test values on a schedule, and tells you when that stops working.")
        every = questions.ask("How often should it be checked (such as 15m or 1d)", "never")
        if every != "never":
            typed = (field for field in fields or () if field.kind not in ("file", "password"))
            values = {field.key: value for field in typed if (value := _ask_for_a_value(field))}
    if every not in (None, "never"):
        name = set_up.add_check(config, url, set_up.NewCheck(every or "", values, flags.check_name), fields)
        say(f"Added the check {name}. `captcha-pipeline worker` runs it on its schedule.")
        note(f"To try it now: {command_line('checks', '--run', name)}")
        note("If no rule explains the site's reply to that run, teach one with `captcha-pipeline learn RUN_ID`.")


def _ask_for_a_value(field: FormField) -> str:
    choices = ", ".join(choice.label or choice.value for choice in field.choices[:8])
    return questions.ask(f"  {field.key}" + (f" ({choices})" if choices else ""), None if field.required else "")


def _say_what_is_next(config: Path, name: str, url: str) -> None:
    target = load_settings(config).targets[name]
    flags = [] if config == Path("pipeline.toml") else ["--config", str(config)]
    say(f"Wrote the target {name} in {config}.")
    if target.sign_in and (variable := target.sign_in.password_env) and variable not in os.environ:
        say(f"The password is not saved. Export it as {variable}, or type it when a command asks.")
    if not target.success:
        say("The first job is filed by itself. You then see what the site answered, and say what that means.")
    say(f"Next, to file a sheet of your own: {command_line('run', 'FILE', '--pageurl', url, *flags)}")
    say(f"Or for an empty sheet to fill in: {command_line('check', url, '--template', 'jobs.xlsx', *flags)}")
