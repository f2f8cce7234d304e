"""A form and a widget as plain data, for a person to read. It holds no value but those offered as choices."""

from typing import Any

from captcha_pipeline.target.forms.controls import BOXES, SUBMIT_BUTTONS, Control
from captcha_pipeline.target.forms.submission import Submission
from captcha_pipeline.target.forms.widgets import V2, V3, Widget


def describe_form(submission: Submission) -> dict[str, Any]:
    return {
        "action": submission.action.without_query,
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


def describe_widget(widget: Widget) -> dict[str, Any]:
    likeliest = widget.types[0] if widget.types else None
    return {
        "type": likeliest.value if likeliest else None,
        "sitekey": widget.sitekey or None,
        "invisible": likeliest is V2 and widget.invisible,
        "action": widget.action if likeliest is V3 else None,
        "enterprise": widget.enterprise,
    }


def review_fields(submission: Submission, token_field: str | None) -> dict[str, list[str]]:
    """The job's names that the form lacks, and the required names that the post would leave empty."""
    groups = submission.form.by_name()
    filled = {entry.name for entry in submission.entries({}) if entry.value} | {token_field}
    ticked = {name for name, value in submission.fields.items() if value}
    return {
        "unknown_fields": [name for name in submission.fields if name not in groups] if groups else [],
        "missing_required": [name for name, group in groups.items() if _is_missing(group, filled, ticked)],
    }


def _is_missing(group: list[Control], filled: set[str | None], ticked: set[str]) -> bool:
    name = group[0].name
    required = [control for control in group if control.required]
    if required and required[0].kind in BOXES:  # a hidden input of the same name does not answer for the box
        return name not in filled or not (name in ticked or any(control.checked for control in group))
    return bool(required) and name not in filled
