"""`status`, `show` and `results`."""

from captcha_pipeline.admin.operations import Json
from captcha_pipeline.config import ConfigError
from captcha_pipeline.model.states import State
from captcha_pipeline_cli.admin.backend import Place, pages
from captcha_pipeline_cli.output.printing import moment, note, print_csv, print_json, print_table, say

COLUMNS = (
    *("job_id", "state", "reason", "detail", "http_status", "attempts", "receipt"),
    *("target", "type", "final_url", "opened_at", "changed_at"),
)
_TABLE_COLUMNS = ("job_id", "state", "reason", "http_status", "attempts", "receipt", "detail")
_NEXT_STEPS = {
    State.UNKNOWN: "It may have been posted. Look at the target, then use `resolve` with --posted or --retry.",
    State.FAILED: "It was not accepted. Fix the cause, then `redrive`, `send` it again or `run --retry-failed`.",
}


def status(place: Place, *, as_json: bool) -> None:
    answer: Json
    if place.stack:
        stack = place.deployed()
        answer = stack.ask("status") | {"queue": stack.queue_depths()}
    else:
        answer = _local_status(place) | {"queue": None}
    if as_json:
        print_json(answer)
        return
    by_type = [
        (name, *(of_type["states"].get(state, 0) for state in State), _of(of_type["active"], of_type["max_concurrent"]))
        for name, of_type in answer["types"].items()
    ]
    total = ("all", *(answer["states"][state] for state in State), _of(answer["slots_in_use"], answer["threads"]))
    print_table([*by_type, total], ("type", *State, "slots"))
    if facts := _facts(answer):
        say()
        print_table(facts)
    if answer["gates"]:
        say()
        gates = [
            (gate["gate"], gate["reason"], moment(gate["until"]) if gate["until"] else "resumed", gate["detail"])
            for gate in answer["gates"]
        ]
        print_table(gates, ("shut gate", "reason", "until", "detail"))
    _print_rejections(answer["recent_rejections"])


def _local_status(place: Place) -> Json:
    """Only the limits come from the settings, so without those the limits are left out."""
    try:
        settings = place.local_settings()
    except ConfigError:
        if place.config:
            raise
        settings = None
    with place.open(settings) as backend:
        answer = backend.ask("status")
    if settings is None:
        answer["threads"] = None
        for of_type in answer["types"].values():
            of_type["max_concurrent"] = None
    return answer


def _of(used: int, limit: int | None) -> str:
    return str(used) if limit is None else f"{used} of {limit}"


def _facts(answer: Json) -> list[tuple[str, str]]:
    facts = []
    if answer["paused"]:
        facts.append(("Paused", "no job starts until `captcha-pipeline resume`"))
    if answer["states"][State.WAITING]:
        facts.append(("Longest wait", f"{answer['oldest_waiting_seconds']:,.0f} s"))
    if answer["unknown_submits"]:
        facts.append(("Held slots", f"{answer['unknown_submits']}, for submits that the provider did not answer"))
    if queue := answer["queue"]:
        facts.append(("Queue", f"about {queue['waiting']:,} waiting and {queue['in_flight']:,} in flight"))
        facts.append(("Dead letters", f"about {queue['dead_letters']:,}"))
    return facts


def show(place: Place, job_id: str, *, as_json: bool) -> None:
    answer = place.ask("show", job_id=job_id)
    if as_json:
        print_json(answer)
        return
    if job := answer["job"]:
        shown = job | {key: moment(job[key]) for key in ("opened_at", "changed_at")}
        print_table((key, shown[key]) for key in (*COLUMNS, "matched") if shown[key] not in (None, ""))
    else:
        say("No message with this id became a job.")
    if answer["history"]:
        say()
        columns = ("state", "reason", "attempts", "seconds", "detail")
        steps = [(moment(step["at"]), *(step[key] for key in columns)) for step in answer["history"]]
        print_table(steps, ("at", *columns))
    _print_rejections(answer["rejections"])
    if job and job["state"] in _NEXT_STEPS:
        say()
        say(_NEXT_STEPS[job["state"]])


def _print_rejections(rejections: list[Json]) -> None:
    if rejections:
        say()
        rows = [(moment(one["at"]), one["job_id"], one["reason"], one["detail"]) for one in rejections]
        print_table(rows, ("message rejected at", "job_id", "reason", "detail"))


def results(place: Place, filters: dict[str, str | None], *, as_json: bool, as_csv: bool) -> None:
    with place.open() as backend:
        answers = pages(backend, **filters)
        first = next(answers)  # before any output, so that a refusal leaves none
        jobs = (job for group in ([first], answers) for answer in group for job in answer["jobs"])
        if as_csv:
            print_csv(jobs, COLUMNS)
        elif as_json:
            for job in jobs:
                print_json({key: job[key] for key in COLUMNS})
        elif first["jobs"]:
            print_table(([job[key] for key in _TABLE_COLUMNS] for job in jobs), _TABLE_COLUMNS)
    if not first["jobs"]:
        note("No job matches." if any(filters.values()) else "No job has been received yet.")
