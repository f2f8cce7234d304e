"""--pageurl and --set: what the command line adds to each job of a file."""

from collections.abc import Mapping
from typing import Any

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import Problem
from captcha_pipeline.model.job import InvalidJob, Job, normal_url
from captcha_pipeline_client.sheets.layout import FIELDS, split_heading


class ForEveryJob:
    def __init__(self, pageurl: str | None, constants: Mapping[str, str]) -> None:
        try:
            self._pageurl = None if pageurl is None else normal_url(pageurl.strip())
        except ValueError as error:
            raise UserError(f"--pageurl {error}.") from None
        self._constants: dict[str, dict[str, str]] = {}
        for heading, value in constants.items():
            group, name = split_heading(heading)
            self._constants.setdefault(group or FIELDS, {})[name] = value

    def add_to(self, data: Any) -> None:
        """Raises InvalidJob."""
        if isinstance(data, dict):
            if self._pageurl and data.get("pageurl") is None:
                data["pageurl"] = self._pageurl
            for group, constants in self._constants.items():
                own = {} if data.get(group) is None else data[group]
                data[group] = _merged(group, own, constants) if isinstance(own, dict) else own

    def require_its_page(self, job: Job) -> None:
        if self._pageurl not in (None, job.pageurl):
            raise InvalidJob([Problem(("pageurl",), "differs from --pageurl. Remove one of the two.")])


def _merged(group: str, own: dict[str, Any], constants: dict[str, str]) -> dict[str, Any]:
    if differing := [name for name, value in constants.items() if own.get(name, value) not in (value, [])]:
        fix = "differs from --set. Remove one of the two, or --ignore the column."
        raise InvalidJob([Problem((group, name), fix) for name in differing])
    return own | constants
