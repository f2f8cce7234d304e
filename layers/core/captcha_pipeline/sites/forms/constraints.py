"""Why a browser would not send a value. The sentences never repeat the value, since they are stored and logged."""

import re
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from functools import lru_cache

from captcha_pipeline.base.validation import printable
from captcha_pipeline.sites.forms.controls import SUBMIT_BUTTONS, Control, Form
from captcha_pipeline.sites.forms.entries import Value, texts_of
from captcha_pipeline.sites.forms.field_values import is_choice, listed_choices, lone_checkbox, takes_several
from captcha_pipeline.sites.forms.page import Page
from captcha_pipeline.sites.forms.values import TEXT_KINDS, clean_value, number_in

_MAX_PATTERNED_LENGTH = 200
_MOMENTS = {
    "date": "a date, written as 2027-06-30",
    "month": "a month, written as 2027-06",
    "week": "a week, written as 2027-W26",
    "time": "a time, written as 17:30",
    "datetime-local": "a date and time, written as 2027-06-30T17:30",
}
_HOST_PART = r"[^\W_](?:[\w-]{0,61}[^\W_])?"
_SHAPES = {
    "email": ("an e-mail address", re.compile(rf"[\w.!#$%&'*+/=?^`{{|}}~-]++@{_HOST_PART}(?:\.{_HOST_PART})*+")),
    "url": ("a full URL, such as https://example.test", re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*+:/*+[^\s/].*")),
    "color": ("a colour, written as #0055aa", re.compile(r"#[0-9a-fA-F]{6}")),
}


def objection(page: Page, form: Form, group: list[Control], value: Value) -> str | None:
    """What the controls of one name have against a value, in words that follow the field's name."""
    texts = texts_of(value)
    fields = [control for control in group if control.is_field]
    if is_choice(group):
        return _against_choice(page, group, texts)
    if not fields:
        buttons = {control.value for control in group if control.kind in SUBMIT_BUTTONS}
        unoffered = len(buttons) == len(group) and not buttons.issuperset(texts)
        return "names a button, but not with its value. Give true to press it" if unoffered else None
    if len(texts) > len(group):
        return f"gives {len(texts)} values, and the form takes {len(group)}"
    controls = group if len(texts) == len(group) else fields
    return next(filter(None, (_against_text(form, *pair) for pair in zip(controls, texts, strict=False))), None)


def _against_choice(page: Page, group: list[Control], texts: tuple[str, ...]) -> str | None:
    allowed = {control.value for control in group if control.kind != "select" and not control.disabled}
    allowed |= {option.value for control in group for option in control.options if not option.disabled}
    if lone_checkbox(group):
        return None if {control.value for control in group}.issuperset(texts) else "is a checkbox. Give yes or no"
    if not allowed.issuperset(filter(None, texts)):
        return f"is not one of its choices ({listed_choices(page, group)})"
    return f"gives {len(texts)} values, and the form takes one" if len(texts) > 1 and not takes_several(group) else None


def _against_text(form: Form, control: Control, text: str) -> str | None:
    kind, attributes = control.kind, control.attributes
    if not text or not control.is_field:
        return None
    if kind in _MOMENTS:
        return _against_moment(control, text)
    if kind in ("number", "range"):
        return _against_number(form, control, text)
    if kind in TEXT_KINDS and re.search(r"[\r\n]", text):
        return "has a line break, and its control takes one line"
    text = clean_value(kind, text, attributes) if kind in TEXT_KINDS else text.replace("\r\n", "\n")
    parts = text.split(",") if kind == "email" and "multiple" in attributes else [text]
    if kind in _SHAPES and not all(map(_SHAPES[kind][1].fullmatch, parts)):
        return f"should be {_SHAPES[kind][0]}"
    length = len(text.encode("utf-16-le", "surrogatepass")) // 2  # as browsers count
    if (most := _count(attributes, "maxlength")) is not None and length > most:
        return f"is longer than the {most} characters that its control takes"
    if (least := _count(attributes, "minlength")) is not None and length < least:
        return f"is shorter than the {least} characters that its control needs"
    pattern = _compiled(attributes["pattern"]) if kind in TEXT_KINDS and "pattern" in attributes else None
    if pattern and length <= _MAX_PATTERNED_LENGTH and not all(map(pattern.fullmatch, parts)):
        return f"does not fit its control's pattern ({printable(attributes.get('title') or pattern.pattern, 100)})"
    return None


def _against_moment(control: Control, text: str) -> str | None:
    moment, low, high = (
        clean_value(control.kind, given, {})
        for given in (text, control.attributes.get("min", ""), control.attributes.get("max", ""))
    )
    if not moment:
        return f"should be {_MOMENTS[control.kind]}"
    if control.kind == "time":
        moment, low, high = moment[:5], low[:5], high[:5]
        if low > high > "":  # a span across midnight
            return f"should be from {low} to {high}" if high < moment < low else None
    if moment < low:
        return f"should be {low} or later"
    return f"should be {high} or earlier" if high and moment > high else None


def _against_number(form: Form, control: Control, text: str) -> str | None:
    number = number_in(text)
    if number is None:
        return "should be a number, written as 1234.5"
    low, high, step, start = (number_in(control.attributes.get(key, "")) for key in ("min", "max", "step", "value"))
    if control.kind == "range":
        low, high = low or Decimal(0), Decimal(100) if high is None else high
    if low is not None and number < low:
        return f"should be at least {low.normalize():f}"
    if high is not None and number > high:
        return f"should be at most {high.normalize():f}"
    # Where browsers check nothing, nobody has had to notice that a box for amounts states no step.
    if control.attributes.get("step", "any" if "novalidate" in form.attributes else "").lower() == "any":
        return None
    step = step if step and step > 0 else Decimal(1)
    try:
        off_step = (number - (low if low is not None else start or 0)) % step
    except InvalidOperation:  # more steps than can be counted
        return None
    return f"should go in steps of {step.normalize():f}" if off_step else None


def _count(attributes: Mapping[str, str], key: str) -> int | None:
    digits = re.fullmatch(r"\s*([0-9]{1,9})\s*", attributes.get(key, ""))
    return int(digits[1]) if digits else None


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str] | None:
    """None for a pattern that Python would read differently, or that could take long. The site then decides."""
    bare = re.sub(r"\\.|\[(?:\\.|[^\]\\])*+\]|\(\?[:=!]", "c", pattern[:501])
    repeats = len(re.findall(r"[*+]|\{\d*,\d*\}", bare))
    if len(pattern) > 500 or repeats > 4 or len(re.findall(r"[?|]", bare)) > 12 - 2 * repeats:
        return None
    if re.search(r"\)[*+{]", bare) or re.search(r"\\[aAZN]|\[\[|--|&&|~~|\|\|", pattern):
        return None
    try:
        return re.compile(pattern, re.ASCII)
    except (re.error, OverflowError):
        return None
