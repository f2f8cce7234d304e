"""What a visit's posts send, as a person would read it from the form."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from captcha_pipeline.config import Target
from captcha_pipeline.model.filing import Sent, SentFile, SentValue
from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.forms.control_names import comparable
from captcha_pipeline.sites.forms.field_values import choices, is_choice, lone_checkbox
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.post_plan import Plan


def describe_sent(steps: Sequence[tuple[Page, Plan]], job: Job, target: Target) -> Sent:
    """A job with no files, at a target that keeps no values, costs no reading of labels."""
    return Sent(
        page=steps[0][0].url.public,
        account=target.sign_in.user if target.sign_in else None,
        files=[file for step in steps for file in _files(*step)],
        password_keys=[key for step in steps for key in _password_keys(*step, job)],
        values=[value for step in steps for value in _values(*step)] if target.record_days else None,
    )


def _files(page: Page, plan: Plan) -> Iterator[SentFile]:
    for name, uploads in plan.submission.uploads.items():
        label = page.names_in(plan.submission.form).label(name) or name
        yield from (SentFile(label, one.name, len(one.content), sha256(one.content).hexdigest()) for one in uploads)


def _password_keys(page: Page, plan: Plan, job: Job) -> list[str]:
    form = plan.submission.form
    if not (boxes := {control.name for control in form.controls if control.kind == "password"}):
        return []
    return [key for key in job.fields if any(meant.name in boxes for meant in page.names_in(form).meanings(key))]


def _values(page: Page, plan: Plan) -> Iterator[SentValue]:
    """The form's own defaults too, since the site got them. An unticked box sends nothing, and is listed as such."""
    submission, names = plan.submission, page.names_in(plan.submission.form)
    sent: dict[str, list[str]] = {name: [] for name in names.groups}
    for entry in submission.entries({}):
        if not entry.file:
            sent.setdefault(entry.name, []).append(entry.value)
    for name, values in sent.items():
        group = names.groups.get(name, [])
        kinds = {
            control.kind
            for control in group
            if control.is_field and (name in submission.fields or not control.is_hidden)
        }
        is_on_the_form = kinds - {"file"} if group else name in submission.fields  # a job may add to what a form has
        if not is_on_the_form or "password" in kinds or name in plan.token_fields.names:
            continue
        for twin in (control for control in group if control.kind == "hidden" and control.value in values):
            if twin.value in values and (len(values) > 1 or name not in submission.fields):
                values.remove(twin.value)
        label = names.label(name)
        if box := lone_checkbox(group):
            is_ticked = box.value in values
            yield SentValue(name, label, values[-1] if values else "", "ticked" if is_ticked else "not ticked")
            continue
        captions = {option.value: option.label for option in choices(page, group)} if group and is_choice(group) else {}
        for value in values:
            caption = captions.get(value, "")
            yield SentValue(
                name, label, value, caption if caption and comparable(caption) != comparable(value) else None
            )
