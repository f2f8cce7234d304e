"""Before anything is bought: what is about to start, and which columns the form lacks."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

import click

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.config import Settings
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.run.batch import Batch
from captcha_pipeline_client.sheets import Entry, JobFile
from captcha_pipeline_client.sheets.file_kinds import WORKBOOKS

PAGES_PER_TARGET = 3  # each costs a turn of the target's rate
Compare = Callable[[Json], Json]  # the admin action of that name, for a job's message


@dataclass
class _Form:
    """The first job for one form, and the names that any job gives it."""

    target: str | None
    first: Json
    jobs: int = 0
    names: dict[str, None] = field(default_factory=dict)


def preview(batch: Batch, starting: Iterable[Entry], settings: Settings, compare: Compare) -> None:
    """Raises UserError only if a person says no. Whatever keeps it from a form does not keep the jobs from it."""
    describe_sheet(batch.jobs)
    forms = _forms(starting, settings)
    jobs_for: Counter[str | None] = Counter()
    for form in forms:
        jobs_for[form.target] += form.jobs
    for target, count in jobs_for.items():
        if target:
            rate = settings.targets[target].max_per_minute
            note(f"About to start {counted(count, 'job')} for {target}, at up to {rate:,.10g} per minute.")
        else:
            note(f"No target may take {counted(count, 'job')}, which will fail.")
    if batch.jobs.table is None:  # JSON has no columns
        return
    looks: Counter[str] = Counter()
    lacks_a_column = False
    for form in forms:
        if form.target and form.names:
            looks[form.target] += 1
            if looks[form.target] <= PAGES_PER_TARGET:
                lacks_a_column |= _name_unknown_columns(form, settings.targets[form.target].strict, compare)
    if any(count > PAGES_PER_TARGET for count in looks.values()):
        note(f"Only a target's first {PAGES_PER_TARGET} forms were compared with the columns. --dry-run compares all.")
    if lacks_a_column and batch.may_ask and not click.confirm("Go on all the same?", err=True):
        raise UserError("Nothing was started.")


def describe_sheet(jobs: JobFile) -> None:
    if table := jobs.table:
        ignored = ", ".join(f'"{table.columns.headings[index]}"' for index in table.columns.ignored)
        source = f'{jobs.path}, sheet "{table.name}"' if jobs.path.suffix.lower() in WORKBOOKS else jobs.path
        note(f"Read {counted(len(jobs), 'job')} from {source}{f', leaving out {ignored}' if ignored else ''}.")
        for text in table.notes:
            note(text)


def _forms(entries: Iterable[Entry], settings: Settings) -> list[_Form]:
    forms: dict[tuple[str, ...], _Form] = {}
    for entry in entries:
        message = json.loads(entry.body)
        key = (message["pageurl"].partition("?")[0], message.get("form"), message.get("type"))
        if not (form := forms.get(key)):
            form = forms[key] = _Form(_target_of(message, settings), message | {"fields": {}})
        form.jobs += 1
        form.names |= dict.fromkeys(message.get("fields", ()))
    return list(forms.values())


def _target_of(message: Json, settings: Settings) -> str | None:
    job = settings.with_defaults(parse_job(message))
    try:
        return settings.authorize(job.pageurl, job.submit_url, job.type, datetime.now(UTC))
    except Permanent:
        return None


def _name_unknown_columns(form: _Form, strict: bool, compare: Compare) -> bool:
    page = form.first["pageurl"].partition("?")[0]
    try:
        answer = compare(form.first | {"fields": dict.fromkeys(form.names, "")})
    except Refused:
        answer = {"problem": {"detail": "the stack refused to, as one of an earlier release does."}}
    except (DatabaseUnavailable, UserError) as error:
        answer = {"problem": {"detail": " ".join(str(error).split())}}
    if answer["problem"]:
        note(f"The columns were not compared with {page}: {answer['problem']['detail']}")
        return False
    for name, nearest in answer["unknown_fields"].items():
        note(f'The form at {page} has no field "{name}".' + (f' The nearest is "{nearest}".' if nearest else ""))
    if answer["unknown_fields"]:
        outcome = "Rows that fill such a column will fail" if strict else "Such a column is posted all the same"
        note(f"{outcome}. --ignore COLUMN leaves it out, and --map COLUMN=NAME renames it.")
    return bool(answer["unknown_fields"])
