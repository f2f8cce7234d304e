"""`show` and `results`."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import chain

import click
from rich.cells import cell_len

from captcha_pipeline.base.plurals import counted
from captcha_pipeline.base.validation import plain
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.job_queries import JobSummary, List, LookupProgress, Rejection, Show
from captcha_pipeline.operations.kept_replies import JobReply, Replies
from captcha_pipeline.operations.kept_values import JobValues, KeptValues
from captcha_pipeline.operations.operation import Json
from captcha_pipeline_cli.output.printing import moment, note, print_csv, print_json, print_table, say
from captcha_pipeline_cli.views.form_report import command_line
from captcha_pipeline_cli.views.record_report import print_values
from captcha_pipeline_client.backends.backend import pages
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.job_export import COLUMNS, csv_lines

_TABLE_COLUMNS = ("job_id", "state", "reason", "http_status", "attempts", "receipt", "detail", "site_message")
_NEXT_STEPS = {
    State.UNKNOWN: "It may have been posted. Look at the target, then `resolve` it: --posted, --retry or --not-posted.",
    State.FAILED: "It was not accepted. Fix the cause, then `redrive`, `send` it again or `run --retry-failed`.",
}
_AFTER_INVALID = "The site refused its data. Correct the job, then `send` or `run` it again."
_MAX_RULES_COUNTED, _MAX_RULES_SHOWN = 1000, 3


def show(place: Place, job_id: str, *, as_json: bool) -> None:
    kept, posted = None, None
    with place.open(place.settings_if_any()) as backend:
        report = backend.perform(Show(job_id=job_id))
        if report.job and report.job.state in _NEXT_STEPS:
            [posted] = backend.perform(Replies(job_ids=[job_id])).jobs
        if report.job and report.job.state is State.UNKNOWN:
            kept = backend.perform(JobValues(job_ids=[job_id])).jobs.get(job_id)
    if as_json:
        print_json(report.as_json() | (kept.model_dump(include={"values", "lookup_url"}) if kept else {}))
        return
    if job := report.job:
        shown = job.as_json() | {"opened_at": moment(job.opened_at), "changed_at": moment(job.changed_at)}
        shown["lookup"] = _looks(report.lookup) if report.lookup else None
        shown["metadata"] = json.dumps(job.metadata, ensure_ascii=False) if job.metadata else None
        keys = (*COLUMNS, "matched", "lookup", "metadata")
        print_table((key, shown[key]) for key in keys if shown[key] not in (None, ""))
    else:
        say("No message with this id became a job.")
    if report.history:
        say()
        steps = [
            (moment(step.at), step.state, step.reason, step.attempts, step.seconds, step.detail)
            for step in report.history
        ]
        print_table(steps, ("at", "state", "reason", "attempts", "seconds", "detail"))
    print_rejections(report.rejections)
    if kept:
        _print_kept(kept)
    if job and posted:
        say()
        _print_advice(job, posted)


def _print_kept(kept: KeptValues) -> None:
    if kept.values:
        say()
        say("Its values, to search the site's records for:")
        print_values(kept.values)
    if kept.lookup_url:
        say(f"Its lookup page: {kept.lookup_url}")


def _looks(lookup: LookupProgress) -> str:
    upcoming = f"the next at {moment(lookup.next_at)}" if lookup.next_at else "no more to come"
    return f"{counted(lookup.looks, 'look')}, {upcoming}. At {moment(lookup.looked_at)}: {lookup.finding}"


def _print_advice(job: JobSummary, posted: JobReply) -> None:
    if posted.check_name:
        say(f"This was a run of a check, and stays as it ended. See: {command_line('checks', posted.check_name)}")
    else:
        say(_AFTER_INVALID if job.reason is Reason.POST_INVALID else _NEXT_STEPS[job.state])
    if posted.reply and job.matched == "neither":
        say(f"No rule matched the reply. To say what it means, and save the rule: {command_line('learn', job.job_id)}")
    if rule := job.suggested_rule:
        say(f"To write the rule yourself, put under [targets.{job.target}]:")
        if (job.http_status or 0) < 400:
            say(f"  success = {rule}  # if this reply means that the site has the post")
        say(f"  invalid = {rule}  # if it means that the site refused the job's data")
        say(f"  failure = {rule}  # if it means that nothing is filed, and another attempt may work")


def print_rejections(rejections: list[Rejection]) -> None:
    if rejections:
        say()
        rows = [(moment(one.at), one.job_id, one.reason, one.detail) for one in rejections]
        print_table(rows, ("message rejected at", "job_id", "reason", "detail"))


def results(place: Place, filters: dict[str, str | None], *, as_json: bool, as_csv: bool) -> None:
    """Holds one page of jobs at a time, whatever the format."""
    with place.open() as backend:
        answers = pages(backend, List.model_validate(filters))
        first = next(answers)  # before any output, so that a refusal leaves none
        answers = chain([first], answers)
        groups = ([_row(job) for job in answer.jobs] for answer in answers)
        if as_csv:
            print_csv(csv_lines(job for answer in answers for job in answer.jobs))
        elif as_json:
            for row in chain.from_iterable(groups):
                print_json(row)
        elif first.jobs:
            _print_results(groups)
    if not first.jobs:
        note("No job matches." if any(filters.values()) else "No job has been received yet.")


def _row(job: JobSummary) -> Json:
    values = job.as_json()
    return {key: values[key] for key in (*COLUMNS, "metadata")}


def _print_results(groups: Iterable[list[Json]]) -> None:
    """A column widens from the page on which it must."""
    lines = [[name.upper() for name in _TABLE_COLUMNS]]
    widths = [0] * len(_TABLE_COLUMNS)
    rules = Counter[tuple[str, str]]()
    for rows in groups:
        lines += ([plain(row[key]) for key in _TABLE_COLUMNS] for row in rows)
        widths = [max([width, *(cell_len(line[column]) for line in lines)]) for column, width in enumerate(widths)]
        click.echo("".join(_padded(line, widths) for line in lines), nl=False)
        lines.clear()
        for row in rows:
            key = row["target"], row["suggested_rule"]
            if row["suggested_rule"] and (key in rules or len(rules) < _MAX_RULES_COUNTED):
                rules[key] += 1
    for (target, rule), count in rules.most_common(_MAX_RULES_SHOWN):
        note(f"No rule of {target} matched the reply to {counted(count, 'job')}. This one would: {rule}")


def _padded(line: list[str], widths: list[int]) -> str:
    cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
    return "  ".join(cells).rstrip() + "\n"
