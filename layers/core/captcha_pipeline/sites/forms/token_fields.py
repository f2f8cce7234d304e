"""Where in a form the token goes."""

from collections.abc import Collection
from typing import NamedTuple

from captcha_pipeline.model.captcha_types import TRAITS
from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.widgets import V3, Widget


class TokenFields(NamedTuple):
    names: tuple[str, ...] = ()
    candidates: tuple[str, ...] = ()  # if several could be the form's own; none of them is used


def token_fields(form: Form, job: Job, widget: Widget | None, filled: Collection[str]) -> TokenFields:
    if named := job.token_field or (widget and widget.token_field):
        return TokenFields((named,))
    usual = TRAITS[job.type].token_field
    if usual is None:
        return TokenFields()
    has_usual = any(control.name == usual for control in form.controls)
    own = [] if job.type is not V3 or has_usual else own_fields(form, filled)
    return TokenFields((usual,), tuple(own)) if len(own) > 1 else TokenFields((usual, *own))


def own_fields(form: Form, filled: Collection[str] = ()) -> list[str]:
    """The empty hidden inputs whose name, id or class says reCAPTCHA, or failing that CAPTCHA."""
    words = {
        control.name: " ".join(control.attributes.get(key, "") for key in ("name", "id", "class")).lower()
        for control in form.controls
        if control.kind == "hidden" and control.name and not (control.value or control.disabled)
        if control.name not in filled
    }
    says_recaptcha = [name for name, text in words.items() if "recaptcha" in text.replace("_", "").replace("-", "")]
    return says_recaptcha or [name for name, text in words.items() if "captcha" in text]
