"""The list of jobs and its export, one job, and its filing record."""

from itertools import chain, islice

from flask import Blueprint, Response, abort, render_template, request
from flask.typing import ResponseReturnValue

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.job_queries import Show
from captcha_pipeline.operations.job_search import MAX_COUNTED, Search
from captcha_pipeline.operations.kept_values import JobValues
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client import records
from captcha_pipeline_client.job_export import csv_lines
from captcha_pipeline_client.selections import APPLIES_TO, matching_jobs
from captcha_pipeline_console.context import workplace
from captcha_pipeline_console.errors import explanation
from captcha_pipeline_console.job_filters import OPEN, chosen_filters, job_filter

pages = Blueprint("jobs", __name__, url_prefix="/jobs")
_PAGE = 50
# The record is one file with its own styles. It runs nothing and loads nothing.
_RECORD_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@pages.get("")
def index() -> ResponseReturnValue:
    page = min(max(request.args.get("page", 1, type=int), 1), MAX_COUNTED // _PAGE)
    where = job_filter()
    found = workplace().perform(Search(where=where, skip=(page - 1) * _PAGE, limit=_PAGE))
    filters = chosen_filters()
    targets = {*workplace().settings.targets, *(job.target for job in found.jobs), filters.get("target", "")} - {""}
    return render_template(
        "jobs.html",
        found=found,
        filters=filters,
        page=page,
        page_size=_PAGE,
        states=[(OPEN, "Not ended yet"), *((state, state.capitalize()) for state in State)],
        reasons=[(reason, reason.replace("_", " ")) for reason in sorted(Reason)],
        targets=sorted(targets),
        decisions=[decision for decision, states in APPLIES_TO.items() if where.only(*states).states],
    )


@pages.get("/export.csv")
def export() -> ResponseReturnValue:
    jobs = matching_jobs(workplace(), job_filter())
    first = list(islice(jobs, 1))  # before the download starts, so that a failure gives a page
    lines = chain(["\ufeff"], csv_lines(chain(first, jobs)))  # without the mark, Excel takes it for its own encoding
    return Response(lines, mimetype="text/csv", headers={"Content-Disposition": 'attachment; filename="jobs.csv"'})


@pages.get("/job")
def job() -> ResponseReturnValue:
    """The id is in the query, since it may hold any character, or be `..`."""
    place, job_id = workplace(), request.args.get("id", "")
    try:
        report = place.perform(Show(job_id=job_id))
    except Refused as refusal:
        abort(404, explanation(refusal))
    record = next(iter(records.read_records(place, [job_id])), None) if report.job else None
    return render_template(
        "job.html",
        refresh_seconds=2 if report.job and not report.job.state.ended else 0,
        job_id=job_id,
        report=report,
        job=report.job,
        kept=place.perform(JobValues(job_ids=[job_id])).jobs.get(job_id),
        record=record,
        facts=records.facts_of(record) if record else [],
    )


@pages.get("/record")
def record() -> ResponseReturnValue:
    return record_response(request.args.getlist("id"))


def record_response(job_ids: list[str]) -> Response:
    page = records.record_page(records.read_records(workplace(), job_ids))
    headers = {"Content-Security-Policy": _RECORD_POLICY}
    if "download" in request.args:
        headers["Content-Disposition"] = 'attachment; filename="filing-record.html"'
    return Response(page, headers=headers)
