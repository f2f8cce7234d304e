"""A form and its controls, and the values that each would send if nobody touched it."""

from dataclasses import dataclass, field

from captcha_pipeline.target.forms.values import clean_value, size_of

BOXES = ("checkbox", "radio")
SUBMIT_BUTTONS = ("submit", "image")
NEVER_SENT = ("button", "reset")


@dataclass(slots=True, repr=False)
class Option:
    value: str
    selected: bool
    disabled: bool


@dataclass(slots=True, eq=False, repr=False)
class Control:
    kind: str  # an input's or a button's type, "select" or "textarea"
    name: str
    attributes: dict[str, str]
    disabled: bool
    direction: str  # of its text, which `dirname` sends
    value: str = ""
    checked: bool = False
    options: tuple[Option, ...] = ()

    @property
    def required(self) -> bool:
        exempt = self.disabled or self.kind in ("hidden", *SUBMIT_BUTTONS) or "readonly" in self.attributes
        return "required" in self.attributes and not exempt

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
    controls: list[Control] = field(default_factory=list)

    def by_name(self) -> dict[str, list[Control]]:
        groups: dict[str, list[Control]] = {}
        for control in self.controls:
            if control.name:
                groups.setdefault(control.name, []).append(control)
        return groups
