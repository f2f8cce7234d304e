"""Which of a form's submit buttons a person would press."""

from collections.abc import Callable
from math import inf

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.button_words import (
    goes_on,
    is_secondary,
    may_send,
    plainly_does_not_send,
    retreats,
    searches,
    sends,
)
from captcha_pipeline.sites.forms.controls import BOXES, SUBMIT_BUTTONS, Control, Form
from captcha_pipeline.sites.forms.entries import Fields
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.html.document import ancestors

_OVERRIDES = ("formaction", "formmethod", "formenctype")
# ASP.NET Web Forms wraps the whole page in one form, which a link can send by putting its own name in this field.
_LINK_FIELD = "__EVENTTARGET"


def choose_button(page: Page, form: Form, fields: Fields, *, strict: bool, is_later_step: bool) -> Control | None:
    """The one that the job names, else the one that belongs with the widget. Raises Permanent if that is unclear."""
    if named := _named(form, fields):
        return named
    links_can_send = any(control.name == _LINK_FIELD for control in form.controls)
    if links_can_send and fields.get(_LINK_FIELD):
        return None
    widget = next((widget.position for widget in page.widgets if widget.form is form and widget.position), None)
    button = _likeliest(page, form, fields, widget, strict=strict, is_later_step=is_later_step)
    if links_can_send and button and _serves_other_fields(page, form, fields, widget, button):
        raise Permanent(
            Reason.BAD_FORM,
            f"the nearest button on {page.where} ({_caption(page, button)}) belongs to another part of the page. "
            f"If a link sends the form, add the field {_LINK_FIELD} to the job, with the name in the link's "
            "__doPostBack(...). Else add the button's name or label to the job's fields, with the value true.",
        )
    return button


def _likeliest(
    page: Page, form: Form, fields: Fields, widget: int | None, *, strict: bool, is_later_step: bool
) -> Control | None:
    # A widget's callback often enables the button beside it.
    buttons = [button for button in form.buttons if widget or not button.disabled]
    buttons = [button for button in buttons if fields.get(button.name) is not False] or buttons
    if own := [button for button in buttons if button.position == widget]:
        return own[0]
    likely = _likely(page, form, fields, buttons, widget, is_later_step=is_later_step)
    if not likely or _have_one_effect(buttons):
        return next(iter(likely), None)
    default = buttons[0]  # the one that Enter presses
    is_doubted = retreats(page, default) or is_secondary(page, default)
    # A caption is only a guess, and what it would press in place of the default may do harm.
    if (
        _effect(default) not in map(_effect, likely)
        and (is_doubted or searches(page, default))
        and _are_one_row(form, [default, likely[0]], widget)
        and not plainly_does_not_send(page, default, is_later_step=is_later_step)
    ):
        likely = [default, *likely]
    starts_their_row = likely[0] is default and not is_doubted and _are_one_row(form, likely, None)
    if _have_one_effect(likely) or (starts_their_row and (not strict or _only_the_first_sends(page, likely))):
        return likely[0]
    raise _unclear(page, likely)


def _likely(
    page: Page, form: Form, fields: Fields, buttons: list[Control], widget: int | None, *, is_later_step: bool
) -> list[Control]:
    """Those that remain once captions and places have had their say."""
    if is_later_step:
        buttons = [button for button in buttons if not retreats(page, button)]
    filled = max((control.position for control in form.fields if control.name in fields), default=None)
    anchor = widget or filled
    if _have_one_effect(buttons) or (anchor is None and not is_later_step):
        return buttons[:1]
    buttons = _prefer(buttons, lambda button: not retreats(page, button))
    buttons = _prefer(buttons, lambda button: not is_secondary(page, button))
    if anchor:
        buttons = _nearest(page, form, buttons, anchor, filled or 0)
    return _prefer(buttons, lambda button: not button.disabled)


def _only_the_first_sends(page: Page, buttons: list[Control]) -> bool:
    first, *others = buttons
    return (sends(page, first) or goes_on(page, first)) and not any(may_send(page, other) for other in others)


def _serves_other_fields(page: Page, form: Form, fields: Fields, widget: int | None, button: Control) -> bool:
    """As a search box's before the job's fields, or a newsletter's after them and outside their part of the page."""
    filled = [control.position for control in form.fields if control.name in fields]
    if not filled:
        return False
    ours = [*filled, widget] if widget else filled
    typed = [control.position for control in form.fields if control.kind not in (*BOXES, "select")]
    if button.position < min(ours):
        return any(position < button.position for position in typed)
    if not any(max(ours) < position < button.position for position in typed):
        return False
    depths = _shared_depths(page, max(ours), [button.position, *filled])
    return depths[button.position] < min(depths[place] for place in filled)


def _named(form: Form, fields: Fields) -> Control | None:
    others = {control.name for control in form.controls if control.kind not in SUBMIT_BUTTONS}
    named = [
        button for button in form.buttons if button.name not in others and fields.get(button.name, False) is not False
    ]
    return next(iter([button for button in named if fields[button.name] == button.value] or named), None)


def _nearest(page: Page, form: Form, buttons: list[Control], anchor: int, last_filled: int) -> list[Control]:
    """In the smallest part of the page around the anchor, after the job's fields, with no other field between."""
    buttons = _prefer(buttons, lambda button: button.position > last_filled)
    depths = _shared_depths(page, anchor, [button.position for button in buttons])
    deepest = max(depths[button.position] for button in buttons)
    buttons = [button for button in buttons if depths[button.position] == deepest]
    buttons = _prefer(buttons, lambda button: not searches(page, button))
    start = max(anchor, last_filled)
    next_field = min((field.position for field in form.fields if field.position > start), default=inf)
    return _prefer(buttons, lambda button: start < button.position < next_field)


def _shared_depths(page: Page, anchor: int, positions: list[int]) -> dict[int, int]:
    """For each element, how many ancestors it shares with the anchor."""
    path = [node.mem_id for node in ancestors(page.element_at(anchor))]
    depths = {key: len(path) - number for number, key in enumerate(path)}
    return {
        position: next(
            (depths[node.mem_id] for node in ancestors(page.element_at(position)) if node.mem_id in depths), 0
        )
        for position in positions
    }


def _are_one_row(form: Form, buttons: list[Control], widget: int | None) -> bool:
    """No field lies between them, nor the widget."""
    others = [*(field.position for field in form.fields if not field.is_hidden), widget or 0]
    return not any(buttons[0].position < position < buttons[-1].position for position in others)


def _have_one_effect(buttons: list[Control]) -> bool:
    return len(set(map(_effect, buttons))) < 2


def _prefer(buttons: list[Control], is_better: Callable[[Control], bool]) -> list[Control]:
    return list(filter(is_better, buttons)) or buttons


def _effect(button: Control) -> tuple[str | bool | None, ...]:
    """Buttons with the same effect make the same post."""
    overrides = map(button.attributes.get, _OVERRIDES)
    return button.name, button.name and button.value, button.kind, *overrides


def _caption(page: Page, button: Control) -> str:
    return f'"{printable(next(iter(page.captions.of(button)), button.name), 40)}"'


def _unclear(page: Page, buttons: list[Control]) -> Permanent:
    listed = ", ".join(_caption(page, button) for button in buttons[:5])
    return Permanent(
        Reason.BAD_FORM,
        f"the form on {page.where} has {len(buttons)} buttons that could send it ({listed}). "
        "Add the name or label of one to the job's fields, with the value true. For a whole file: --set LABEL=true",
    )
