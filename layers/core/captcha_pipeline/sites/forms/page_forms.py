"""One pass over a page that keeps its forms, their controls, and the signs of a CAPTCHA widget."""

import re
from dataclasses import dataclass, field

from captcha_pipeline.sites.forms import blockers
from captcha_pipeline.sites.forms.controls import BOXES, NEVER_SENT, SUBMIT_BUTTONS, Control, Form, Option
from captcha_pipeline.sites.forms.values import CLEANED_KINDS
from captcha_pipeline.sites.forms.widgets import Signs
from captcha_pipeline.sites.html.markup import Tag, resolve_references
from captcha_pipeline.sites.html.nesting import walk

_INPUT_KINDS = frozenset((*CLEANED_KINDS, *BOXES, *SUBMIT_BUTTONS, *NEVER_SENT, "hidden", "file"))
_CONTROLS = ("input", "button", "select", "textarea")
_MARGINS = ("aside", "footer", "header", "nav")
_READ = frozenset((*_CONTROLS, *_MARGINS, "form", "fieldset", "option", "optgroup", "base", "script", "img"))
_WORTH_READING = re.compile(r"data-sitekey|dir\s*=|captcha|geetest", re.IGNORECASE)


@dataclass(repr=False)
class Contents:
    forms: dict[int, Form] = field(default_factory=dict)  # by position
    image_owners: dict[int, Form] = field(default_factory=dict)  # by the image's position
    base: str | None = None
    signs: Signs = field(default_factory=Signs)


def collect(html: str) -> Contents:
    collector = _Collector()
    walk(html, collector)
    return collector.finish()


@dataclass(slots=True)
class _Scope:
    """What an element hands down to those inside it."""

    depth: int
    form: Form | None = None
    disabled: bool = False
    direction: str = "ltr"
    options_disabled: bool = False
    in_margin: bool = False
    awaits_legend: bool = False  # a disabled fieldset spares its first legend


class _Collector:
    def __init__(self) -> None:
        self._contents = Contents()
        self._depth = 0
        self._scopes = [_Scope(0)]
        self._controls: list[tuple[Control, Form | None]] = []
        self._select: Control | None = None
        self._options: list[Option] = []
        self._label: list[str] | None = None  # of the open option
        self._label_is_value = False

    def start(self, tag: Tag, unended_form: int | None) -> None:
        self._depth += 1
        name, scope = tag.name, self._scopes[-1]
        if name == "legend" and scope.awaits_legend and scope.depth == self._depth - 1:
            scope.awaits_legend = False
            around_the_fieldset = self._scopes[-2]
            self._own_scope().disabled = around_the_fieldset.disabled
        if name not in _READ and name not in blockers.ELEMENTS and not _WORTH_READING.search(tag.source):
            return
        attributes = tag.attributes()
        if attributes.get("dir", "").lower() in ("ltr", "rtl"):
            self._own_scope().direction = attributes["dir"].lower()
        if name == "form":
            self._own_scope().form = self._contents.forms[tag.position] = Form(attributes, scope.in_margin)
        owner = scope.form if unended_form is None else self._contents.forms[unended_form]
        self._contents.signs.notice(tag, attributes, owner)
        if owner and not owner.other_check:
            owner.other_check = blockers.in_form(name, attributes)
        if name in _CONTROLS:
            self._controls.append((self._control(tag, attributes), owner))
        elif name == "img" and owner:
            self._contents.image_owners[tag.position] = owner
        elif name in _MARGINS:
            self._own_scope().in_margin = True
        elif name == "base" and self._contents.base is None:
            self._contents.base = attributes.get("href")
        elif name == "fieldset" and "disabled" in attributes:
            self._own_scope().disabled = self._own_scope().awaits_legend = True
        elif name == "optgroup" and "disabled" in attributes:
            self._own_scope().options_disabled = True
        elif name == "option" and self._select:
            self._end_option()
            disabled = scope.options_disabled or "disabled" in attributes
            value, label = attributes.get("value", ""), attributes.get("label", "")
            self._options.append(Option(value, "selected" in attributes, disabled, label))
            self._label, self._label_is_value = [], "value" not in attributes

    def end(self, name: str) -> None:
        if self._scopes[-1].depth == self._depth:
            self._scopes.pop()
        self._depth -= 1
        if name == "option":
            self._end_option()
        elif name == "select" and self._select:
            self._end_option()
            self._select.options = tuple(self._options)
            self._select, self._options = None, []

    def text(self, source: str) -> None:
        if self._label is not None:
            self._label.append(resolve_references(source))

    def finish(self) -> Contents:
        by_id = {form.attributes.get("id"): form for form in reversed(self._contents.forms.values())}
        ticked: dict[tuple[Form, str], Control] = {}
        for control, enclosing in self._controls:
            named = control.attributes.get("form")
            form = enclosing if named is None else by_id.get(named) if named else None
            if form is None or control.kind in NEVER_SENT:
                continue
            form.controls.append(control)
            if control.kind == "radio" and control.checked:
                if earlier := ticked.get((form, control.name)):
                    earlier.checked = False
                ticked[form, control.name] = control
        return self._contents

    def _own_scope(self) -> _Scope:
        outer = self._scopes[-1]
        if outer.depth < self._depth:
            inherited = (outer.form, outer.disabled, outer.direction, outer.options_disabled, outer.in_margin)
            self._scopes.append(_Scope(self._depth, *inherited))
        return self._scopes[-1]

    def _control(self, tag: Tag, attributes: dict[str, str]) -> Control:
        kind, stated = tag.name, attributes.get("type", "").lower()
        if kind == "input":
            kind = stated if stated in _INPUT_KINDS else "text"
        elif kind == "button":
            kind = stated if stated in NEVER_SENT else "submit"
        scope = self._scopes[-1]
        disabled = scope.disabled or "disabled" in attributes
        control = Control(kind, attributes.get("name", ""), attributes, disabled, scope.direction, tag.position)
        if kind == "textarea":
            control.value = resolve_references(tag.content or "").removeprefix("\n")
        elif kind == "select":
            self._select = self._select or control
        else:
            unstated = "on" if kind in BOXES else "Submit" if (tag.name, kind) == ("input", "submit") else ""
            control.value = attributes.get("value", unstated)
            control.checked = "checked" in attributes
        return control

    def _end_option(self) -> None:
        if self._label is not None:
            option, text = self._options[-1], re.sub(r"[ \t\n\f\r]+", " ", "".join(self._label)).strip(" ")
            option.label = option.label or text
            if self._label_is_value:
                option.value = text
            self._label = None
