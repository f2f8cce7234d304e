"""How a target's replies are recognised: `success`, `failure` and the like."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StrictInt, StringConstraints, field_validator, model_validator

from captcha_pipeline.base.urls import normal_path
from captcha_pipeline.base.validation import Model


def _path_prefix(text: str) -> str:
    if not text.startswith("/") or "?" in text or "#" in text:
        raise ValueError("should be a path that starts with /, with no query")
    return normal_path(text)


PathPrefix = Annotated[str, AfterValidator(_path_prefix)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]


class Rule(Model):
    """Matches a reply when every condition that it gives holds."""

    text: Text | None = None
    redirect: PathPrefix | None = None
    status: tuple[Annotated[StrictInt, Field(ge=200, le=599)], ...] = ()

    @field_validator("status", mode="before")
    @classmethod
    def _allow_one_status(cls, status: Any) -> Any:
        return [status] if isinstance(status, int) else status

    @model_validator(mode="after")
    def _require_a_condition(self) -> Self:
        if not (self.text or self.redirect or self.status):
            raise ValueError('needs text, redirect or status, as in { text = "Thank you" }')
        return self
