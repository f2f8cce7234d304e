"""A form and its controls, and the values that each would send if nobody touched it."""

from dataclasses import dataclass, field

from captcha_pipeline.sites.forms.values import clean_value, size_of
from captcha_pipeline.sites.html.document import Node

BOXES = ("checkbox", "radio")
SUBMIT_BUTTONS = ("submit", "image")
NEVER_SENT = ("button", "reset")
FIELDS = "input:not([type=hidden i]), select, textarea"  # a selector for what a label can name, buttons aside


@dataclass(slots=True, repr=False)
class Option:
    value: str
    selected: bool
    disabled: bool
    label: str = ""


@dataclass(slots=True, eq=False, repr=False)
class Control:
    kind: str  # an input's or a button's type, "select" or "textarea"
    name: str
    attributes: dict[str, str]
    disabled: bool
    direction: str  # of its text, which `dirname` sends
    position: int  # in the page
    node: Node
    is_hidden: bool  # it lies in a branch of the form that is not shown
    value: str = ""
    checked: bool = False
    options: tuple[Option, ...] = ()

    @property
    def required(self) -> bool:
        exempt = self.disabled or self.is_hidden or not self.is_field or "readonly" in self.attributes
        return ("required" in self.attributes or self.attributes.get("aria-required") == "true") and not exempt

    @property
    def is_field(self) -> bool:
        """A person can fill it in."""
        return self.kind not in ("hidden", *SUBMIT_BUTTONS)

    def defaults(self) -> list[str]:
        if self.kind in BOXES:
            return [self.value] if self.checked else []
        if self.kind == "select":
            return [option.value for option in self._chosen_options() if not option.disabled]
        return [clean_value(self.kind, self.value, self.attributes)]

    def _chosen_options(self) -> list[Option]:
        selected = [option for option in self.options if option.selected]
        if "multiple" in self.attributes:
            return selected
        if selected or size_of(self.attributes) > 1:
            return selected[-1:]
        return [option for option in self.options if not option.disabled][:1]


@dataclass(slots=True, eq=False, repr=False)
class Form:
    attributes: dict[str, str]
    in_margin: bool = False  # of the page: its header, footer, navigation or sidebar
    controls: list[Control] = field(default_factory=list)
    other_check: str | None = None  # the name of a check for bots that it holds, and that no token passes

    @property
    def fields(self) -> list[Control]:
        return [control for control in self.controls if control.is_field and control.name]

    @property
    def buttons(self) -> list[Control]:
        return [control for control in self.controls if control.kind in SUBMIT_BUTTONS]

    def by_name(self) -> dict[str, list[Control]]:
        groups: dict[str, list[Control]] = {}
        for control in self.controls:
            if control.name:
                groups.setdefault(control.name, []).append(control)
        return groups
