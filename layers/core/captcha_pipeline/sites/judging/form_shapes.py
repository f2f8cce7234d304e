"""Tells a form that is shown again from another step, though its tokens, counters and action change each time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms import purposes
from captcha_pipeline.sites.forms.controls import Control, Form
from captcha_pipeline.sites.forms.page import Page

_STEP_WORD = re.compile("step|stage|page|phase|screen|confirm|review", re.IGNORECASE)
_CHANGES_BY_ITSELF = re.compile("token|nonce|csrf|hash|time|load|url|ref|id$|key$", re.IGNORECASE)
_STEP_VALUE = re.compile(r"\d{1,2}|[A-Za-z_-]{1,30}\d?")


@dataclass(frozen=True, repr=False)
class FormShape:
    fields: frozenset[str]  # the names of what a person fills in
    step: frozenset[tuple[str, str]]  # the hidden controls and buttons that name a step, as step=2 does
    rest: tuple[object, ...]  # what else tells one form without fields from another
    takes_unsent_values: bool = False  # it has a control for a key of the job's that no earlier step took

    @classmethod
    def of(cls, page: Page, form: Form, *, takes_unsent_values: bool = False) -> Self:
        fields = frozenset(control.name for control in form.fields)
        others = [control for control in form.controls if not control.is_field]
        step = frozenset((control.name, control.value) for control in others if _names_a_step(control))
        if fields:
            return cls(fields, step, (), takes_unsent_values)
        action = purposes.action_of(form, page) if form.attributes.get("action") else None
        captions = [caption for button in form.buttons for caption in page.captions.of(button)]
        path = re.sub(r"\d{3,}", "", action.public) if action else ""
        return cls(fields, step, (path, *captions, frozenset(control.name for control in others)))

    def is_shown_again_as(self, other: "FormShape") -> bool:
        """With its errors, a form may gain a field, such as a CAPTCHA's."""
        return self.fields <= other.fields if self.fields else self == other

    def repeats(self, posted: "FormShape") -> bool:
        """Shown again, a form may have a field more or less. A step that asks for more of the job is a new one."""
        if not (self.fields and posted.fields):
            return self == posted
        is_alike = self.fields <= posted.fields or (self.fields > posted.fields and not self.takes_unsent_values)
        return is_alike and self.step == posted.step


def shows_again(page: Page, posted: Sequence[FormShape]) -> bool:
    """An error page has the theme's forms too, and a newsletter's may ask for all that a short form does."""
    shapes = ((FormShape.of(page, form), form) for form in page.forms if not purposes.is_search_box(form))
    return any(
        one.fields == shape.fields if shape.fields and purposes.is_incidental(form) else one.is_shown_again_as(shape)
        for shape, form in shapes
        for one in posted
    )


def first_posting_form(page: Page) -> FormShape:
    """For a reply that is judged without its job. Raises Permanent."""
    for form in page.forms:
        if purposes.posts(form) and not purposes.is_on_any_page(form):
            return FormShape.of(page, form)
    raise Permanent(Reason.BAD_FORM, "the reply matches next_step, but holds no form that goes on")


def _names_a_step(control: Control) -> bool:
    is_named_so = _STEP_WORD.search(f"{control.name} {control.value}") and not _CHANGES_BY_ITSELF.search(control.name)
    return bool(control.name and is_named_so and _STEP_VALUE.fullmatch(control.value))
