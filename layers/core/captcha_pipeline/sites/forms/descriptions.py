"""A form and a widget as plain data, for a person to read. It holds no hidden input's value."""

from typing import Any

from captcha_pipeline.sites.forms.control_names import Meant, Names
from captcha_pipeline.sites.forms.controls import BOXES, SUBMIT_BUTTONS, Control
from captcha_pipeline.sites.forms.entries import Entry
from captcha_pipeline.sites.forms.field_values import choices, lone_checkbox, takes_several
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.submission import Submission
from captcha_pipeline.sites.forms.widgets import TURNSTILE, V2, V3, Widget

_MAX_KEY_LENGTH = 100


def describe_form(submission: Submission) -> dict[str, Any]:
    return {
        "action": submission.action.public,
        "method": "POST",
        "encoding": submission.enctype,
        "charset": submission.charset,
    }


def describe_controls(submission: Submission) -> list[dict[str, Any]]:
    """One item a name, in the page's order."""
    return [_describe_group(name, group) for name, group in submission.form.by_name().items()]


def _describe_group(name: str, group: list[Control]) -> dict[str, Any]:
    enabled = [control for control in group if not control.disabled]
    options = [control.value for control in enabled if control.kind in BOXES]
    options += (option.value for control in enabled for option in control.options if not option.disabled)
    return {
        "name": name,
        "kind": next((control.kind for control in group if control.kind != "hidden"), "hidden"),
        "required": any(control.required for control in group),
        "disabled": not enabled,
        "options": options,
        "has_default": any(any(control.defaults()) for control in enabled if control.kind not in SUBMIT_BUTTONS),
    }


def describe_fields(page: Page, names: Names, token_fields: tuple[str, ...]) -> list[dict[str, Any]]:
    """What a person fills in. `key` is how a job may call it: its label if that is short and unambiguous."""
    described = []
    for name, group in names.groups.items():
        shown = [control for control in group if control.is_field and not control.disabled]
        if not shown or name in token_fields or "__prefix__" in name:  # Django's hidden pattern for another row
            continue
        label = names.label(name)
        is_key = 0 < len(label) <= _MAX_KEY_LENGTH and names.meanings(label) == [Meant(name)]
        offered = [] if lone_checkbox(group) else choices(page, group)
        described.append(
            {
                "name": name,
                "label": label,
                "key": label if is_key else name,
                "kind": shown[0].kind,
                "required": any(control.required for control in group),
                "several": takes_several(group),
                "choices": [{"value": o.value, "label": o.label} for o in offered if o.value and not o.disabled],
            }
        )
    return described


def describe_entries(
    page: Page, names: Names, submission: Submission, token_fields: tuple[str, ...]
) -> list[dict[str, str]]:
    """What would be sent, less the page's hidden values and the token. An option has its caption as `shown`."""
    kept = {name for name, group in names.groups.items() if any(control.is_field for control in group)}
    kept = (kept | {*submission.fields, *submission.uploads}) - set(token_fields)
    entries = (entry for entry in submission.entries({}) if entry.name in kept)
    return [_describe_entry(page, names, entry) for entry in entries]


def _describe_entry(page: Page, names: Names, entry: Entry) -> dict[str, str]:
    described = {"name": entry.name, "label": names.label(entry.name), "value": entry.value}
    group = names.groups.get(entry.name, [])
    offered = [] if lone_checkbox(group) else choices(page, group)
    caption = next((option.label for option in offered if option.value == entry.value), "")
    return described | {"shown": caption} if caption and caption != entry.value else described


def describe_widget(widget: Widget, actions: list[str]) -> dict[str, Any]:
    likeliest = widget.types[0] if widget.types else None
    return {
        "type": likeliest.value if likeliest else None,
        "sitekey": widget.sitekey or None,
        "invisible": likeliest is V2 and widget.invisible,
        "action": actions[0] if likeliest in (V3, TURNSTILE) and len(actions) == 1 else None,
        "enterprise": widget.enterprise,
    }
