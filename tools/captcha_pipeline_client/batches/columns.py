"""Compares a sheet's columns with its forms, so that a column that was never meant for the site is not posted."""

import json
from collections import Counter
from dataclasses import dataclass, field

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.form_comparison import Compare
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline_client.batches.destination import Destination
from captcha_pipeline_client.batches.rows import PlannedRow
from captcha_pipeline_client.batches.stops import Stop
from captcha_pipeline_client.sheets import JobFile
from captcha_pipeline_client.sheets.headings import FILES
from captcha_pipeline_client.sheets.unknown_columns import used_otherwise

PAGES_PER_TARGET = 3  # each costs a turn of the target's rate
_POST_ANYWAY = "This target has strict = false. To post such columns all the same, add --yes."


@dataclass
class _Form:
    """The first job for one form, and the names that any job gives it."""

    target: str
    first: Json
    names: dict[str, object] = field(default_factory=dict)  # each with one of its values
    files: set[str] = field(default_factory=set)

    @property
    def page(self) -> str:
        return str(self.first["pageurl"].partition("?")[0])


@dataclass
class Compared:
    stops: list[Stop] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    just_held: set[str] = field(default_factory=set)  # the targets that this very look found to need a hold
    spare: list[str] = field(default_factory=list)  # the headings that the stop is about, if each has another use


def compare_columns(jobs: JobFile, starting: list[PlannedRow], destination: Destination, allow_extra: bool) -> Compared:
    """A form that cannot be read stops nothing where the target is strict: its worker refuses such a column too."""
    compared, looks = Compared(), Counter[str]()
    accepted: set[tuple[str, str]] = set()  # by a form of that target
    forms = _forms(jobs, starting)
    destination.before_comparing({form.target for form in forms})
    for form in forms:
        is_strict = destination.settings.targets[form.target].strict
        if allow_extra and not is_strict:
            continue
        looks[form.target] += 1
        if looks[form.target] > PAGES_PER_TARGET and (
            is_strict or accepted.issuperset((form.target, name) for name in form.names)
        ):
            continue
        stops_before = len(compared.stops)
        _compare(jobs, form, destination, compared, is_strict)
        if len(compared.stops) > stops_before:
            break
        accepted.update((form.target, name) for name in form.names)
    if len(forms) > 1:  # another of them may have such a field
        compared.spare = []
    if any(count > PAGES_PER_TARGET for count in looks.values()):
        compared.notes.append(
            f"Only a target's first {PAGES_PER_TARGET} forms were compared with the columns. --dry-run compares all."
        )
    return compared


def _forms(jobs: JobFile, starting: list[PlannedRow]) -> list[_Form]:
    targets = {row.job_id: row.lane.target for row in starting}
    forms: dict[tuple[str, ...], _Form] = {}
    for entry in jobs.entries():
        if target := targets.get(entry.job_id):
            message = json.loads(entry.body)
            key = (message["pageurl"].partition("?")[0], message.get("form"), message.get("type"))
            if not (form := forms.get(key)):
                form = forms[key] = _Form(target, message)
            form.names |= message.get("fields", {})
            form.files.update(message.get("files", ()))
    return [form for form in forms.values() if form.names or form.files]


def _compare(jobs: JobFile, form: _Form, destination: Destination, compared: Compared, is_strict: bool) -> None:
    as_fields = dict.fromkeys([*form.names, *form.files], "")
    try:
        answer = destination.at_the_site(Compare(job=parse_job(form.first | {"fields": as_fields})))
    except (DatabaseUnavailable, UserError) as error:
        problem = " ".join(str(error).split())
    else:
        problem = answer.problem.detail if answer.problem else ""
        if answer.problem and answer.problem.reason is Reason.TARGET_HELD:
            compared.just_held.add(form.target)
        if answer.problem and answer.problem.reason is Reason.BAD_FIELD:  # no column matches, so every row would fail
            compared.stops.append(Stop("columns", problem, "--map COLUMN=NAME gives a column its field's name."))
            return
        if unknown := _unknown_names(form, answer.unknown_fields):
            text = jobs.no_such_fields(form.page, unknown, answer.file_controls, form.names)
            compared.spare = used_otherwise(jobs.table.columns, unknown) if jobs.table and is_strict else []
            remedy = "To list the form's fields: captcha-pipeline check URL"
            compared.stops.append(Stop("columns", text, remedy if is_strict else f"{_POST_ANYWAY}\n{remedy}"))
    if problem:
        text = f"The columns were not compared with {form.page}: {problem}"
        if is_strict:
            compared.notes.append(text)
        else:
            compared.stops.append(Stop("columns", text, f"So one that it lacks could be posted. {_POST_ANYWAY}"))


def _unknown_names(form: _Form, found: dict[str, str | None]) -> dict[str, str | None]:
    """The names of files were compared as if they were fields, so one that fits has itself as its nearest."""
    unknown = {name: nearest for name, nearest in found.items() if name in form.names}
    if form.first.get("submit_url"):  # a script may upload what the form has no control for
        return unknown
    files = {f"{FILES}.{name}": found[name] for name in sorted(form.files & found.keys())}
    return unknown | {name: nearest for name, nearest in files.items() if name != nearest}
