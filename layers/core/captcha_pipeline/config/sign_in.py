"""[targets.NAME.sign_in]: the one account that a site issued to the operator."""

import re
from typing import Any

from pydantic import Field, field_validator, model_validator

from captcha_pipeline.base.validation import Model, Selector
from captcha_pipeline.config.reply_rules import Rules, Text, alternatives
from captcha_pipeline.model.job import Name, UrlText


class SignIn(Model):
    pageurl: UrlText = Field(description="The sign-in page, inside the target's origins.")
    user: Text = Field(description="The account's name.")
    password_env: str | None = Field(
        default=None, description="The environment variable that holds the password. A stack uses its secret instead."
    )
    signed_in: Rules = Field(description="A rule that the form's page meets only when signed in.")
    user_field: Name | None = Field(default=None, description="By default the text box before the password box.")
    password_field: Name | None = Field(default=None, description="By default the form's password box.")
    form: Selector | None = Field(default=None, description="By default the form that has one password box.")

    @model_validator(mode="before")
    @classmethod
    def _keep_the_password_out(cls, data: Any) -> Any:
        if isinstance(data, dict) and "password" in data:
            raise ValueError("the password does not belong in this file. Remove it, and set password_env.")
        return data

    @field_validator("password_env")
    @classmethod
    def _require_a_variable_name(cls, name: str | None) -> str | None:
        """Upper case only, since messages repeat it, and a password written here by mistake must not be."""
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,99}", name):
            raise ValueError("should name an environment variable in upper case, such as PORTAL_PASSWORD")
        if name == "CAPTCHAAI_API_KEY":
            raise ValueError("names the provider's key, which must not be sent to a target. Name another variable.")
        return name

    @field_validator("signed_in")
    @classmethod
    def _require_something_on_the_page(cls, rules: Rules) -> Rules:
        if any(rule.model_dump(exclude_defaults=True).keys() - {"text", "selector"} for rule in alternatives(rules)):
            raise ValueError('reads a page, so it takes only text and selector, as in { selector = "#logout" }')
        return rules
