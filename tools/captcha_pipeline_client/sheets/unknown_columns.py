"""The stop for columns that are no field of the form. They may be private, so none is ever posted."""

import re
from collections.abc import Collection, Mapping

from captcha_pipeline.base.validation import printable
from captcha_pipeline_client.sheets.columns import Columns
from captcha_pipeline_client.sheets.headings import FILES, split_heading
from captcha_pipeline_client.sheets.mistakes import quoted
from captcha_pipeline_client.sheets.table import Table

_FILE_NAME = re.compile(
    r"[^@:\n]+\.(pdf|png|jpe?g|gif|tiff?|docx?|xlsx?|od[ts]|csv|txt|xml|zip|eml|msg)", re.IGNORECASE
)


def explain_unknown_fields(
    table: Table | None,
    page: str,
    unknown: Mapping[str, str | None],
    file_controls: Collection[str],
    examples: Mapping[str, object],
) -> str:
    """In the sheet's order. `examples` has a value for each field, which tells a column of attachments."""
    lines = []
    for name in sorted(unknown, key=lambda name: _column_of(table.columns, name) or 0) if table else unknown:
        nearest = unknown[name]
        if nearest in file_controls:
            nearest = f"{FILES}.{nearest}"
        elif file_controls and not (nearest or "").startswith(f"{FILES}.") and _is_a_file(name, examples.get(name)):
            nearest = f"{FILES}.{next(iter(file_controls))}"
        text = f"The form at {printable(page, 1000)} has no field {quoted(name)}."
        if nearest:
            text += f" The nearest is {quoted(nearest)}."
        lines.append(_with_remedy(table, name, nearest, text) if table else text)
    return "\n".join(lines)


def used_otherwise(columns: Columns, unknown: Mapping[str, str | None]) -> list[str]:
    """Their headings, if each of these columns gives the ids or a part of a `set`, and so needs no field of its own.

    Ids that nearly match a field were probably meant for it.
    """
    headings = []
    for name, nearest in unknown.items():
        at = columns.fields.get(name)
        is_used = at in columns.in_templates.values() or (at == columns.id_index and not nearest)
        if at is None or not is_used or name != columns.headings[at]:
            return []
        headings.append(name)
    return sorted(headings, key=columns.headings.index)


def _is_a_file(name: str, example: object) -> bool:
    return split_heading(name)[0] == FILES or bool(isinstance(example, str) and _FILE_NAME.fullmatch(example.strip()))


def _column_of(columns: Columns, name: str) -> int | None:
    group, control = split_heading(name)
    return next(iter(columns.files.get(control, ())), None) if group == FILES else columns.fields.get(name)


def _with_remedy(table: Table, name: str, nearest: str | None, text: str) -> str:
    columns = table.columns
    if (at := _column_of(columns, name)) is None:
        return f"{text} Correct it in --set, or in the column fields."
    heading = columns.headings[at]
    if at == columns.id_index:
        remedy = f"With --ignore {quoted(heading)}, the column still gives the ids, and is not posted."
    elif at in columns.in_templates.values():
        remedy = f"With --ignore {quoted(heading)}, --set still uses the column."
    else:
        rename = quoted(f"{heading}={nearest or 'FIELD'}")
        remedy = f"Leave the column out with --ignore {quoted(heading)}, or name its field with --map {rename}."
    return f"{table.mistakes.file_name}, {table.mistakes.place(table.header.line, at + 1)}: {text} {remedy}"
