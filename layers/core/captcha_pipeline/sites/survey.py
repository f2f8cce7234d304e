"""What `init` and `check` learn from a blank page: its form, its fields, and the settings that suit them."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from captcha_pipeline.base.validation import printable
from captcha_pipeline.config import Target
from captcha_pipeline.model.captcha_types import TRAITS, CaptchaType
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.job import Job
from captcha_pipeline.sites.form_draft import draft_post, find_form
from captcha_pipeline.sites.forms import challenges, descriptions, purposes
from captcha_pipeline.sites.forms.buttons import choose_button
from captcha_pipeline.sites.forms.controls import Form
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.token_fields import TokenFields, own_fields, token_fields
from captcha_pipeline.sites.forms.widgets import V2, V3, Widget
from captcha_pipeline.sites.judging import page_meets

_PICTURES = ("img.captcha", "img#captcha", *(f'img[{key}*="captcha" i]' for key in ("class", "id", "src", "alt")))
_NO_CAPTCHA = "the page shows no sign of a CAPTCHA. If a script or a later step adds one, set type to its type."
_ONE_OF_SEVERAL_STEPS = (
    "this is the first of several steps, and has no CAPTCHA. If a later one has another type than recaptcha_v2, "
    'set type; if none has any, set type = "none".'
)


class Survey(NamedTuple):
    description: dict[str, Any]  # JSON-ready. Its `proposal` holds the keys of a target that suits the page.
    job: Job  # with what the page says in place of what the job and its target leave open


def survey(page: Page, job: Job, target: Target) -> Survey:
    """`job` has no fields, and has its target's defaults. Raises Permanent if there is no one form to post."""
    is_open = target.type is None and not job.image_selector
    if is_open:
        holds_widget = any(widget.form for widget in page.widgets)
        job = job.model_copy(update={"type": V3 if page.widgets and not holds_widget else V2})
    form = find_form(page, job, target)
    assert form  # only a job with submit_url needs none
    widget = None if job.image_selector else challenges.likeliest_widget(page, form, job)
    if is_open:
        job = job.model_copy(update=_challenge_keys(page, form, widget))
    elif job.image_selector and not job.token_field:
        job = job.model_copy(update={"token_field": _answer_field(form)})
    draft = draft_post(page, job, target.model_copy(update={"strict": False}))
    token = TokenFields() if job.type is CaptchaType.NONE else token_fields(form, job, widget, ())
    actions = challenges.stated_actions(page, form, widget, job.type) if widget else []
    description = {
        "page": page.url.public,
        "form": descriptions.describe_form(draft.submission),
        "controls": descriptions.describe_controls(draft.submission),
        "fields": descriptions.describe_fields(page, draft.names, token.names),
        "widget": descriptions.describe_widget(widget, actions) if widget else None,
        "token_fields": list(token.names),
        "proposal": _proposal(page, form, job, target, token),
        "warnings": [
            *_form_warnings(form, job, target, token, actions),
            *_button_warnings(page, form, target),
            *_rule_warnings(page, target),
        ],
    }
    return Survey(description, job)


def _rule_warnings(page: Page, target: Target) -> list[str]:
    return [
        f"{key} already matches the blank page. Only what is new in a reply counts, so posts may end unknown. "
        "Choose words or an element that only that outcome shows."
        for key in ("success", "failure", "invalid", "next_step")
        if (rules := getattr(target, key)) and page_meets(rules, page)
    ]


def _button_warnings(page: Page, form: Form, target: Target) -> list[str]:
    """As for a job that fills every field."""
    try:
        fields = dict.fromkeys((field.name for field in form.fields), "")
        choose_button(page, form, fields, strict=target.strict, is_later_step=False)
    except Permanent as unclear:
        return [unclear.detail]
    return []


def _challenge_keys(page: Page, form: Form, widget: Widget | None) -> dict[str, Any]:
    is_drawn = widget and not widget.is_script
    if not is_drawn and (answer := _answer_field(form)) and (picture := _picture(page, form)):
        return {"type": CaptchaType.IMAGE, "image_selector": picture, "token_field": answer}
    if widget:
        return {"type": widget.types[0] if widget.types else V2}
    has_signs = page.vendors or own_fields(form) or re.search("captcha|turnstile", page.html, re.IGNORECASE)
    return {"type": V2 if has_signs else CaptchaType.NONE}


def _answer_field(form: Form) -> str | None:
    boxes = {field.name for field in form.fields if field.kind == "text" and "captcha" in field.name.lower()}
    return boxes.pop() if len(boxes) == 1 else None


def _picture(page: Page, form: Form) -> str | None:
    owners = ([owner for _, owner in page.select_images(selector)] for selector in _PICTURES)
    return next((selector for selector, found in zip(_PICTURES, owners, strict=True) if found.count(form) == 1), None)


def _proposal(page: Page, form: Form, job: Job, target: Target, token: TokenFields) -> dict[str, str]:
    """No action: one that the page states is read anew by each job."""
    own_field = next((name for name in token.names if name != TRAITS[job.type].token_field), None)
    keys = {
        "type": None if job.type is CaptchaType.NONE and target.next_step else job.type.value,
        "form": job.form or _selector(page, form),
        "token_field": own_field,
        "image_selector": job.image_selector,
    }
    return {key: value for key, value in keys.items() if value and value.isprintable() and len(value) <= 1000}


def _selector(page: Page, form: Form) -> str | None:
    """Only for a page with several forms."""
    with suppress(Permanent):  # too large for a selector
        for selector in purposes.selectors_for(form) if len(page.forms) > 1 else ():
            if page.select_forms(selector) == [form]:
                return selector
    return None


def _form_warnings(form: Form, job: Job, target: Target, token: TokenFields, actions: list[str]) -> list[str]:
    warnings = []
    if job.type is V3 and not job.action and len(actions) != 1:
        found = f"several reCAPTCHA v3 actions ({_listed(actions)})" if actions else "no reCAPTCHA v3 action"
        example = printable(actions[0]) if actions else "submit"
        warnings.append(
            f"the page states {found} for this form, and the site may refuse a token made for another. "
            f'Set the one that its script passes to grecaptcha.execute, as in action = "{example}".'
        )
    if token.candidates:
        warnings.append(f"the token could go in any of {_listed(token.candidates)}. Set token_field to the right one.")
    if purposes.is_sign_in(form):
        warnings.append("this looks like a sign-in form. If your form lies behind it, add sign_in to the target.")
    if job.type is CaptchaType.NONE and target.type is None:
        warnings.append(_ONE_OF_SEVERAL_STEPS if target.next_step else _NO_CAPTCHA)
    return warnings


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(printable(name, 60) for name in names[:10])
