"""A target's `lookup`: the page on which the site shows whether it has a job's post."""

import re
from collections.abc import Mapping
from typing import Self
from urllib.parse import quote

from pydantic import model_validator

from captcha_pipeline.base.urls import Url
from captcha_pipeline.base.validation import Model, printable
from captcha_pipeline.config.reply_rules import Rules, Text

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_KNOWN = re.compile(r"job_id|(fields|metadata)\..+")
_FIXED_START = re.compile(r"[^{}/]*//[^{}/?#]*[/?]")


class Lookup(Model):
    url: Text
    found: Rules

    @model_validator(mode="after")
    def _check_the_url(self) -> Self:
        for name in self.placeholders:
            if not _KNOWN.fullmatch(name):
                raise ValueError(
                    f"url has {{{printable(name)}}}. Write {{fields.NAME}}, {{metadata.NAME}} or {{job_id}}."
                )
        if not self.placeholders:
            raise ValueError("url should name a value that tells the job from all others, as in ?ref={fields.ref}")
        if not _FIXED_START.match(self.url):
            raise ValueError("url should start with one of the target's origins; values go in its path or query")
        try:
            self.filled(dict.fromkeys(self.placeholders, "x"))
        except ValueError as error:
            raise ValueError(f"url {error}") from None
        return self

    @property
    def placeholders(self) -> list[str]:
        return list(dict.fromkeys(_PLACEHOLDER.findall(self.url.partition("#")[0])))

    @property
    def origin(self) -> str:
        return self.filled(dict.fromkeys(self.placeholders, "x")).origin

    def filled(self, values: Mapping[str, str]) -> Url:
        """Raises ValueError, whose text holds no value."""
        return Url.parse(_PLACEHOLDER.sub(lambda name: quote(values[name[1]], safe=""), self.url.partition("#")[0]))
