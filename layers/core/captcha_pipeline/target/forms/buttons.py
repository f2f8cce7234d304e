"""Which of a form's submit buttons a person would press."""

import re
from collections.abc import Callable

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.target.forms.controls import SUBMIT_BUTTONS, Control, Form
from captcha_pipeline.target.forms.entries import Fields
from captcha_pipeline.target.forms.page import Page

# Whole captions, so that "Cancel my order" is no match.
_RETREATS = re.compile(
    r"(go )?back|prev(ious)?( step| page)?|first step|cancel|edit|reset|clear|start over|(log|sign) ?out"
)
_RETREATING_NAMES = re.compile(r"(^|[\W_])(btn)?(back|prev|previous|cancel|goto_step)(btn|button)?$")
_ERRANDS = re.compile(
    r"(show )?preview|show changes|save( as)? draft|save (and|&) continue later|upload|remove|add (another|more|row).*"
    r"|(refresh|reload|new)( captcha| code| image)?"
)
_SEARCHES = re.compile(r"search|find|go")
_OVERRIDES = ("formaction", "formmethod", "formenctype")


def choose_button(page: Page, form: Form, fields: Fields, *, strict: bool, is_later_step: bool) -> Control | None:
    """The one that the job names, else the one that belongs with the widget. Raises Permanent if that is unclear."""
    if named := _named(form, fields):
        return named
    widget = next((widget.position for widget in page.widgets if widget.form is form and widget.position), None)
    # A widget's callback often enables the button beside it.
    buttons = [button for button in form.buttons if widget or not button.disabled]
    buttons = [button for button in buttons if fields.get(button.name) is not False] or buttons
    if is_later_step:
        buttons = [button for button in buttons if not retreats(page, button)]
    if own := [button for button in buttons if button.position == widget]:
        return own[0]
    filled = max((control.position for control in form.fields if control.name in fields), default=None)
    anchor = widget or filled
    if len(set(map(_effect, buttons))) < 2 or (anchor is None and not is_later_step):
        return next(iter(buttons), None)
    buttons = _prefer(buttons, lambda button: not retreats(page, button))
    buttons = _prefer(buttons, lambda button: not runs_an_errand(page, button))
    if anchor:
        buttons = _nearest(page, form, buttons, anchor, filled or 0)
    buttons = _prefer(buttons, lambda button: not button.disabled)
    if len(set(map(_effect, buttons))) == 1 or (not strict and _are_one_row_with_the_default(form, buttons)):
        return buttons[0]
    raise _unclear(page, buttons)


def retreats(page: Page, button: Control) -> bool:
    return _says(_RETREATS, page, button) or bool(_RETREATING_NAMES.search(button.name[-40:].lower()))


def runs_an_errand(page: Page, button: Control) -> bool:
    """It does something for the form, short of sending it."""
    return "formnovalidate" in button.attributes or _says(_ERRANDS, page, button)


def _named(form: Form, fields: Fields) -> Control | None:
    others = {control.name for control in form.controls if control.kind not in SUBMIT_BUTTONS}
    named = [
        button for button in form.buttons if button.name not in others and fields.get(button.name, False) is not False
    ]
    return next(iter([button for button in named if fields[button.name] == button.value] or named), None)


def _nearest(page: Page, form: Form, buttons: list[Control], anchor: int, last_filled: int) -> list[Control]:
    """In the smallest part of the page around the anchor, after the job's fields, with no other field between."""
    buttons = _prefer(buttons, lambda button: button.position > last_filled)
    depths = page.shared_depths(anchor)
    deepest = max(depths[button.position] for button in buttons)
    buttons = [button for button in buttons if depths[button.position] == deepest]
    buttons = _prefer(buttons, lambda button: not _says(_SEARCHES, page, button))
    start = max(anchor, last_filled)
    next_field = min((field.position for field in form.fields if field.position > start), default=len(page.html))
    return _prefer(buttons, lambda button: start < button.position < next_field)


def _are_one_row_with_the_default(form: Form, buttons: list[Control]) -> bool:
    """The default is the one that Enter presses."""
    default = next((button for button in form.buttons if not button.disabled), None)
    between = any(buttons[0].position < field.position < buttons[-1].position for field in form.fields)
    return buttons[0] is default and not between


def _prefer(buttons: list[Control], is_better: Callable[[Control], bool]) -> list[Control]:
    return list(filter(is_better, buttons)) or buttons


def _says(words: re.Pattern[str], page: Page, button: Control) -> bool:
    captions = page.captions.of(button)
    return any(words.fullmatch(" ".join(re.findall(r"[\w&]+", caption.lower()))) for caption in captions)


def _effect(button: Control) -> tuple[str | bool | None, ...]:
    """Buttons with the same effect make the same post."""
    overrides = map(button.attributes.get, _OVERRIDES)
    return button.name, button.name and button.value, button.kind, *overrides


def _unclear(page: Page, buttons: list[Control]) -> Permanent:
    captions = (next(iter(page.captions.of(button)), button.name) for button in buttons[:5])
    listed = ", ".join(f'"{printable(caption, 40)}"' for caption in captions)
    return Permanent(
        Reason.BAD_FORM,
        f"the form on {page.where} has {len(buttons)} buttons that could send it ({listed}). "
        "Add the name or label of one to the job's fields, with the value true.",
    )
