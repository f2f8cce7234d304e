"""Matches an upload's columns to the fields of its form: a proposal, and then the person's choices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.validation import printable
from captcha_pipeline.config.sheet_mapping import folded
from captcha_pipeline.operations.form_check import FormCheck
from captcha_pipeline.operations.form_description import FormField
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.sheets import SheetMapping
from captcha_pipeline_client.sheets.headings import key_named
from captcha_pipeline_client.sheets.overview import SheetOverview
from captcha_pipeline_client.sheets.proposal import ColumnMatch, heading_for, mapping_of, propose_mapping
from captcha_pipeline_client.uploads.upload import Upload


@dataclass(frozen=True)
class Matching:
    sheets: list[SheetOverview]
    sheet: SheetOverview
    fields: dict[str, FormField]  # by the name that a mapping gives each
    columns: list[ColumnMatch]
    id_column: str | None

    def examples(self, heading: str) -> list[str]:
        at = self.sheet.headings.index(heading)
        return list(dict.fromkeys(row[at] for row in self.sheet.rows if row[at].strip()))[:3]


def read_form_fields(backend: Backend, pageurl: str) -> list[FormField]:
    """Loads the page once, as a job would. Raises UserError or Refused."""
    checked = backend.perform(FormCheck(url=pageurl))
    if checked.fields is None:
        raise UserError(f"The form cannot be read: {checked.problem.detail if checked.problem else 'it has no fields'}")
    return checked.fields


def propose(upload: Upload, sheet_name: str | None = None) -> Matching:
    """The upload's own mapping once it has one for that sheet, else what the headings suggest."""
    mapping, sheets = upload.record.mapping, upload.sheets()
    sheet = next((one for one in sheets if one.name == (sheet_name or mapping.sheet)), sheets[0])
    fields = upload.record.form_fields or []
    named = {heading_for(field.as_json()): field for field in fields}
    proposal = propose_mapping(sheet, [field.as_json() for field in fields])
    if not upload.record.is_mapped or mapping.sheet not in (None, sheet.name):
        return Matching(sheets, sheet, named, proposal.columns, proposal.mapping.id_column or _job_id_column(sheet))
    columns = [_as_mapped(column, mapping, named) for column in proposal.columns]
    return Matching(sheets, sheet, named, columns, mapping.id_column or _job_id_column(sheet))


def confirm(upload: Upload, matching: Matching, constants: Mapping[str, str], formats: Mapping[str, Any]) -> None:
    """`matching` holds the person's choices. Raises UserError or ValidationError."""
    if not matching.id_column:
        raise UserError("Choose the column that identifies each row. It is how a row that was filed is known again.")
    filled = [column.field for column in matching.columns if column.field]
    if not filled:
        raise UserError("No column goes to the form. Choose a field for each column that should be sent.")
    for name in filled:
        if name in constants or (
            filled.count(name) > 1 and not (name in matching.fields and matching.fields[name].several)
        ):
            raise UserError(f'The field "{printable(name)}" is filled twice. Keep one of the two.')
    earlier = upload.record.mapping
    chosen = mapping_of(matching.columns, matching.id_column, matching.sheet.name, earlier.pageurl)
    keys = earlier.model_dump(exclude_defaults=True) | chosen.model_dump(
        include={"sheet", "id_column", "ignore", "map"}
    )
    given = {key: value for key, value in (keys | {"set": constants, **formats}).items() if value is not None}
    upload.change(mapping=SheetMapping.model_validate(given), is_mapped=True)


def _job_id_column(sheet: SheetOverview) -> str | None:
    return next((heading for heading in sheet.headings if key_named(heading) == "job_id"), None)


def _as_mapped(proposed: ColumnMatch, mapping: SheetMapping, fields: Mapping[str, FormField]) -> ColumnMatch:
    heading = folded(proposed.heading)
    if heading in map(folded, mapping.ignore):
        return ColumnMatch(proposed.heading, None)
    target = next((name for column, name in mapping.map.items() if folded(column) == heading), None)
    if target is None:
        return proposed
    return ColumnMatch(proposed.heading, next((name for name in fields if folded(name) == folded(target)), target))
