"""An uploaded workbook's plan, its filing, the correction of refused rows, and its results."""

from collections.abc import Mapping
from io import BytesIO

from flask import Blueprint, abort, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.batches import Choices, Kind
from captcha_pipeline_client.sheets import HiddenRows
from captcha_pipeline_console.confirmations import Confirmation
from captcha_pipeline_console.context import ask, given, go_to, tell, workplace
from captcha_pipeline_console.pages.jobs import record_response
from captcha_pipeline_console.pages.uploads import LIMITS, find_upload, require_writable

pages = Blueprint("filing", __name__, url_prefix="/file/<upload_id>")
pages.before_request(require_writable)
_ROWS_SHOWN = 100
_STARTS = {"one": Choices(limit=1), "rest": Choices(), "failed": Choices(retry_failed=True)}


@pages.get("")
def batch(upload_id: str) -> ResponseReturnValue:
    upload = find_upload(upload_id)
    if not upload.record.is_mapped:
        return go_to(url_for("columns.index", upload_id=upload_id))
    progress = upload.filing.progress() if upload.filing else None
    if upload.filing and progress and progress.is_running:
        ended = [row for row in upload.filing.plan.starting if row.outcome.has_ended]
        return render_template(
            "progress.html", refresh_seconds=1, upload=upload, progress=progress, latest=ended[:-11:-1]
        )
    try:
        plan = upload.plan(workplace().destination)
    except UserError as error:
        return render_template(
            "unreadable.html",
            upload=upload,
            problem=upload.plainly(error),
            has_hidden_rows=isinstance(error, HiddenRows),
            limits=LIMITS,
        )
    shown = given("show")
    rows = [row for row in plan.rows if row.kind == shown] if shown in set(Kind) else plan.rows
    first = (max(request.args.get("page", 1, type=int), 1) - 1) * _ROWS_SHOWN
    return render_template(
        "plan.html",
        upload=upload,
        plan=plan,
        progress=progress,
        preview=None if plan.stops else upload.preview(plan),
        shown=shown,
        rows=rows[first : first + _ROWS_SHOWN],
        page=first // _ROWS_SHOWN + 1,
        pages=-(-len(rows) // _ROWS_SHOWN),
        limits=LIMITS,
    )


@pages.post("/start")
def start(upload_id: str) -> ResponseReturnValue:
    upload, choices = find_upload(upload_id), _STARTS.get(request.form.get("rows", "")) or abort(400)
    seen = request.form.get("filings_seen", -1, type=int)
    try:
        if not upload.start(workplace().destination, choices, filings_seen=seen):
            tell("This batch had been started already, so nothing more was started.", "info")
    except UserError as error:
        tell(upload.plainly(error), "bad")
    return _back(upload_id)


@pages.post("/stop")
def stop(upload_id: str) -> ResponseReturnValue:
    if filing := find_upload(upload_id).filing:
        filing.stop()
    return _back(upload_id)


@pages.post("/preview")
def preview_again(upload_id: str) -> ResponseReturnValue:
    find_upload(upload_id).forget_preview()
    return _back(upload_id)


@pages.post("/hidden-rows")
def hidden_rows(upload_id: str) -> ResponseReturnValue:
    upload, choice = find_upload(upload_id), "include" if given("choice") == "include" else "skip"
    upload.change(mapping=upload.record.mapping.model_copy(update={"hidden_rows": choice}))
    return _back(upload_id)


@pages.post("/repeats")
def allow_repeats(upload_id: str) -> ResponseReturnValue:
    upload = find_upload(upload_id)

    def change(_: Mapping[str, str]) -> None:
        upload.change(allows_repeats=True)

    consequence = (
        "Rows of this workbook will be filed even where the same content was filed before. "
        "Allow it only if the partner should get those rows a second time. Nothing starts yet."
    )
    back = url_for(".batch", upload_id=upload_id)
    return ask(Confirmation("Allow repeats?", consequence, "Allow repeats", [upload.record.name], back, change, True))


@pages.route("/row", methods=["GET", "POST"])
def correct(upload_id: str) -> ResponseReturnValue:
    upload, job_id = find_upload(upload_id), request.args.get("id", "")
    plan = upload.plan(workplace().destination)
    row = next((row for row in plan.rows if row.job_id == job_id), None) or abort(404, "The workbook has no such row.")
    cells = upload.editable_cells(job_id)
    if request.method == "POST":
        # A browser sends every line break as CR LF.
        cells = {
            name: request.form.get(f"cell-{at}", text).replace("\r\n", "\n")
            for at, (name, text) in enumerate(cells.items())
        }
        try:
            if upload.correct(job_id, cells):
                tell(f"{job_id} is corrected, and ready to be filed.")
            return _back(upload_id)
        except UserError as error:
            tell(upload.plainly(error), "bad")
    return render_template("correct.html", upload=upload, row=row, cells=cells)


@pages.get("/results")
def results(upload_id: str) -> ResponseReturnValue:
    name, content = find_upload(upload_id).results(workplace().destination)
    return send_file(BytesIO(content), as_attachment=True, download_name=name)


@pages.get("/record")
def record(upload_id: str) -> ResponseReturnValue:
    plan = find_upload(upload_id).plan(workplace().destination)
    return record_response([row.job_id for row in plan.rows if row.kind is Kind.FILED and row.is_known])


def _back(upload_id: str) -> ResponseReturnValue:
    return go_to(url_for(".batch", upload_id=upload_id))
