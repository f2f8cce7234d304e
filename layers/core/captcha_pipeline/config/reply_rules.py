"""How a target's replies are recognised: `success`, `failure` and the like."""

import warnings
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    StringConstraints,
    TypeAdapter,
    field_validator,
    model_validator,
)

from captcha_pipeline.base.urls import normal_path
from captcha_pipeline.base.validation import Model, Selector

# Pydantic's models have a deprecated method of that name, which nothing here calls.
warnings.filterwarnings("ignore", 'Field name "json" in "Rule" shadows', UserWarning)


def _path_prefix(text: str) -> str:
    if not text.startswith("/") or "?" in text or "#" in text:
        raise ValueError("should be a path that starts with /, with no query")
    return normal_path(text)


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _require_a_scalar(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise ValueError("should be text, a number, true or false")
    return value


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {f"{prefix}{key}": value}
    return flat


PathPrefix = Annotated[str, AfterValidator(_path_prefix)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
Scalar = Annotated[bool | int | float | str, BeforeValidator(_require_a_scalar)]
TextsByName = dict[Text, Annotated[str, BeforeValidator(_as_text)]]


class Rule(Model):
    """Matches a reply when every condition that it gives holds."""

    text: Text | None = None
    redirect: PathPrefix | None = None
    status: tuple[Annotated[StrictInt, Field(ge=200, le=599)], ...] = ()
    selector: Selector | None = None
    query: TextsByName = Field(default_factory=dict)
    cookie: TextsByName = Field(default_factory=dict)
    json: dict[Text, Scalar] = Field(default_factory=dict)  # type: ignore[assignment]

    @field_validator("status", mode="before")
    @classmethod
    def _allow_one_status(cls, status: Any) -> Any:
        return [status] if isinstance(status, int) else status

    @field_validator("json", mode="before")
    @classmethod
    def _allow_unquoted_paths(cls, table: Any) -> Any:
        """TOML reads { data.status = "sent" } as a table in a table."""
        return _dotted(table) if isinstance(table, dict) else table

    @model_validator(mode="after")
    def _require_a_condition(self) -> Self:
        if not self.status and self.is_bare_status:
            raise ValueError(
                'needs text, redirect or status, as in { text = "Thank you" }, or selector, query, cookie or json'
            )
        return self

    @property
    def reads_the_page(self) -> bool:
        return bool(self.text or self.selector or self.json)

    @property
    def is_bare_status(self) -> bool:
        return not (self.reads_the_page or self.redirect or self.query or self.cookie)


_LIST_OF_RULES = TypeAdapter(tuple[Rule, ...])


def _one_or_several(value: Any) -> Rule | tuple[Rule, ...]:
    """Left to the union, a mistake would be reported once for each of its members."""
    if not isinstance(value, list | tuple):
        return Rule.model_validate(value)
    if not value:
        raise ValueError('should hold at least one rule, as in [{ text = "Thank you" }]')
    return _LIST_OF_RULES.validate_python(value)


Rules = Annotated[Rule | tuple[Rule, ...], BeforeValidator(_one_or_several)]


def alternatives(rules: Rules | None) -> tuple[Rule, ...]:
    """The rules of which one must match."""
    return (rules,) if isinstance(rules, Rule) else rules or ()
