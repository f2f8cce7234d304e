"""What a form is for, as far as its markup tells, and how to point at it."""

import re

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import printable
from captcha_pipeline.sites.forms.controls import BOXES, Control, Form
from captcha_pipeline.sites.forms.page import Page

_INCIDENTAL = re.compile(r"newsletter|subscri|search|log.?(out|off)|sign.?out|setlang|language|cookie", re.IGNORECASE)
_MADE_FOR_ONE_LOAD = re.compile(r"(?=[a-f]{0,7}[0-9])[0-9a-f]{8}|jsessionid", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[A-Za-z_][\w-]{0,59}", re.ASCII)


def posts(form: Form) -> bool:
    methods = [form.attributes.get("method"), *(button.attributes.get("formmethod") for button in form.buttons)]
    return "post" in (method.lower() for method in methods if method)


def is_search_box(form: Form) -> bool:
    lines = _typed_fields(form)
    is_small = len(lines) <= 1 and all(control.kind in ("text", "search") for control in lines)
    return not posts(form) and (is_small or _says(_INCIDENTAL, form))


def is_incidental(form: Form) -> bool:
    """A small form that a theme puts on every page, such as a newsletter's or a sign-out button."""
    lines = _typed_fields(form)
    is_small = len(lines) <= 2 and all(control.kind != "textarea" for control in lines)
    return is_small and (form.in_margin or _says(_INCIDENTAL, form))


def passwords(form: Form) -> list[Control]:
    return [control for control in form.fields if control.kind == "password" and not control.disabled]


def is_sign_in(form: Form) -> bool:
    """An account's name, its password, and at most a CAPTCHA's answer."""
    others = [control for control in _typed_fields(form) if "captcha" not in control.name.lower()]
    return len(passwords(form)) == 1 and len(others) <= 2


def is_on_any_page(form: Form) -> bool:
    return is_incidental(form) or is_sign_in(form)


def action_of(form: Form, page: Page) -> Url | None:
    try:
        return page.resolve(action) if (action := form.attributes.get("action")) else page.url
    except ValueError:
        return None


def selectors_for(form: Form) -> list[str]:
    """Those that may single it out, the most lasting first. An action's query and session id are left out."""
    attributes, action = form.attributes, re.split(r"[?#;]|/\(", form.attributes.get("action", ""))[0]
    found = [f"#{attributes['id']}"] if _PLAIN_WORD.fullmatch(attributes.get("id", "")) else []
    found += [f'form[name="{name}"]' for name in [attributes.get("name", "")] if _is_quotable(name)]
    found += [f'form[action^="{action}"]'] if _is_quotable(action) else []
    found += [f"form.{name}" for name in attributes.get("class", "").split()[:3] if _PLAIN_WORD.fullmatch(name)]
    found += [f'form:has([name="{field.name}"])' for field in form.fields[:5] if _is_quotable(field.name)]
    return sorted(found, key=lambda selector: bool(_MADE_FOR_ONE_LOAD.search(selector)))


def listed(forms: list[Form]) -> str:
    return ", ".join(printable(next(iter(selectors_for(form)), "form"), 80) for form in forms[:5])


def _is_quotable(text: str) -> bool:
    return 0 < len(text) <= 200 and text.isprintable() and not set(text) & set('"\\')


def _typed_fields(form: Form) -> list[Control]:
    return [control for control in form.fields if control.kind not in (*BOXES, "select")]


def _says(words: re.Pattern[str], form: Form) -> bool:
    texts = (form.attributes.get(key, "") for key in ("id", "name", "class", "role"))
    path_end = form.attributes.get("action", "").partition("?")[0].rstrip("/").rpartition("/")[2]
    return bool(words.search(" ".join((*texts, path_end)).lower().replace("research", "")))
