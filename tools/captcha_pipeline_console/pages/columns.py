"""Matching a workbook's columns to the form's fields."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from captcha_pipeline.base.urls import Url
from captcha_pipeline_client.sheets.proposal import ColumnMatch
from captcha_pipeline_client.sheets.saved_mappings import save_mapping
from captcha_pipeline_client.uploads import Upload, matching
from captcha_pipeline_console.context import given, go_to, tell, workplace
from captcha_pipeline_console.errors import MISTAKES, explanation
from captcha_pipeline_console.pages.uploads import find_upload, require_writable

pages = Blueprint("columns", __name__, url_prefix="/file/<upload_id>/columns")
pages.before_request(require_writable)


@pages.get("")
def index(upload_id: str) -> ResponseReturnValue:
    upload = find_upload(upload_id)
    mapping = upload.record.mapping
    if upload.record.form_fields is None:  # a saved mapping did not need them
        upload.change(form_fields=matching.read_form_fields(workplace(), mapping.pageurl or ""))
    formats = {"date_format": mapping.date_format, "number_format": mapping.number_format}
    return _page(upload, matching.propose(upload, given("sheet")), mapping.set, formats)


@pages.post("")
def confirm(upload_id: str) -> ResponseReturnValue:
    upload, form = find_upload(upload_id), request.form
    proposed = matching.propose(upload, given("sheet"))
    columns = [ColumnMatch(one.heading, given(f"column-{at}")) for at, one in enumerate(proposed.columns)]
    chosen = replace(proposed, columns=columns, id_column=given("id_column"))
    constants = {
        key.removeprefix("set:"): text for key, text in form.items() if key.startswith("set:") and text.strip()
    }
    formats = {key: given(key) for key in ("date_format", "number_format") if key in form}
    try:
        matching.confirm(upload, chosen, constants, formats)
        if name := given("save_as"):
            save_mapping(workplace().config, name, upload.record.mapping, replace="replace" in form)
            tell(f'The mapping is saved as "{name}". Choose it next time, and this step is skipped.')
    except MISTAKES as mistake:
        tell(explanation(mistake), "bad")
        return _page(upload, chosen, constants, formats), 400
    return go_to(url_for("filing.batch", upload_id=upload_id))


def _page(upload: Upload, chosen: matching.Matching, constants: Mapping[str, str], formats: Mapping[str, Any]) -> str:
    settings = workplace().settings
    target = settings.targets.get(settings.target_name(Url.parse(upload.record.mapping.pageurl or "")) or "")
    return render_template(
        "columns.html",
        upload=upload,
        matching=chosen,
        constants=constants,
        formats=formats,
        has_later_pages=bool(target and target.next_step),
    )
