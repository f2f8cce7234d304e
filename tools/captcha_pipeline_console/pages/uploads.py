"""Uploading a workbook and its attachments."""

from collections.abc import Mapping

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.sheets import SheetMapping
from captcha_pipeline_client.sheets.saved_mappings import saved_mapping, saved_mappings
from captcha_pipeline_client.uploads import KEPT_FOR, MAX_BYTES, MAX_FILES, SHEET_SUFFIXES, Upload, matching
from captcha_pipeline_client.uploads.file_names import Arriving
from captcha_pipeline_console.confirmations import Confirmation
from captcha_pipeline_console.context import ask, given, go_to, tell, workplace
from captcha_pipeline_console.errors import TOO_LARGE

pages = Blueprint("uploads", __name__, url_prefix="/file")
LIMITS = {"max_bytes": MAX_BYTES, "max_files": MAX_FILES, "too_large": TOO_LARGE, "days": KEPT_FOR.days}


def require_writable() -> None:
    """Uploads hold columns that were never posted, so a read-only console does not show them either."""
    if workplace().read_only:
        abort(403, "This console is read-only, so it files no workbook.")


pages.before_request(require_writable)


def find_upload(upload_id: str) -> Upload:
    gone = f"That workbook is no longer here. Uploads are kept for {KEPT_FOR.days} days."
    return workplace().uploads.get(upload_id) or abort(404, gone)


@pages.get("")
def index() -> ResponseReturnValue:
    place = workplace()
    saved = {name: mapping for name, mapping in saved_mappings(place.config).items() if mapping.pageurl}
    declared = [
        f"{origin}{path}"
        for target in place.settings.targets.values()
        for origin in target.origins[:1]
        for path in target.paths or ["/"]
    ]
    return render_template(
        "upload.html",
        saved=saved,
        addresses=list(dict.fromkeys([*(mapping.pageurl for mapping in saved.values()), *declared])),
        uploads=place.uploads.newest_first(),
        accepted=",".join(SHEET_SUFFIXES),
        limits=LIMITS,
    )


@pages.post("")
def add() -> ResponseReturnValue:
    place, workbooks, saved_as = workplace(), _arriving("workbook"), given("mapping")
    if not workbooks:
        raise UserError("Choose a workbook.")
    if not (saved_as or given("pageurl")):
        raise UserError("Give the address of the form, or choose a saved mapping.")
    mapping = saved_mapping(place.config, saved_as) if saved_as else SheetMapping(pageurl=given("pageurl"))
    mapping = mapping.model_copy(update={"encoding": given("encoding") or mapping.encoding, "files_dir": None})
    fields = None if saved_as else matching.read_form_fields(place, mapping.pageurl or "")
    upload = place.uploads.add(workbooks[0], _arriving("attachments"), mapping)
    upload.change(is_mapped=bool(saved_as), form_fields=fields)
    return go_to(url_for("filing.batch", upload_id=upload.id))


@pages.post("/<upload_id>/attachments")
def attach(upload_id: str) -> ResponseReturnValue:
    if not (attachments := _arriving("attachments")):
        raise UserError("Choose the files first.")
    find_upload(upload_id).attach(attachments)
    return go_to(url_for("filing.batch", upload_id=upload_id))


@pages.post("/<upload_id>/remove")
def remove(upload_id: str) -> ResponseReturnValue:
    upload = find_upload(upload_id)

    def change(_: Mapping[str, str]) -> None:
        workplace().uploads.remove(upload)
        tell(f"Removed {upload.record.name}.")

    consequence = (
        "The uploaded copy, its corrections and its attachments are deleted. "
        "What was filed stays on record, and is not filed again if you upload the workbook once more."
    )
    question = "Remove this workbook?"
    return ask(Confirmation(question, consequence, "Remove it", [upload.record.name], url_for(".index"), change, True))


def _arriving(name: str) -> list[Arriving]:
    return [Arriving(file.filename, file.stream) for file in request.files.getlist(name) if file.filename]
