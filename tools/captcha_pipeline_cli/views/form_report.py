"""`check`, and how it and `init` print what they have learnt about a page."""

import shlex
from pathlib import Path

from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.form_check import CheckedForm, FormCheck
from captcha_pipeline.operations.form_description import (
    FieldChoice,
    FormControl,
    FormDescription,
    FormField,
    FormWidget,
)
from captcha_pipeline.sites.forms.control_names import comparable
from captcha_pipeline_cli.output.printing import note, print_json, print_table, say
from captcha_pipeline_cli.views import questions
from captcha_pipeline_cli.views.passwords import ask_for_the_pages_password
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.settings_file import toml_value
from captcha_pipeline_client.sheets.template import require_new_sheet, write_template
from captcha_pipeline_hosts.local.resources import api_key

_CHOICES_SHOWN = 12
_WAITS_FOR_A_PERSON = (Reason.ACCOUNT_ERROR, Reason.NO_KEY, Reason.KEY_UNREADABLE, Reason.PAUSED, Reason.TARGET_HELD)


def check(place: Place, request: FormCheck, template: Path | None, *, as_json: bool) -> int:
    """Returns the exit status."""
    settings = place.local_settings()
    if template:
        require_new_sheet(template)
    if request.solve and not place.stack:
        api_key()
    if settings and questions.at_a_terminal():
        ask_for_the_pages_password(settings, request.url)
    with place.open(settings, create=True) as backend:
        if request.solve:
            note("Loading the page and solving its CAPTCHA. This can take a minute or two.")
        answer = backend.perform(request)
    if as_json:
        print_json(answer.as_json())
    else:
        _print_check(answer, solve=request.solve)
    if template:
        _offer_template(template, answer, place, request.url)
    if answer.problem:
        return 3 if answer.problem.reason in _WAITS_FOR_A_PERSON else 1
    return 0


def print_form(described: FormDescription) -> None:
    if not (form := described.form):
        return
    fields = {field.name: field for field in described.fields or ()}
    facts = [
        ("Target", described.target),
        ("Page", described.page),
        ("Form", f"{form.method} {form.action} ({form.encoding}, {form.charset})"),
        ("Widget", _widget(described.widget) if described.widget else "none found"),
        ("Token in", ", ".join(described.token_fields or ())),
    ]
    print_table(fact for fact in facts if fact[1])
    say()
    rows = (_control(control, fields.get(control.name)) for control in described.controls or ())
    print_table(rows, ("field", "label", "kind", "notes", "choices"))
    say()
    if fields:
        say(f"A job may call them: {', '.join(field.key for field in fields.values())}")
    for warning in described.warnings or ():
        say(f"Warning: {warning}")


def command_line(*arguments: object) -> str:
    return shlex.join(["captcha-pipeline", *map(str, arguments)])


def _print_check(answer: CheckedForm, *, solve: bool) -> None:
    print_form(answer)
    if answer.lacking:
        say(f"Add to the target {answer.target}, unless each job gives them:")
        for key, value in answer.lacking.items():
            say(f"  {key} = {toml_value(value)}")
    if problem := answer.problem:
        say(f"Problem ({problem.reason}): {problem.detail}")
    elif answer.solve_seconds is not None:
        say(f"Solved in {answer.solve_seconds} s. The token was dropped, and nothing was posted.")
    else:
        say(f"{'This page needs no solve. ' if solve else ''}Nothing was bought or posted.")


def _offer_template(path: Path, answer: CheckedForm, place: Place, url: str) -> None:
    if answer.fields is None:
        note(f"{path} was not written, since no form was read.")
        return
    write_template(path, [field.as_json() for field in answer.fields])
    where = {"--stack": place.stack, "--config": place.config, "--state": place.state}
    where["--database-url"] = place.database_url and "URL"  # it can hold a password
    flags = (part for flag, value in where.items() if value for part in (flag, value))
    next_command = command_line("send" if place.stack else "run", path, "--pageurl", url, *flags)
    note(f"Wrote {path}. Fill in a row for each job, then: {next_command}")


def _choice(choice: FieldChoice) -> str:
    is_telling = choice.label and comparable(choice.label) != comparable(choice.value)
    return f"{choice.value} ({choice.label})" if is_telling else choice.value


def _widget(widget: FormWidget) -> str:
    traits = [key if value is True else f"{key} {value}" for key, value in widget if value and key != "type"]
    return ", ".join([widget.type or "unsupported", *traits])


def _control(control: FormControl, field: FormField | None) -> tuple[str, ...]:
    notes = [key.replace("_", " ") for key in ("required", "disabled", "has_default") if getattr(control, key)]
    choices = list(map(_choice, field.choices)) if field and field.choices else control.options
    more = [f"and {len(choices) - _CHOICES_SHOWN} more (see --json)"] if len(choices) > _CHOICES_SHOWN else []
    label = field.label if field and comparable(field.label) != comparable(control.name) else ""
    return control.name, label, control.kind, ", ".join(notes), " | ".join(choices[:_CHOICES_SHOWN] + more)
