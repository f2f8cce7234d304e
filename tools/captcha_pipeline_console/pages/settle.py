"""Unknown jobs, grouped by what the site said, and teaching what those words mean."""

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.operations.filing_records import MAX_AT_ONCE
from captcha_pipeline.operations.job_search import Unsettled
from captcha_pipeline.operations.kept_values import JobValues, KeptValues
from captcha_pipeline_client import learning
from captcha_pipeline_client.chunks import chunks
from captcha_pipeline_console.context import given, go_to, tell, workplace

pages = Blueprint("settle", __name__, url_prefix="/settle")


@pages.get("")
def index() -> ResponseReturnValue:
    unsettled = workplace().perform(Unsettled(jobs_each=25))
    job_ids = [job.job_id for group in unsettled.groups for job in group.jobs]
    kept: dict[str, KeptValues] = {}
    for some in chunks(job_ids, MAX_AT_ONCE):
        kept |= workplace().perform(JobValues(job_ids=some)).jobs
    return render_template("settle.html", unsettled=unsettled, kept=kept)


@pages.get("/teach")
def lesson() -> ResponseReturnValue:
    place = workplace()
    if not place.can_set_up:
        abort(403, "A rule can be taught only where the settings are a file on this machine, and may be changed.")
    found = learning.lesson(place, place.config, request.args.get("id", ""))
    return render_template("teach.html", lesson=found, meanings=learning.MEANINGS)


@pages.post("/teach")
def teach() -> ResponseReturnValue:
    place = workplace()
    if not place.can_set_up:
        abort(403, "A stack's rules change with a deploy.")
    meaning, _, choice = (given("meaning") or "").partition(" ")
    if meaning not in learning.MEANINGS or not (choice.isdecimal() or given("phrase")):
        raise UserError("Choose what the site's answer means, and give its words if you chose to.")
    taught = learning.teach(
        place,
        place.config,
        request.form["id"],
        meaning,
        choice=int(choice) if choice.isdecimal() else 0,
        phrase=None if choice.isdecimal() else given("phrase"),
        reference=given("reference") if meaning == "filed" else None,
    )
    tell(f"The rule is saved in {place.config}, and has settled {counted(len(taught.settled), 'job')}.")
    upload = place.uploads.get(request.form.get("upload", ""))
    return go_to(url_for("filing.batch", upload_id=upload.id) if upload else url_for("settle.index"))
