"""[targets.NAME]: a site that the operator may automate, and how to read its replies."""

import re
from datetime import UTC, date, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, field_validator, model_validator

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import Model, Selector
from captcha_pipeline.config.ca_file import CaFile
from captcha_pipeline.config.lookup import Lookup
from captcha_pipeline.config.receipt_rule import Receipt
from captcha_pipeline.config.reply_rules import PathPrefix, Rules, Text, alternatives
from captcha_pipeline.config.sign_in import SignIn
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.job import Name

# These say who the client is, or frame the request.
_RESERVED_HEADER = re.compile(
    r"(accept|content|proxy|sec|x-forwarded)(-.*)?|connection|cookie|expect|forwarded|host|idempotency-key|origin"
    r"|referer|te|transfer-encoding|upgrade|user-agent|via|x-real-ip",
    re.IGNORECASE,
)


def _origin(text: str) -> str:
    url = Url.parse(text)
    if url.path != "/" or url.query:
        raise ValueError(f"should be scheme, host and port alone: {url.origin}. Put the path under paths.")
    if not url.is_secure_or_local:
        raise ValueError("should use https; http is allowed only for loopback")
    return url.origin


def _charset(label: str) -> str:
    from frostwork.encoding import resolve_label  # late: few targets have this key

    if not resolve_label(label):
        raise ValueError('should name a character set that browsers know, such as "utf-8" or "windows-1252"')
    return label


class Csrf(Model):
    """A value on the page that the form's script would send in a header."""

    header: str
    selector: Selector

    @field_validator("header")
    @classmethod
    def _require_a_free_header(cls, name: str) -> str:
        if not re.fullmatch(r"[\w-]{1,100}", name, re.ASCII):
            raise ValueError("should be a header's name, such as X-CSRF-Token")
        if _RESERVED_HEADER.fullmatch(name):
            raise ValueError("names a header that cannot be set. Name the site's own, such as X-CSRF-Token.")
        return name


class Target(Model):
    origins: tuple[Annotated[str, AfterValidator(_origin)], ...]
    paths: tuple[PathPrefix, ...] = ()
    authorization: Text
    expires: date | None = None
    max_per_minute: float = Field(default=60, gt=0, strict=True)
    max_concurrent: int | None = Field(
        default=None, ge=1, strict=True, description="Jobs under way at once. By default 1 with sign_in, else no limit."
    )
    record_days: int = Field(
        default=0, ge=0, le=36_500, strict=True, description="Days to keep the values sent and the confirmation."
    )
    success: Rules | None = None  # without it, the first post ends unknown, and `learn` writes the rule
    failure: Rules | None = None
    receipt: Receipt | None = None
    idempotent: StrictBool = False
    invalid: Rules | None = None
    message: Selector | None = None
    ca_file: CaFile | None = None

    # Defaults for jobs that do not give them
    type: CaptchaType | None = None
    form: Selector | None = None
    token_field: Name | None = None
    action: Name | None = None
    image_selector: Selector | None = None

    strict: StrictBool = True
    post_as: Literal["form", "json"] = "form"
    charset: Annotated[str, AfterValidator(_charset)] | None = Field(
        default=None, description="In which the site reads a form whose page is plain ASCII and states none."
    )
    csrf: Csrf | None = None

    sign_in: SignIn | None = None
    next_step: Rules | None = None
    lookup: Lookup | None = None

    @model_validator(mode="after")
    def _refuse_rules_that_cannot_succeed(self) -> Self:
        for key in ("failure", "invalid", "next_step"):
            if any(rule in alternatives(self.success) for rule in alternatives(getattr(self, key))):
                raise ValueError(f"success and {key} are the same rule, so no post could succeed. Change one.")
        for key, allowed in (("success", ()), ("next_step", (422,))):
            statuses = {status for rule in alternatives(getattr(self, key)) for status in rule.status}
            if any(status >= 400 for status in statuses.difference(allowed)):
                raise ValueError(f"{key}.status should be below 400: an error reply is never a success")
        return self

    @model_validator(mode="after")
    def _refuse_defaults_of_other_types(self) -> Self:
        if self.action and self.type not in (None, CaptchaType.RECAPTCHA_V3, CaptchaType.TURNSTILE):
            raise ValueError("action is only for the types recaptcha_v3 and turnstile. Set one, or remove the key.")
        if self.image_selector and self.type not in (None, CaptchaType.IMAGE):
            raise ValueError("image_selector is only for type image. Set that type, or remove the key.")
        return self

    @model_validator(mode="after")
    def _keep_other_pages_inside_the_origins(self) -> Self:
        if self.sign_in and not self.allows(page := Url.parse(self.sign_in.pageurl)):
            raise ValueError(f"sign_in.pageurl leads to {page.origin}. Add that to origins, or fix the URL.")
        if self.lookup and self.lookup.origin not in self.origins:
            raise ValueError(f"lookup.url leads to {self.lookup.origin}. Add that to origins, or fix the URL.")
        return self

    @property
    def prefixes(self) -> tuple[str, ...]:
        return self.paths or ("/",)

    @property
    def jobs_at_once(self) -> int | None:
        """None for no limit. A portal may keep only one draft, or one session, for its account.

        While no reply can be recognised, each post needs a person, so there is one at a time too.
        """
        return self.max_concurrent or (1 if self.sign_in or not self.success else None)

    def allows(self, url: Url) -> bool:
        return url.origin in self.origins

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and now.astimezone(UTC).date() > self.expires
