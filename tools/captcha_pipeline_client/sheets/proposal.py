"""Proposes a mapping from a sheet's headings to a form's fields, for a person to confirm."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from captcha_pipeline.config.sheet_mapping import SheetMapping
from captcha_pipeline.sites.forms.control_names import comparable
from captcha_pipeline_client.sheets.headings import FIELDS, FILES, METADATA, key_named, names_an_id, split_heading
from captcha_pipeline_client.sheets.overview import SheetOverview
from captcha_pipeline_client.sheets.result_columns import RESULT_HEADINGS

FormField = Mapping[str, Any]  # as `check --json` describes it: name, label, key, kind and required
_NAMES_A_POSITION = re.compile(r"(#|no|nr|pos|row|line|lfd\.? ?nr)\.?", re.IGNORECASE)


class ColumnMatch(NamedTuple):
    heading: str
    field: str | None  # as a mapping names it; None if the column is left out
    suggestion: str | None = None  # a field that is only similar, which a person must choose


class Proposal(NamedTuple):
    mapping: SheetMapping  # without an id_column if none is plain
    columns: list[ColumnMatch]
    missing: list[str]  # the labels of required fields that no column fills


def heading_for(field: FormField) -> str:
    """How a heading or a mapping names this field."""
    key = str(field["key"])
    if field["kind"] == "file":
        return f"{FILES}.{key}"
    is_taken = key_named(key) or split_heading(key)[0] or key.lower() in RESULT_HEADINGS
    return f"{FIELDS}.{key}" if is_taken else key


def propose_mapping(sheet: SheetOverview, fields: Sequence[FormField], pageurl: str | None = None) -> Proposal:
    """A column is posted only if its heading is a field's name or label. Any other may be private."""
    spellings: dict[str, set[str]] = {}
    for field in fields:
        for text in filter(None, map(_letters, (field["name"], field["label"]))):
            spellings.setdefault(text, set()).add(heading_for(field))
    free = {text: next(iter(names)) for text, names in spellings.items() if len(names) == 1}
    headings = [heading for heading in dict.fromkeys(sheet.headings) if heading.lower() not in RESULT_HEADINGS]
    chosen: dict[str, str] = {}
    for heading in headings:
        group, name = split_heading(heading)
        field_name = free.get(_letters(name))
        if group == METADATA or key_named(heading) in ("job_id", "pageurl", FIELDS):
            chosen[heading] = heading
        elif field_name and field_name not in chosen.values():
            chosen[heading] = field_name
    free = {text: name for text, name in free.items() if name not in chosen.values()}
    columns = [ColumnMatch(one, chosen.get(one), None if one in chosen else _similar(one, free)) for one in headings]
    missing = [
        one["label"] or one["name"] for one in fields if one["required"] and heading_for(one) not in chosen.values()
    ]
    return Proposal(mapping_of(columns, _id_column(sheet), sheet.name, pageurl), columns, missing)


def mapping_of(
    columns: Sequence[ColumnMatch], id_column: str | None, sheet: str | None, pageurl: str | None
) -> SheetMapping:
    """The mapping for a person's choices. It renames only what it must, so that flags give the same jobs."""
    if id_column and key_named(id_column) == "job_id":
        columns, id_column = [one for one in columns if one.heading != id_column], None
    return SheetMapping(
        pageurl=pageurl,
        sheet=sheet,
        id_column=id_column,
        ignore=tuple(one.heading for one in columns if one.field is None),
        map={one.heading: one.field for one in columns if one.field and one.field.casefold() != one.heading.casefold()},
    )


def _letters(text: str) -> str:
    """So that "E-mail" finds email, and "First name" first_name."""
    return re.sub(r"[-_.]", "", comparable(text))


def _similar(heading: str, free: Mapping[str, str]) -> str | None:
    close = get_close_matches(_letters(heading)[:100], free, n=1)
    return free[close[0]] if close else None


def _id_column(sheet: SheetOverview) -> str | None:
    """One that is named like an id, and differs in each row. Numbers that only count the rows do not last."""
    if given := [heading for heading in sheet.headings if key_named(heading) == "job_id"]:
        return given[0]
    jobs = [row for row in sheet.rows if sum(map(bool, row)) > 1]
    for at, heading in enumerate(sheet.headings):
        ids = [row[at].strip() for row in jobs if row[at].strip()]
        counts_rows = _NAMES_A_POSITION.fullmatch(heading) and ids[:1] == ["1"]
        if names_an_id(heading) and len(set(ids)) == len(ids) >= max(len(jobs) - 1, 1) and not counts_rows:
            return heading
    return None
