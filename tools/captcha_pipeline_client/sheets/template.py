"""`check --template`: an empty job sheet with a column for each of a form's fields."""

import csv
import io
from pathlib import Path

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.sites.forms.control_names import comparable
from captcha_pipeline_client.sheets.columns import MAX_COLUMNS
from captcha_pipeline_client.sheets.formulas import escape_formulas
from captcha_pipeline_client.sheets.headings import FIELDS
from captcha_pipeline_client.sheets.proposal import heading_for

_LAST_ROW = 1_048_575
_MAX_LIST_LENGTH = _MAX_HINT_LENGTH = 255  # Excel's limits
_FORMATS = {"date": "yyyy-mm-dd", "number": "General", "range": "General"}  # the rest are text, which keeps 00420
_HINTS = {
    "date": "A date.",
    "datetime-local": "As in 2027-06-30T17:30.",
    "file": "The file's path, from this workbook's folder.",
    "month": "As in 2027-06.",
    "time": "As in 17:30.",
    "week": "As in 2027-W26.",
}


def require_new_sheet(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UserError(f"--template writes .csv or .xlsx. End {path} in one of those.")
    if path.exists():
        raise UserError(f"{path} exists, and is left as it is. Give --template another name.")
    if not path.parent.is_dir():
        raise UserError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_template(path: Path, fields: list[Json]) -> None:
    if len(fields) >= MAX_COLUMNS:
        raise UserError(
            f"The form has {len(fields):,} fields, and a sheet takes {MAX_COLUMNS:,} columns. Use JSON jobs."
        )
    headings = ["job_id", *map(_heading, fields)]
    content = _workbook(headings, fields) if path.suffix.lower() == ".xlsx" else _csv(headings)
    try:
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def _heading(field: Json) -> str:
    """A heading is the site's text, so it must pass neither for a message key nor for a formula."""
    key = next((key for key in (field["key"], field["name"]) if _is_inert(f"{FIELDS}.{key}")), None)
    if key is None:
        raise UserError("A field's name holds what a spreadsheet could run as a formula. Use JSON jobs for this form.")
    heading = heading_for(field | {"key": key})
    return heading if _is_inert(heading) else f"{FIELDS}.{key}"


def _is_inert(text: str) -> bool:
    return text.isprintable() and escape_formulas(text, ";") == text


def _csv(headings: list[str]) -> bytes:
    csv.writer(text := io.StringIO()).writerow(headings)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads UTF-8


def _workbook(headings: list[str], fields: list[Json]) -> bytes:
    import xlsxwriter  # late: it is slow to import

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("Jobs"), book.add_format({"bold": True, "num_format": "@"})
        sheet.freeze_panes(1, 1)
        for column, (heading, field) in enumerate(zip(headings, [None, *fields], strict=True)):
            cell_format = book.add_format({"num_format": _FORMATS.get(field["kind"] if field else "", "@")})
            sheet.set_column(column, column, min(max(len(heading) + 2, 16), 50), cell_format)
            sheet.write_string(0, column, heading, bold)
            sheet.data_validation(1, column, _LAST_ROW, column, _guidance(field))
    return content.getvalue()


def _guidance(field: Json | None) -> Json:
    """The hint that a column's cells show, and their drop-down list if the choices fit in one."""
    if field is None:
        return {"validate": "any", "input_message": "Required. Unique and lasting, such as an order number."}
    choices = _choices(field)
    hints = ["Required." if field["required"] else "Optional.", _HINTS.get(field["kind"], "")]
    fits = 0 < len(",".join(choices)) <= _MAX_LIST_LENGTH and not any(set(choice) & set(',"') for choice in choices)
    if field["several"] and choices:
        hints.append("Separate several with a semicolon.")
    if not fits:
        hints.append("; ".join(choices))
    hint = " ".join(filter(None, hints))
    guidance = {"validate": "any", "input_message": hint if len(hint) <= _MAX_HINT_LENGTH else f"{hint[:250]}..."}
    if fits and all(map(_is_inert, choices)):
        return guidance | {"validate": "list", "source": choices, "show_error": not field["several"]}
    return guidance


def _choices(field: Json) -> list[str]:
    """Labels, where each means one option; else values."""
    if field["kind"] == "checkbox" and not field["choices"]:
        return ["yes", "no"]
    labels, values = ([choice[key] for choice in field["choices"]] for key in ("label", "value"))
    is_other_value = any(label != value and label in values for label, value in zip(labels[:500], values, strict=False))
    return labels if all(labels) and len(set(map(comparable, labels))) == len(labels) and not is_other_value else values
