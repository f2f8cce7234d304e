"""Finds a job's form on a page, and fills it with the job's fields and files."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.forms import blockers, steps
from captcha_pipeline.sites.forms.bodies import JSON, MULTIPART
from captcha_pipeline.sites.forms.control_names import Names
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.entries import Uploads
from captcha_pipeline.sites.forms.field_values import Filling, fill
from captcha_pipeline.sites.forms.form_choice import choose_form
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.submission import Submission, prepare
from captcha_pipeline.sites.forms.uploads import Contents, as_uploads, attach, bad_file
from captcha_pipeline.sites.site_session import require_declared

_MAX_SLIPS = 200  # keys compared with a step's fields
_NO_FORM = Form({})


@dataclass(frozen=True, repr=False)
class Draft:
    form: Form | None  # None for a post that the job describes by itself
    names: Names
    filling: Filling
    submission: Submission
    unplaced_fields: tuple[str, ...]
    unplaced_files: tuple[str, ...]
    unknown_keys: list[str]  # those that `strict` refuses


class Comparison(NamedTuple):
    unknown_fields: dict[str, str | None]  # each key that the form lacks, and the field that it is most like
    file_controls: list[str]


def find_form(page: Page, job: Job, target: Target, progress: steps.Progress | None = None) -> Form | None:
    """Raises Permanent, also if another check for bots guards the form."""
    if progress:
        form: Form | None = steps.next_form(page, job, progress)
    else:
        form = choose_form(page, job, signs_in=bool(target.sign_in), has_steps=bool(target.next_step))
    if form and form.other_check and job.type is not CaptchaType.NONE:
        raise blockers.blocked(f"the form on {page.where}", form.other_check)
    return form


def draft_post(
    page: Page, job: Job, target: Target, progress: steps.Progress | None = None, contents: Contents | None = None
) -> Draft:
    """Raises Permanent."""
    form = find_form(page, job, target, progress)
    names = page.names_in(form or _NO_FORM)
    given = steps.still_to_fill(names, job, progress) if progress else job.fields
    filling = fill(page, names, given, job.plain_fields)
    files = {key: job.files[key] for key in (progress.unplaced_files if progress else job.files)}
    uploads, unplaced_files = attach(names, files, contents)
    fields, submit_url = dict(filling.fields), None if progress else job.submit_url
    unplaced_fields = [key for key in filling.unknown if not progress or key in progress.unplaced_fields]
    unknown = _unknown_keys(form, names, job, target, unplaced_fields, filling.fields)
    if not target.next_step or form is None:  # no later step can take them
        if unplaced_files and not submit_url:
            found = ", ".join(printable(name, 60) for name in _file_controls(names)[:5]) or "none"
            raise bad_file(unplaced_files[0], f"is no name or label of a file control. The form has {found}.")
        fields |= {key: False if job.fields[key] is None else job.fields[key] for key in unplaced_fields}
        uploads |= {key: as_uploads(files[key], contents) for key in unplaced_files}
        unplaced_fields, unplaced_files = [], []
    submission = prepare(
        page,
        form,
        job.model_copy(update={"fields": fields, "submit_url": submit_url}),
        as_json=target.post_as == "json",
        strict=target.strict,
        is_later_step=progress is not None,
        usual_charset=target.charset,
    )
    require_declared(target, "submit_url" if submit_url else "the form's action", submission.action)
    if uploads:
        submission = _with_uploads(submission, uploads, is_posted_by_script=bool(submit_url))
    return Draft(form, names, filling, submission, tuple(unplaced_fields), tuple(unplaced_files), unknown)


def compare_keys(page: Page, job: Job, target: Target) -> Comparison:
    """No value is looked at. Raises Permanent."""
    form = find_form(page, job, target)
    names = page.names_in(form or _NO_FORM)
    meanings = {key: [meant.name for meant in names.meanings(key)] for key in job.fields if key != job.token_field}
    unplaced, filled = [key for key in meanings if not meanings[key]], set(chain(*meanings.values()))
    unknown = {key: names.nearest(key) for key in _unknown_keys(form, names, job, target, unplaced, filled)}
    unknown |= {key: f"files.{key}" for key, meant in meanings.items() if meant and all(map(names.takes_files, meant))}
    return Comparison(unknown, _file_controls(names))


def _unknown_keys(
    form: Form | None, names: Names, job: Job, target: Target, unplaced: list[str], filled: Collection[str]
) -> list[str]:
    """Of the keys that mean no control of this form, those that are surely mistakes."""
    if not (form and names.groups) or (job.submit_url and not form.fields):  # a script draws the fields
        return []
    if target.next_step:  # a later step may have them, but a slip would leave this step's field at its default
        return [key for key in unplaced[:_MAX_SLIPS] if names.misspelt(key, filled)]
    return unplaced


def _with_uploads(submission: Submission, uploads: Uploads, *, is_posted_by_script: bool) -> Submission:
    if submission.enctype == JSON:
        raise bad_file(next(iter(uploads)), 'cannot go in a JSON post. Remove it, or the target\'s post_as = "json".')
    if submission.enctype != MULTIPART and not is_posted_by_script:
        problem = f"would be sent by name only, since the form is not {MULTIPART}"
        raise bad_file(next(iter(uploads)), f"{problem}. If a script uploads it, give submit_url.")
    return replace(submission, uploads=uploads, enctype=MULTIPART)


def _file_controls(names: Names) -> list[str]:
    return [name for name, group in names.groups.items() if any(control.kind == "file" for control in group)]
