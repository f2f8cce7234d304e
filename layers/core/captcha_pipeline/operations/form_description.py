"""A form as `init` and `check` describe it. It holds no hidden control's value."""

from captcha_pipeline.operations.operation import Answer


class FormAction(Answer):
    action: str
    method: str
    encoding: str
    charset: str


class FormControl(Answer):
    name: str
    kind: str
    required: bool
    disabled: bool
    options: list[str]
    has_default: bool


class FieldChoice(Answer):
    value: str
    label: str


class FormField(Answer):
    """A control that a person fills in."""

    name: str
    label: str
    key: str  # what a job may call it: its label if that is short and unambiguous, else its name
    kind: str
    required: bool
    several: bool
    choices: list[FieldChoice]


class FormWidget(Answer):
    type: str | None  # None for a kind of CAPTCHA that is not supported
    sitekey: str | None
    invisible: bool
    action: str | None
    enterprise: bool


class FormDescription(Answer):
    """Everything but `target` is None if no form was read."""

    target: str
    page: str | None = None
    form: FormAction | None = None
    controls: list[FormControl] | None = None
    fields: list[FormField] | None = None
    widget: FormWidget | None = None
    token_fields: list[str] | None = None
    proposal: dict[str, str] | None = None  # the keys of a target that suits the page
    warnings: list[str] | None = None
