"""What a sheet's columns mean, and the job that a row makes."""

import re
from typing import Any

from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob, Job
from captcha_pipeline_cli.jobfiles.source import Mistake

MAX_COLUMNS = 1000
_FIELD_PREFIX = "fields."
_KEYS = Job.model_fields.keys() - {"files", "metadata"}  # alone, these two headings are form fields
_COMMON_FIELD_NAMES = ("type", "action", "form")
_NOT_IDS = {
    r"\d+([.,]\d+)?E\+\d+": "looks like a long number that a spreadsheet has rounded. "
    "Format the column as text, and enter the ids again.",
    r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)": "is a spreadsheet's error value. Fix its formula.",
    r"(?i:(grand |sub)?totals?:?)": "looks like a row of totals. Remove the row.",
}
_NOT_AN_ID = re.compile("|".join(_NOT_IDS))


def key_named(heading: str) -> str | None:
    """The message key that a heading spells, as "Job ID" spells job_id."""
    words = heading.lower().replace("-", " ").split()
    return next((key for key in ("_".join(words), "".join(words)) if key in _KEYS), None)


def is_id_heading(heading: str, id_column: str | None) -> bool:
    if id_column is None:
        return key_named(heading) == "job_id"
    return heading.casefold().split() == id_column.casefold().split()


class Columns:
    """Made from a header that has the id's column. Columns count from 0 here, and from 1 in mistakes."""

    def __init__(self, headings: list[str], line: int, id_column: str | None) -> None:
        self.headings = [heading.strip() for heading in headings]
        self.named = [index for index, heading in enumerate(self.headings) if heading]
        self.keys: dict[str, int] = {}
        self.mistakes: list[Mistake] = []
        self._fields: dict[str, int] = {}
        if len(self.named) > MAX_COLUMNS:
            self._refuse(line, self.named[MAX_COLUMNS], f"is past the limit of {MAX_COLUMNS} columns. Remove some.")
        for index in self.named[:MAX_COLUMNS]:
            self._add(line, index)
        if id_column is not None:
            self._choose_id(line, id_column)

    def message(self, cells: list[str]) -> dict[str, Any]:
        """Raises InvalidJob."""
        data: dict[str, Any] = {key: cell for key, index in self.keys.items() if (cell := cells[index].strip())}
        fields = {name: cells[index] for name, index in self._fields.items() if cells[index].strip()}
        data["fields"] = _with_json(fields, data["fields"]) if "fields" in data else fields
        if "type" in data:
            data["type"] = data["type"].lower()
        if _NOT_AN_ID.fullmatch(job_id := data.get("job_id", "")):
            texts = [text for pattern, text in _NOT_IDS.items() if re.fullmatch(pattern, job_id)]
            raise InvalidJob([Problem(("job_id",), texts[0])])
        return data

    def locate(self, line: int, problem: Problem) -> Mistake:
        key = problem.path[0] if problem.path else problem.text.split()[0]  # a rule across keys starts with its key
        if key == "sitekey" and key not in self.keys:
            key = "googlekey"
        text = str(problem)
        if key in _COMMON_FIELD_NAMES and key in self.keys:
            text = f"{text.rstrip('.')}. If the column is a form field, name it {_FIELD_PREFIX}{key}."
        return Mistake(line, self.keys.get(key, self.keys["job_id"]) + 1, text)

    def _add(self, line: int, index: int) -> None:
        name, group = self.headings[index], self._fields
        if name.lower().startswith(_FIELD_PREFIX):
            name = name[len(_FIELD_PREFIX) :].strip()
        elif key := key_named(name):
            name, group = key, self.keys
        if not name:
            self._refuse(line, index, "names no field. Add the name after the dot.")
        elif group.setdefault(name, index) != index:
            self._refuse(line, index, f"repeats column {group[name] + 1}. Rename or remove one.")

    def _choose_id(self, line: int, id_column: str) -> None:
        alike = [index for index in self.named if is_id_heading(self.headings[index], id_column)]
        first, *others = [index for index in alike if self.headings[index] == id_column] or alike
        if others:
            self._refuse(line, others[0], f"matches --id-column, as column {first + 1} does. Rename one.")
        if self.keys.setdefault("job_id", first) != first:
            self._refuse(line, self.keys["job_id"], "already gives the ids. Remove it, or leave --id-column out.")

    def _refuse(self, line: int, index: int, text: str) -> None:
        self.mistakes.append(Mistake(line, index + 1, f'"{printable(self.headings[index])}" {text}'))


def _with_json(fields: dict[str, str], cell: str) -> dict[str, Any]:
    """A `fields` column holds what plain cells cannot say: lists, ticks and empty values."""
    try:
        more = JSON_DECODER.decode(cell)
    except (ValueError, RecursionError, InvalidJob):
        more = None
    if not isinstance(more, dict):
        raise InvalidJob([Problem(("fields",), 'should be a JSON object, such as {"topics": ["a", "b"]}')])
    if twice := sorted(fields.keys() & more.keys()):
        raise InvalidJob([Problem(("fields", name), "is also given in its own column. Keep one.") for name in twice])
    return fields | more
