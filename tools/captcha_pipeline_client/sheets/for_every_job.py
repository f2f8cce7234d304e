"""A mapping's `pageurl` and `set`: what it adds to each job of a file."""

import re
from collections.abc import Mapping
from typing import Any

from captcha_pipeline.base.validation import Problem
from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline.model.job import InvalidJob, Job
from captcha_pipeline_client.sheets.headings import FIELDS, split_heading

_BRACES = re.compile(r'\{\{|\}\}|\{\s*+([^{}"]++)\}')  # without quotes, so that JSON is no template


def columns_in(template: str) -> list[str]:
    return [column.strip() for column in _BRACES.findall(template) if column]


def is_template(value: str) -> bool:
    return bool(columns_in(value)) or "{{" in value


def filled_in(template: str, texts: Mapping[str, str]) -> str:
    return _BRACES.sub(lambda braces: texts[braces[1].strip()] if braces[1] else braces[0][0], template)


def add_value(data: dict[str, Any], heading: str, value: str) -> None:
    """Raises InvalidJob."""
    group, name = split_heading(heading)
    group = group or FIELDS
    if data.get(group) is None:
        data[group] = {}
    if not isinstance(own := data[group], dict):  # the model says what is wrong with it
        return
    if own.get(name, value) not in (value, []):
        raise InvalidJob([Problem((group, name), "differs from --set. Remove one of the two, or --ignore the column.")])
    own[name] = value


class ForEveryJob:
    """The values that name no column."""

    def __init__(self, mapping: SheetMapping) -> None:
        self._pageurl = mapping.pageurl
        self._constants = {
            heading: filled_in(value, {}) if is_template(value) else value
            for heading, value in mapping.set.items()
            if not columns_in(value)
        }

    def add_to(self, data: Any) -> None:
        """Raises InvalidJob."""
        if isinstance(data, dict):
            if self._pageurl and data.get("pageurl") is None:
                data["pageurl"] = self._pageurl
            for heading, value in self._constants.items():
                add_value(data, heading, value)

    def require_its_page(self, job: Job) -> None:
        if self._pageurl not in (None, job.pageurl):
            raise InvalidJob([Problem(("pageurl",), "differs from --pageurl. Remove one of the two.")])
