"""From a job's fields, as a person writes them, to the names and values that the form sends."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from captcha_pipeline.base.validation import printable
from captcha_pipeline.model.failures import Permanent
from captcha_pipeline.model.states import Reason
from captcha_pipeline.sites.forms.control_names import Meant, Names, comparable
from captcha_pipeline.sites.forms.controls import BOXES, SUBMIT_BUTTONS, Control, Option
from captcha_pipeline.sites.forms.entries import Value
from captcha_pipeline.sites.forms.page import Page

_CHOICES_SHOWN = 8
_SEPARATORS = (r"[;\n]", ", ")  # a bare comma may be a decimal one
_PLAIN_KINDS = ("number", "range", "date", "month", "time", "datetime-local")
_TICKS = dict.fromkeys(("yes", "y", "true", "x", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


@dataclass(repr=False)
class Filling:
    fields: dict[str, Value] = field(default_factory=dict)  # by name
    keys: dict[str, str] = field(default_factory=dict)  # how the job spells each name
    unknown: list[str] = field(default_factory=list)  # keys that mean no control


def fill(page: Page, names: Names, fields: Mapping[str, Value | None], plain: Mapping[str, str]) -> Filling:
    """`plain` has numbers and dates as their controls take them. Raises Permanent for what is ambiguous."""
    filling = Filling()
    given: dict[str, dict[Control | None, tuple[str, Value]]] = {}
    for key, value in fields.items():
        meant = names.find(key)
        if meant is None:
            filling.unknown.append(key)
            continue
        rivals = given.setdefault(meant.name, {})
        if rival := _rival(rivals, meant):
            raise _bad_field(key, f"and fields.{printable(rival)} mean the same control. Keep one.")
        controls = [meant.control] if meant.control else names.groups[meant.name]
        if key in plain and any(control.kind in _PLAIN_KINDS for control in controls):
            value = plain[key]
        elif isinstance(value, bool):
            value = _true_or_false(page, controls, key, value)
        rivals[meant.control] = (key, False if value is None else value)
        filling.keys.setdefault(meant.name, key)
    for name, parts in given.items():
        group = names.groups[name]
        filling.fields[name] = _value(page, group, *parts[None]) if None in parts else _from_parts(page, group, parts)
    return filling


def choices(page: Page, group: list[Control]) -> list[Option]:
    """What the selects and boxes of one name offer."""
    offered = [option for control in group for option in control.options]
    for box in (control for control in group if control.kind in BOXES):
        offered.append(Option(box.value, box.checked, box.disabled, page.captions.of_option(box)))
    return offered


def listed_choices(page: Page, group: list[Control]) -> str:
    """For a message."""
    labels = [option.label or option.value for option in choices(page, group) if option.value and not option.disabled]
    more = f" and {len(labels) - _CHOICES_SHOWN} more" if len(labels) > _CHOICES_SHOWN else ""
    return (", ".join(printable(label, 40) for label in labels[:_CHOICES_SHOWN]) or "the page offers none") + more


def offered_values(group: list[Control]) -> set[str]:
    boxes = {control.value for control in group if control.kind in BOXES}
    return boxes | {option.value for control in group for option in control.options}


def is_choice(group: list[Control]) -> bool:
    kinds = {control.kind for control in group} - {"hidden"}
    return bool(kinds) and kinds <= {"select", *BOXES}


def lone_checkbox(group: list[Control]) -> Control | None:
    shown = [control for control in group if control.kind != "hidden"]
    return shown[0] if len(shown) == 1 and shown[0].kind == "checkbox" else None


def takes_several(group: list[Control]) -> bool:
    shown = [control for control in group if control.is_field and control.kind != "radio"]
    return len(shown) > 1 or any(control.kind == "select" and "multiple" in control.attributes for control in shown)


def _rival(rivals: dict[Control | None, tuple[str, Value]], meant: Meant) -> str | None:
    """An earlier key for the same control, or for all of that name."""
    clashes = rivals.values() if meant.control is None else filter(None, map(rivals.get, (None, meant.control)))
    return next((key for key, _ in clashes), None)


def _true_or_false(page: Page, controls: list[Control], key: str, value: bool) -> Value:
    """Only a checkbox, a button or a file input can be on or off. For the rest it is a word."""
    kinds = {control.kind for control in controls}
    if "checkbox" in kinds:
        return value or tuple(_hidden_values(controls)) or False
    if not kinds.isdisjoint(("file", *SUBMIT_BUTTONS)):
        return value
    word = "true" if value else "false"
    if not is_choice(controls):
        return word
    spelt = [option.value for option in choices(page, controls) if option.value.lower() == word and not option.disabled]
    chosen = spelt[0] if spelt else _chosen(page, controls, key, word)
    if chosen is None:
        problem = f"is true or false, which is not one of its choices ({listed_choices(page, controls)})"
        raise _bad_field(key, f"{problem}. Give one of those, or null to leave the field out.")
    return chosen


def _value(page: Page, group: list[Control], key: str, value: Value) -> Value:
    if isinstance(value, bool) or not is_choice(group):
        return value
    offered = offered_values(group)
    if isinstance(value, tuple):
        return tuple(text if text in offered else _chosen(page, group, key, text) or text for text in value)
    if value in offered:
        return value
    if (box := lone_checkbox(group)) and (ticked := _tick(page, box, value)) is not None:
        return ticked or tuple(_hidden_values(group)) or False
    if (chosen := _chosen(page, group, key, value)) is not None:
        return chosen
    for separator in _SEPARATORS if takes_several(group) else ():
        parts = [part.strip() for part in re.split(separator, value) if part.strip()]
        several = [part if part in offered else _chosen(page, group, key, part) for part in parts]
        if several and all(several):
            return tuple(filter(None, several))
    return value


def _chosen(page: Page, group: list[Control], key: str, text: str) -> str | None:
    """The value of the option with this label."""
    wanted = comparable(text)
    labelled = [option for option in choices(page, group) if wanted and comparable(option.label) == wanted]
    values = {option.value for option in labelled if not option.disabled}
    if len(values) > 1:
        raise _bad_field(key, f"gives a label that {len(values)} options share. Give the option's value instead.")
    return next(iter(values), None)


def _tick(page: Page, box: Control, text: str) -> bool | None:
    """None if the text says neither."""
    word = text.strip().casefold()
    if word and word == box.value.casefold():
        return True
    if word in _TICKS:
        return _TICKS[word]
    return True if word and comparable(word) in map(comparable, page.captions.of(box)) else None


def _hidden_values(group: list[Control]) -> list[str]:
    """They are sent whether or not a person ticks the box beside them."""
    return [control.value for control in group if control.kind == "hidden" and not control.disabled]


def _from_parts(page: Page, group: list[Control], parts: dict[Control | None, tuple[str, Value]]) -> Value:
    """Each key is the label of one among the controls of a name. The others keep their own values."""
    texts: list[str] = []
    for control in group:
        if control not in parts:
            texts += [] if control.disabled or control.kind in SUBMIT_BUTTONS else control.defaults()
            continue
        key, value = parts[control]
        if control.kind in (*BOXES, *SUBMIT_BUTTONS):
            ticked = _tick(page, control, value) if isinstance(value, str) else value
            if not isinstance(ticked, bool):
                raise _bad_field(key, "is the label of one box or button. Give yes or no.")
            if ticked and control.kind in SUBMIT_BUTTONS:
                return True if len(group) == 1 else control.value
            texts += [control.value] if ticked else []
        elif isinstance(value, str):
            texts.append(
                (value if value in offered_values([control]) else _chosen(page, [control], key, value)) or value
            )
        elif value is not False:
            raise _bad_field(key, "is the label of one among several controls of a name. Give its value as text.")
    return tuple(texts) or False


def _bad_field(key: str, problem: str) -> Permanent:
    return Permanent(Reason.BAD_FIELD, f"fields.{printable(key)} {problem}")
