"""A form in several steps: which form of a reply goes on with it, and which step has the widget."""

from dataclasses import dataclass

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.captcha_types import TRAITS
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms import blockers, button_words, form_choice, purposes
from captcha_pipeline.sites.forms.control_names import Names
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.entries import Value
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.token_fields import own_fields
from captcha_pipeline.sites.forms.widgets import V3


@dataclass(frozen=True, repr=False)
class Progress:
    """What the steps so far have done."""

    action: Url  # of the last one
    form_id: str | None
    unplaced_fields: tuple[str, ...]  # keys for which none had a control
    unplaced_files: tuple[str, ...]
    is_solved: bool


def next_form(page: Page, job: Job, progress: Progress) -> Form:
    """Raises Permanent."""
    selected = page.select_forms(job.form) if job.form else []
    forms = selected or [form for form in page.forms if not _is_unrelated(page, form, progress)]
    forms = [form for form in forms if purposes.posts(form) and not _only_retreats(page, form)]
    ranks = {form: _rank(page, form, progress) for form in forms[: form_choice.MAX_COMPARED]}
    if not ranks:
        if check := blockers.in_place_of_page(page.html):
            raise blockers.blocked(page.where, check)
        # Not its heading, which may repeat the job's values.
        problem = f"the reply from {page.where} matches next_step, but holds no form that goes on"
        raise Permanent(Reason.BAD_FORM, f"{problem}. Fix that rule; a step that a script draws cannot be posted.")
    best = [form for form in ranks if ranks[form] == max(ranks.values())]
    if len(best) > 1:
        problem = f"the next step on {page.where} has {len(best)} forms that could go on ({purposes.listed(best)})"
        fix = f"Narrow form, now {printable(job.form)}." if job.form else "Give form a selector for each step's form."
        raise Permanent(Reason.BAD_FORM, f"{problem}. {fix}")
    return best[0]


def still_to_fill(names: Names, job: Job, progress: Progress) -> dict[str, Value]:
    """A step that carries an earlier answer in a hidden input has it as the site wants it."""

    def is_carried(key: str) -> bool:
        controls = (control for meant in names.meanings(key) for control in names.groups[meant.name])
        return key not in progress.unplaced_fields and all(control.kind == "hidden" for control in controls)

    return {key: value for key, value in job.fields.items() if not is_carried(key)}


def needs_token(page: Page, form: Form | None, job: Job, progress: Progress | None) -> bool:
    """Many sites load a widget's script on every page, so that alone is not enough."""
    if job.image_selector:
        return bool(page.select_images(job.image_selector))
    if form is None or any(widget.form is form for widget in page.widgets):
        return True
    if progress and progress.is_solved:
        return False
    token_field = job.token_field or TRAITS[job.type].token_field
    if any(control.name == token_field for control in form.controls):
        return True
    loose = [widget for widget in page.widgets if widget.form is None]
    if job.type is V3:
        return bool(own_fields(form) or page.actions_for(form) or any(not widget.is_script for widget in loose))
    return any(widget.may_be(job.type) for widget in loose) or bool(job.sitekey and page.vendors)


def _is_unrelated(page: Page, form: Form, progress: Progress) -> bool:
    return purposes.is_on_any_page(form) and purposes.action_of(form, page) != progress.action


def _only_retreats(page: Page, form: Form) -> bool:
    return bool(form.buttons) and all(button_words.retreats(page, button) for button in form.buttons)


def _rank(page: Page, form: Form, progress: Progress) -> tuple[int, ...]:
    """A review page may repeat the first form, for corrections, beside the one that confirms."""
    return (
        form_choice.held(page, form, [*progress.unplaced_fields, *progress.unplaced_files]),
        any(
            not (button_words.retreats(page, button) or button_words.is_secondary(page, button))
            for button in form.buttons
        ),
        not progress.is_solved and any(widget.form is form for widget in page.widgets),
        bool(progress.form_id) and form.attributes.get("id") == progress.form_id,
        purposes.action_of(form, page) == progress.action,
    )
