"""A page's forms, their controls, and the signs of a CAPTCHA widget. One selector finds all that is read."""

import re

from captcha_pipeline.sites.forms import actions, blockers, misnesting
from captcha_pipeline.sites.forms.controls import BOXES, NEVER_SENT, SUBMIT_BUTTONS, Control, Form, Option
from captcha_pipeline.sites.forms.scopes import Scope, Scopes
from captcha_pipeline.sites.forms.values import CLEANED_KINDS
from captcha_pipeline.sites.forms.widgets import Signs
from captcha_pipeline.sites.html.document import Document, Node, attributes_of

_INPUT_KINDS = frozenset((*CLEANED_KINDS, *BOXES, *SUBMIT_BUTTONS, *NEVER_SENT, "hidden", "file"))
_CONTROLS = ("input", "button", "select", "textarea")
_READ = ", ".join(("form", *_CONTROLS, "script", "[data-sitekey]", blockers.SELECTOR))
_SPACES = re.compile(r"[ \t\n\f\r]+")


class PageForms:
    """An element's position is its number among those that are read, from 1."""

    def __init__(self, document: Document) -> None:
        """Raises Permanent for a page past the parser's limits."""
        self._scopes = Scopes(document)
        self._elements = document.select(", ".join((_READ, *actions.selectors_in(document.html))))
        self.forms = {
            node.mem_id: Form(attributes_of(node), scope.in_margin)
            for node in self._elements
            if node.tag == "form" and not (scope := self._scopes.of(node)).is_foreign
        }
        self._owners_by_source = misnesting.owners_by_source(document) if self._may_be_misnested(document) else {}
        self.signs = Signs()
        controls: list[tuple[Control, Form | None]] = []
        for position, node in enumerate(self._elements, 1):
            tag, attributes, scope, owner = node.tag or "", attributes_of(node), self._scopes.of(node), self.owner(node)
            self.signs.notice(tag, attributes, owner, position)
            if tag == "script":
                self.signs.notice_script(attributes.get("src", ""), node.text(), owner)
            elif tag in _CONTROLS and not scope.is_foreign:
                controls.append((_control(node, attributes, scope, position), owner))
            if owner and not owner.other_check:
                owner.other_check = blockers.in_form(tag, attributes)
        self._hand_out(controls)

    def owner(self, element: Node) -> Form | None:
        return self.forms.get(self._owners_by_source.get(element.mem_id) or self._scopes.of(element).form or 0)

    def element_at(self, position: int) -> Node:
        return self._elements[position - 1]

    def _may_be_misnested(self, document: Document) -> bool:
        if len(self.forms) > 1 and document.select("form form"):
            return True
        held = [self._scopes.of(node).form is not None for node in self._elements if node.tag in _CONTROLS]
        return bool(self.forms) and not all(held) and sum(held) != misnesting.controls_between_form_tags(document.html)

    def _hand_out(self, controls: list[tuple[Control, Form | None]]) -> None:
        by_id = {form.attributes.get("id"): form for form in reversed(self.forms.values())}
        ticked: dict[tuple[Form, str], Control] = {}
        for control, enclosing in controls:
            named = control.attributes.get("form")
            form = enclosing if named is None else by_id.get(named) if named else None
            if form is None or control.kind in NEVER_SENT:
                continue
            form.controls.append(control)
            if control.kind == "radio" and control.checked:
                if earlier := ticked.get((form, control.name)):
                    earlier.checked = False
                ticked[form, control.name] = control


def _control(node: Node, attributes: dict[str, str], scope: Scope, position: int) -> Control:
    kind, stated = node.tag or "", attributes.get("type", "").lower()
    if kind == "input":
        kind = stated if stated in _INPUT_KINDS else "text"
    elif kind == "button":
        kind = stated if stated in NEVER_SENT else "submit"
    disabled = scope.disabled or "disabled" in attributes
    name = attributes.get("name", "")
    control = Control(kind, name, attributes, disabled, scope.direction, position, node, scope.hidden)
    if kind == "textarea":
        control.value = node.text()
    elif kind == "select":
        control.options = _options(node)
    else:
        unstated = "on" if kind in BOXES else "Submit" if (node.tag, kind) == ("input", "submit") else ""
        control.value = attributes.get("value", unstated)
        control.checked = "checked" in attributes
    return control


def _options(select: Node) -> tuple[Option, ...]:
    in_disabled_group = {node.mem_id for node in select.css("optgroup[disabled] option")}
    has_scripts = select.css_matches("script")
    options = []
    for node in select.css("option"):
        attributes = node.attributes
        text = _SPACES.sub(" ", _text_without_scripts(node) if has_scripts else node.text()).strip(" ")
        value = attributes["value"] or "" if "value" in attributes else text
        disabled = "disabled" in attributes or node.mem_id in in_disabled_group
        options.append(Option(value, "selected" in attributes, disabled, attributes.get("label") or text))
    return tuple(options)


def _text_without_scripts(option: Node) -> str:
    nodes = option.traverse(include_text=True)
    return "".join(node.text_content or "" for node in nodes if node.parent and node.parent.tag != "script")
