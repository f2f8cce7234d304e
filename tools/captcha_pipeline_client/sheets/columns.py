"""What a sheet's columns mean, and the job that a row makes."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from captcha_pipeline.base.validation import Problem, printable
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob
from captcha_pipeline_client.sheets.layout import FIELDS, FILES, METADATA, Layout, alike, key_named, split_heading
from captcha_pipeline_client.sheets.mistakes import Mistake, Mistakes

MAX_COLUMNS = 1000
RESULT_HEADINGS = ("result.state", "result.reason", "result.receipt", "result.site_message")
_COMMON_FIELD_NAMES = ("type", "action", "form")
_NOT_IDS = {
    r"\d+([.,]\d+)?E\+\d+": "looks like a long number that a spreadsheet has rounded. "
    "Format the column as text, and enter the ids again.",
    r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)": "is a spreadsheet's error value. Fix its formula.",
    r"(?i:(grand |sub)?totals?:?)": "looks like a row of totals. Remove the row.",
}
_NOT_AN_ID = re.compile("|".join(_NOT_IDS))


class Columns:
    """Made from a header that has the id's column. Columns count from 0 here, and from 1 in mistakes."""

    def __init__(self, headings: Sequence[str], line: int, layout: Layout, mistakes: Mistakes) -> None:
        self.headings = [heading.strip() for heading in headings]
        self.named = [index for index, heading in enumerate(self.headings) if heading]
        self.keys: dict[str, int] = {}
        self.fields: dict[str, int] = {}
        self.results: dict[str, int] = {}
        self.ignored: list[int] = []
        self._metadata: dict[str, int] = {}
        self._files: dict[str, list[int]] = {}
        self._line, self._layout, self._mistakes = line, layout, mistakes
        if len(self.named) > MAX_COLUMNS:
            self._refuse(self.named[MAX_COLUMNS], f"is past the limit of {MAX_COLUMNS} columns. Remove some.")
        for index in self.named[:MAX_COLUMNS]:
            self._add(index)
        if layout.id_column is not None or "job_id" not in self.keys:
            self._choose_id()
        for flag, names in (("--ignore", layout.ignore), ("--map", layout.renames)):
            for name in names:
                self._require_column(flag, name)
        self.used = {*self.named} - {*self.ignored, *self.results.values()} | {self.keys["job_id"]}

    def message(self, cells: list[str]) -> dict[str, Any]:
        """Raises InvalidJob."""
        data: dict[str, Any] = {key: cell for key, index in self.keys.items() if (cell := cells[index].strip())}
        fields = {name: cells[index] for name, index in self.fields.items() if cells[index].strip()}
        data[FIELDS] = _with_json(fields, data[FIELDS]) if FIELDS in data else fields
        if self._metadata and (metadata := {key: cells[at] for key, at in self._metadata.items() if cells[at].strip()}):
            data[METADATA] = metadata
        if self._files:
            data[FILES] = {
                name: [path for index in indexes for path in cells[index].splitlines() if path.strip()]
                for name, indexes in self._files.items()
            }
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
        text, index = str(problem), self.keys.get(key, self.keys["job_id"])
        if key in _COMMON_FIELD_NAMES and key in self.keys:
            text = f"{text.rstrip('.')}. If the column is a form field, name it {FIELDS}.{key}."
        elif key == FILES and problem.path[1:] and problem.path[1] in self._files:
            index = self._files[problem.path[1]][0]
        elif key == METADATA:
            index = min(self._metadata.values(), default=index)
        return Mistake(line, index + 1, text)

    def _add(self, index: int) -> None:
        heading = self.headings[index]
        if heading.lower() in RESULT_HEADINGS:
            self._claim(self.results, heading.lower(), index)
            return
        if self._layout.ignores(heading):
            self.ignored.append(index)
            return
        group, name = split_heading(self._layout.renamed(heading))
        if not name:
            self._refuse(index, "names no field. Add the name after the dot.")
        elif group == FILES:
            self._files.setdefault(name, []).append(index)
        elif group is None and (key := key_named(name)):
            self._claim(self.keys, key, index)
        else:
            self._claim(self._metadata if group == METADATA else self.fields, name, index)

    def _claim(self, group: dict[str, int], name: str, index: int) -> None:
        if group.setdefault(name, index) != index:
            self._refuse(index, f"repeats column {self._mistakes.column_name(group[name] + 1)}. Rename or remove one.")

    def _choose_id(self) -> None:
        found = [index for index in self.named if self._layout.gives_the_ids(self.headings[index])]
        first, *others = [index for index in found if self.headings[index] == self._layout.id_column] or found
        if others:
            column = self._mistakes.column_name(first + 1)
            self._refuse(others[0], f"matches --id-column, as column {column} does. Rename one.")
        if self.keys.setdefault("job_id", first) != first:
            self._refuse(self.keys["job_id"], "already gives the ids. Remove it, or leave --id-column out.")

    def _require_column(self, flag: str, name: str) -> None:
        """A slip in --ignore would otherwise post the very column that it was to keep back."""
        if not any(alike(self.headings[index], name) for index in self.named):
            nearest = get_close_matches(name, self.headings[:MAX_COLUMNS], n=1)
            fix = f'Did you mean "{printable(nearest[0])}"?' if nearest else "Check it against the header."
            self._mistakes.note(Mistake(self._line, 1, f'{flag} names "{printable(name)}", which is no column. {fix}'))

    def _refuse(self, index: int, text: str) -> None:
        self._mistakes.note(Mistake(self._line, index + 1, f'"{printable(self.headings[index])}" {text}'))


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
