"""`checks`: a line for each check, or one check with its runs."""

from captcha_pipeline.model.states import Reason
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.rules.check_rules import Result, Status
from captcha_pipeline_cli.output.printing import moment, note, print_json, print_table, say
from captcha_pipeline_client.backends.place import Place

_SIGNS = {Result.PASSED: ".", Result.FAILED: "X", Result.INCONCLUSIVE: "?"}
_LEGEND = "Runs, the newest last:  . passed  X failed  ? inconclusive"
_WORST_FIRST = [Status.DOWN, Status.STALE, Status.NEW, Status.UP]


def show(place: Place, name: str | None, *, as_json: bool) -> None:
    with place.open(place.local_settings()) as backend:
        answer = backend.ask("checks", name=name)
    checks = answer["checks"]
    if not checks:
        note("No check is declared. Add one to the settings, as [checks.NAME].")
    elif as_json:
        for check in checks:
            print_json(check)
    elif name is None:
        _print_overview(checks)
    else:
        _print_one(checks[0])
    if answer["notify_error"]:
        note(answer["notify_error"])


def _print_overview(checks: list[Json]) -> None:
    rows = [
        (
            *(check["name"], check["status"], moment(check["since"]), _strip(check), _moment(check["last_run"])),
            *(_percent(check["uptime"]["day"]), _percent(check["uptime"]["month"]), _trouble(check)),
        )
        for check in sorted(checks, key=lambda check: (_WORST_FIRST.index(check["status"]), check["name"]))
    ]
    print_table(rows, ("name", "status", "since", "runs", "last run", "day", "month", "reason"))
    note(_LEGEND)


def _print_one(check: Json) -> None:
    uptime = check["uptime"]
    facts = {
        "Check": check["name"],
        "Status": f"{check['status']}, since {moment(check['since'])}",
        **cause_of(check),
        "Schedule": f"{check['schedule']}; next at {moment(check['next_run'])}",
        "Uptime": f"{_percent(uptime['day'])} over a day, {_percent(uptime['month'])} over 30 days",
    }
    print_table(facts.items())
    if rows := [
        (
            *(moment(run["started_at"]), run["result"] or "pending", run["step"], run["reason"]),
            *(*timings_of(run).values(), run["run_id"]),
        )
        for run in check["runs"]
    ]:
        say()
        print_table(rows, ("started", "result", "step", "reason", "page", "solve", "post", "run"))


def cause_of(check_or_run: Json) -> dict[str, str]:
    labels = {"step": "Failed step", "reason": "Reason", "detail": "Detail", "site_message": "The site says"}
    return {label: text for key, label in labels.items() if (text := check_or_run[key]) and text != Reason.ACCEPTED}


def timings_of(run: Json) -> dict[str, str]:
    seconds = {step: run[f"{step}_seconds"] for step in ("page", "solve", "post")}
    return {step: "" if taken is None else f"{taken:.2f} s" for step, taken in seconds.items()}


def _trouble(check: Json) -> str:
    return ": ".join(filter(None, (cause_of(check).get("Reason"), check["site_message"] or check["detail"])))


def _strip(check: Json) -> str:
    return "".join(_SIGNS[result] for result in reversed(check["results"]))


def _moment(timestamp: str | None) -> str:
    return moment(timestamp) if timestamp else "never"


def _percent(uptime: float | None) -> str:
    return "-" if uptime is None else f"{uptime:g}%"
