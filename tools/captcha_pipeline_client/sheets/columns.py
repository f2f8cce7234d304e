"""What each of a sheet's columns means, under a mapping."""

from collections.abc import Sequence
from difflib import get_close_matches

from captcha_pipeline.base.validation import Problem
from captcha_pipeline.config.sheet_mapping import SheetMapping, folded
from captcha_pipeline_client.sheets.for_every_job import columns_in
from captcha_pipeline_client.sheets.headings import (
    FIELDS,
    FILES,
    METADATA,
    alike,
    gives_the_ids,
    key_named,
    renamed,
    split_heading,
)
from captcha_pipeline_client.sheets.mistakes import Mistake, Mistakes, quoted
from captcha_pipeline_client.sheets.result_columns import RESULT_HEADINGS, Result

MAX_COLUMNS = 1000
_COMMON_FIELD_NAMES = ("type", "action", "form")


class Columns:
    """Made from a header that has the id's column. Columns count from 0 here, and from 1 in mistakes."""

    def __init__(self, headings: Sequence[str], line: int, mapping: SheetMapping, mistakes: Mistakes) -> None:
        self.headings = [heading.strip() for heading in headings]
        self.named = [index for index, heading in enumerate(self.headings) if heading]
        self.keys: dict[str, int] = {}
        self.fields: dict[str, int] = {}
        self.metadata: dict[str, int] = {}
        self.files: dict[str, list[int]] = {}
        self.results: dict[str, int] = {}
        self.ignored: list[int] = []
        self._line, self._mapping, self._mistakes = line, mapping, mistakes
        if len(self.named) > MAX_COLUMNS:
            self._refuse(self.named[MAX_COLUMNS], f"is past the limit of {MAX_COLUMNS} columns. Remove some.")
        for index in self.named[:MAX_COLUMNS]:
            self._add(index)
        if mapping.id_column is not None or "job_id" not in self.keys:
            self._choose_id()
        self.id_index = self.keys["job_id"]
        for flag, names in (("--ignore", mapping.ignore), ("--map", mapping.map)):
            for name in names:
                self._matching(flag, name, under_its_new_name=False)
        by_column = mapping.number_format if isinstance(mapping.number_format, dict) else {}
        self.number_formats = {self._find("--number-format", name): one for name, one in by_column.items()}
        self.replacements = {self._find("--value", name): table for name, table in mapping.values.items()}
        self.in_templates = {
            name: self._find("--set", name) for one in mapping.set.values() for name in columns_in(one)
        }
        left_out = {*self.ignored, *self.results.values()}
        self.used = {*self.named} - left_out | {self.id_index, *self.in_templates.values()}

    def result_in(self, texts: Sequence[str]) -> Result | None:
        cells = [texts[self.results[name]].strip() if name in self.results else "" for name in RESULT_HEADINGS]
        return Result(cells[0].lower(), *cells[1:]) if any(cells) else None

    def locate(self, line: int, problem: Problem) -> Mistake:
        key = problem.path[0] if problem.path else problem.text.split()[0]  # a rule across keys starts with its key
        if key == "sitekey" and key not in self.keys:
            key = "googlekey"
        text, index = str(problem), self.keys.get(key, self.id_index)
        name = problem.path[1] if problem.path[1:] else ""
        if key in _COMMON_FIELD_NAMES and key in self.keys:
            text = f"{text.rstrip('.')}. If the column is a form field, name it {FIELDS}.{key}."
        elif key == FILES and name in self.files:
            index = self.files[name][0]
        elif key == METADATA:
            index = min(self.metadata.values(), default=index)
        elif key == FIELDS and key not in self.keys:
            index = self.fields.get(name, index)
        return Mistake(line, index + 1, text)

    def _add(self, index: int) -> None:
        heading = self.headings[index]
        if heading.lower() in RESULT_HEADINGS:
            self._claim(self.results, heading.lower(), index)
            return
        if any(alike(name, heading) for name in self._mapping.ignore):
            self.ignored.append(index)
            return
        group, name = split_heading(renamed(heading, self._mapping))
        if not name:
            self._refuse(index, "names no field. Add the name after the dot.")
        elif group == FILES:
            self.files.setdefault(name, []).append(index)
        elif group is None and (key := key_named(name)):
            self._claim(self.keys, key, index)
        else:
            self._claim(self.metadata if group == METADATA else self.fields, name, index)

    def _claim(self, group: dict[str, int], name: str, index: int) -> None:
        if group.setdefault(name, index) != index:
            self._refuse(index, f"repeats column {self._mistakes.column_name(group[name] + 1)}. Rename or remove one.")

    def _choose_id(self) -> None:
        found = [index for index in self.named if gives_the_ids(self.headings[index], self._mapping)]
        first, *others = [index for index in found if self.headings[index] == self._mapping.id_column] or found
        if others:
            column = self._mistakes.column_name(first + 1)
            self._refuse(others[0], f"matches --id-column, as column {column} does. Rename one.")
        if self.keys.setdefault("job_id", first) != first:
            self._refuse(self.keys["job_id"], "already gives the ids. Remove it, or leave --id-column out.")

    def _find(self, flag: str, name: str) -> int:
        """If there is no one such column, a mistake is noted, and that ends the reading before any row."""
        found = self._matching(flag, name, under_its_new_name=True)
        first, *others = [index for index in found if self.headings[index] == name] or found or [self.id_index]
        if others:
            self._refuse(
                others[0], f"matches {flag}, as column {self._mistakes.column_name(first + 1)} does. Rename one."
            )
        return first

    def _matching(self, flag: str, name: str, *, under_its_new_name: bool) -> list[int]:
        """A slip in --ignore would otherwise post the very column that it was to keep back."""
        headings = {index: self.headings[index] for index in self.named[:MAX_COLUMNS]}
        found = [index for index, heading in headings.items() if alike(heading, name)]
        if under_its_new_name and not found:
            found = [index for index, heading in headings.items() if alike(renamed(heading, self._mapping), name)]
        if not found:
            spellings = {folded(heading): heading for heading in reversed(headings.values())}
            nearest = get_close_matches(folded(name), spellings, n=1)
            fix = f"Did you mean {quoted(spellings[nearest[0]])}?" if nearest else "Check it against the header."
            self._mistakes.note(Mistake(self._line, 1, f"{flag} names {quoted(name)}, which is no column. {fix}"))
        return found

    def _refuse(self, index: int, text: str) -> None:
        self._mistakes.note(Mistake(self._line, index + 1, f"{quoted(self.headings[index])} {text}"))
