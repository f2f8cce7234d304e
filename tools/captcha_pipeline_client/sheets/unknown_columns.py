"""The stop for columns that are no field of the form. They may be private, so none is ever posted."""

from collections.abc import Collection, Mapping

from captcha_pipeline.base.validation import printable
from captcha_pipeline_client.sheets.headings import FILES, split_heading
from captcha_pipeline_client.sheets.mistakes import quoted
from captcha_pipeline_client.sheets.table import Table


def explain_unknown_fields(
    table: Table | None, page: str, unknown: Mapping[str, str | None], file_controls: Collection[str]
) -> str:
    lines = []
    for name, nearest in unknown.items():
        if nearest in file_controls:
            nearest = f"{FILES}.{nearest}"
        text = f"The form at {printable(page, 1000)} has no field {quoted(name)}."
        if nearest:
            text += f" The nearest is {quoted(nearest)}."
        lines.append(_with_remedy(table, name, nearest, text) if table else text)
    return "\n".join(lines)


def _with_remedy(table: Table, name: str, nearest: str | None, text: str) -> str:
    columns, (group, control) = table.columns, split_heading(name)
    at = next(iter(columns.files.get(control, ())), None) if group == FILES else columns.fields.get(name)
    if at is None:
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
