"""[targets.NAME]: a site that the operator may automate, and how to read its replies."""

from datetime import UTC, date, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import Model, Selector
from captcha_pipeline.config.rules import PathPrefix, Rule, Text


def _origin(text: str) -> str:
    url = Url.parse(text)
    if url.path != "/" or url.query:
        raise ValueError(f"should be scheme, host and port alone: {url.origin}. Put the path under paths.")
    if not url.is_secure_or_local:
        raise ValueError("should use https; http is allowed only for loopback")
    return url.origin


class Target(Model):
    origins: tuple[Annotated[str, AfterValidator(_origin)], ...]
    paths: tuple[PathPrefix, ...] = ()
    authorization: Text
    expires: date | None = None
    max_per_minute: float = Field(default=60, gt=0, strict=True)
    success: Rule
    failure: Rule | None = None
    receipt: Selector | None = None
    idempotent: StrictBool = False

    @model_validator(mode="after")
    def _refuse_rules_that_cannot_succeed(self) -> Self:
        if self.success == self.failure:
            raise ValueError("success and failure are the same rule, so no post could succeed. Change one.")
        if any(status >= 400 for status in self.success.status):
            raise ValueError("success.status should be below 400: an error reply is never a success")
        return self

    @property
    def prefixes(self) -> tuple[str, ...]:
        return self.paths or ("/",)

    def allows(self, url: Url) -> bool:
        return url.origin in self.origins

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and now.astimezone(UTC).date() > self.expires
