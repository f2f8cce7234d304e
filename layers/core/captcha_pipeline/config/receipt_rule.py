"""A target's `receipt`: where the confirmation shows the site's own reference for a filing."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from captcha_pipeline.base.validation import Model, Selector


def _check_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"should be a regular expression ({error})") from None
    if not groups:
        raise ValueError(r"should put the receipt in parentheses, as in 'Reference (\d+)'")
    return pattern


Pattern = Annotated[str, AfterValidator(_check_pattern)]


class ReceiptRule(Model):
    selector: Selector | None = Field(default=None, description="Where to look. By default, the whole page.")
    pattern: Pattern | None = Field(default=None, description="Its first group, in that text, is the receipt.")
    url: Pattern | None = Field(default=None, description="Its first group, in the page's address, is the receipt.")

    @model_validator(mode="after")
    def _require_one_place(self) -> Self:
        if bool(self.url) == bool(self.selector or self.pattern):
            raise ValueError(r"takes selector, pattern or both, or else url alone, as in { url = '/filings/(\d+)' }")
        return self


_SELECTOR = TypeAdapter[str](Selector)


def _selector_or_table(value: Any) -> str | ReceiptRule:
    """Left to the union, a mistake would be reported once for each of its members."""
    return _SELECTOR.validate_python(value) if isinstance(value, str) else ReceiptRule.model_validate(value)


Receipt = Annotated[str | ReceiptRule, BeforeValidator(_selector_or_table)]
