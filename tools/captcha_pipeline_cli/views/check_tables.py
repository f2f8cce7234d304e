"""`checks`: a line for each check, one check with its runs, a range of their history, or one run."""

from datetime import datetime

from pydantic_core import to_jsonable_python

from captcha_pipeline.base.durations import duration_text
from captcha_pipeline.model.incidents import Incident
from captcha_pipeline.operations.check_history import History
from captcha_pipeline.operations.check_queries import CheckLine, CheckList
from captcha_pipeline.rules.check_health import Status
from captcha_pipeline.rules.run_results import Result, Run
from captcha_pipeline_cli.output.printing import moment, note, print_json, print_table, say

_RUN_SIGNS = {Result.PASSED: ".", Result.FAILED: "X", Result.INCONCLUSIVE: "?"}
_BUCKET_SIGNS = {"up": ".", "mixed": "x", "down": "X", "unsure": "?", "empty": "_"}


def print_checks(answer: CheckList, *, in_detail: bool, as_json: bool) -> None:
    if as_json:
        for check in answer.checks:
            print_json(check.as_json())
    elif in_detail:
        _print_one(answer.checks[0])
    else:
        _print_overview(answer.worst_first)


def print_history(now: CheckList, history: History, *, as_json: bool) -> None:
    if as_json:
        print_json(history.as_json())
        return
    pasts = {past.name: past for past in history.checks}
    rows = []
    for check in now.worst_first:
        past = pasts[check.name]
        strip = "".join(_BUCKET_SIGNS[bucket.state] for bucket in past.buckets)
        rows.append(
            (check.name, check.status, _percent(past.uptime), past.passed, past.failed, past.inconclusive, strip)
        )
    say(f"From {moment(history.since)} to {moment(history.until)}")
    print_table(rows, ("name", "now", "uptime", "passed", "failed", "inconclusive", "history"))
    _print_incidents(history.incidents)
    _print_runs([run for past in history.checks for run in past.runs])
    signs = ". all passed  x some failed  X all failed  ? inconclusive  _ no run"
    note(f"Each sign stands for {duration_text(history.bucket_seconds)}:  {signs}")


def print_run(name: str, run: Run, *, as_json: bool) -> None:
    if as_json:
        print_json({"name": name, **to_jsonable_python(run)})
        return
    timings = {step.title(): taken for step, taken in _timings(run).items() if taken}
    cause = _cause(run, has_passed=run.result is Result.PASSED)
    print_table({"Check": name, "Result": run.result, **cause, **timings, "Run": run.run_id}.items())
    if run.paused:
        note("The check is paused, so this run changes neither its status nor its uptime.")


def _print_overview(checks: list[CheckLine]) -> None:
    rows = [
        (
            *(check.name, check.status, moment(check.since), _strip(check), _moment(check.last_run)),
            *(_percent(check.uptime.day), _percent(check.uptime.month), _trouble(check)),
        )
        for check in checks
    ]
    print_table(rows, ("name", "status", "since", "runs", "last run", "day", "month", "reason"))
    note("Runs, the newest last:  . passed  X failed  ? inconclusive")


def _print_one(check: CheckLine) -> None:
    is_paused = check.status is Status.PAUSED
    facts = {
        "Check": check.name,
        "Status": f"{check.status}, since {moment(check.since)}",
        **_cause(check, has_passed=_has_passed(check)),
        "Schedule": f"{check.schedule}; {_pause_end(check) if is_paused else f'next at {moment(check.next_run)}'}",
        "Uptime": f"{_percent(check.uptime.day)} over a day, {_percent(check.uptime.month)} over 30 days",
    }
    print_table(facts.items())
    _print_runs(check.runs)


def _print_runs(runs: list[Run]) -> None:
    if rows := [
        (
            moment(run.started_at),
            f"{run.result or 'pending'}{' (paused)' if run.paused else ''}",
            *(run.step, run.reason, *_timings(run).values(), run.run_id),
        )
        for run in runs
    ]:
        say()
        print_table(rows, ("started", "result", "step", "reason", "page", "solve", "post", "run"))


def _print_incidents(incidents: list[Incident]) -> None:
    if rows := [
        (
            moment(incident.since),
            duration_text(incident.seconds) + ("" if incident.closed_at else " so far"),
            incident.title,
            incident.checks[0].reason,
        )
        for incident in incidents
    ]:
        say()
        print_table(rows, ("since", "lasted", "incident", "reason"))


def _cause(of: CheckLine | Run, *, has_passed: bool) -> dict[str, str]:
    facts = {"Failed step": of.step, "Reason": None if has_passed else of.reason, "Detail": of.detail}
    return {label: text for label, text in (facts | {"The site says": of.site_message}).items() if text}


def _timings(run: Run) -> dict[str, str]:
    seconds = {"page": run.page_seconds, "solve": run.solve_seconds, "post": run.post_seconds}
    return {step: "" if taken is None else f"{taken:.2f} s" for step, taken in seconds.items()}


def _has_passed(check: CheckLine) -> bool:
    return check.status is Status.UP and check.results[:1] == [Result.PASSED]


def _trouble(check: CheckLine) -> str:
    if check.status is Status.PAUSED:
        return f"{check.detail}; {_pause_end(check)}"
    if check.reason and _has_passed(check):
        return ""
    return ": ".join(filter(None, (check.reason, check.site_message or check.detail)))


def _pause_end(check: CheckLine) -> str:
    return f"no run until {moment(check.paused_until) if check.paused_until else '`resume`'}"


def _strip(check: CheckLine) -> str:
    return "".join(_RUN_SIGNS[result] for result in reversed(check.results))


def _moment(at: datetime | None) -> str:
    return moment(at) if at else "never"


def _percent(uptime: float | None) -> str:
    return "-" if uptime is None else f"{uptime:g}%"
