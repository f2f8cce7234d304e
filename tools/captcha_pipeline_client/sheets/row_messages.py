"""The job message that a sheet's row makes."""

from collections.abc import Mapping, Sequence
from typing import Any

from captcha_pipeline.base.validation import Problem
from captcha_pipeline.config.sheet_mapping import SheetMapping, folded
from captcha_pipeline.model.job import JSON_DECODER, InvalidJob
from captcha_pipeline_client.sheets.amounts import may_be_a_number, plain_number
from captcha_pipeline_client.sheets.columns import Columns
from captcha_pipeline_client.sheets.damaged_values import damage_in, may_hold_damage
from captcha_pipeline_client.sheets.for_every_job import add_value, columns_in, filled_in
from captcha_pipeline_client.sheets.headings import FIELDS, FILES, METADATA, PLAIN_FIELDS, split_heading
from captcha_pipeline_client.sheets.mistakes import quoted

_CHOICES_SHOWN = 10


class RowMessages:
    def __init__(self, columns: Columns, mapping: SheetMapping) -> None:
        self._columns = columns
        self._posted = sorted(columns.used - {*columns.metadata.values()} | {*columns.in_templates.values()})
        self._templates = {
            heading: (text, names) for heading, text in mapping.set.items() if (names := columns_in(text))
        }
        self._replacements = {  # a cell may hold what its replacement would give
            at: {folded(new): new for new in table.values() if new} | {folded(old): new for old, new in table.items()}
            for at, table in columns.replacements.items()
        }

    def problems(self, texts: Sequence[str]) -> dict[int, str]:
        """By column, in words that follow "this cell"."""
        problems = {}
        if may_hold_damage("".join(texts)):
            problems = {at: why for at in self._posted if (why := damage_in(texts[at]))}
        for at, table in self._replacements.items():
            if folded(texts[at]) in table:
                problems.pop(at, None)
            elif texts[at].strip() and at in self._columns.used:
                known = ", ".join(map(quoted, list(self._columns.replacements[at])[:_CHOICES_SHOWN]))
                problems.setdefault(at, f"holds none of its column's values ({known}). Correct it, or add a --value.")
        return problems

    def message(self, texts: Sequence[str], plain: Mapping[int, str | None]) -> dict[str, Any]:
        """`plain` has the columns that hold a number or a date. Raises InvalidJob."""
        columns, job_id = self._columns, texts[self._columns.id_index].strip()
        if self._replacements:
            new = {at: table.get(folded(texts[at]), texts[at]) for at, table in self._replacements.items()}
            texts = [new.get(at, text) for at, text in enumerate(texts)]
            plain = {at: text for at, text in plain.items() if at not in new}
        data: dict[str, Any] = {key: text for key, at in columns.keys.items() if (text := texts[at].strip())}
        if job_id:
            data["job_id"] = job_id
        if "type" in data:
            data["type"] = data["type"].lower()
        sources = {name: at for name, at in columns.fields.items() if texts[at].strip()}
        fields = {name: texts[at] for name, at in sources.items()}
        data[FIELDS] = _with_json(fields, data[FIELDS]) if FIELDS in data else fields
        if metadata := {key: texts[at] for key, at in columns.metadata.items() if texts[at].strip()}:
            data[METADATA] = metadata
        if columns.files:
            data[FILES] = {
                name: [path for at in indexes for path in texts[at].splitlines() if path.strip()]
                for name, indexes in columns.files.items()
            }
        if self._templates:
            sources |= self._fill_in_templates(data, texts)
        spellings = {name: plain[at] for name, at in sources.items() if at in plain} if plain else {}
        for name, at in sources.items():
            if at not in plain and may_be_a_number(texts[at]):
                spellings[name] = plain_number(texts[at])
        if differing := {name: text for name, text in spellings.items() if text and text != texts[sources[name]]}:
            data[PLAIN_FIELDS] = differing
        return data

    def _fill_in_templates(self, data: dict[str, Any], texts: Sequence[str]) -> dict[str, int]:
        """Returns the fields that are just one column's cell, with that column."""
        cells = {name: texts[at] for name, at in self._columns.in_templates.items()}
        sources = {}
        for heading, (template, names) in self._templates.items():
            if any(cells[name].strip() for name in names):  # else it is as empty as its cells
                add_value(data, heading, value := filled_in(template, cells))
                group, field = split_heading(heading)
                if group in (None, FIELDS) and value == cells[names[0]]:
                    sources[field] = self._columns.in_templates[names[0]]
        return sources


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
