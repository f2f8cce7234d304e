"""`status`: what the person on call needs first."""

from captcha_pipeline.admin.operations import Json
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline_cli.admin.backend import Place
from captcha_pipeline_cli.admin.places import command_for, settings_if_any
from captcha_pipeline_cli.admin.reporting import print_rejections
from captcha_pipeline_cli.output.printing import moment, print_json, print_table, say


def print_status(place: Place, *, as_json: bool) -> None:
    answer: Json
    if place.stack:
        stack = place.deployed()
        answer = stack.ask("status") | {"queue": stack.queue_depths()}
    else:
        answer = _local_status(place) | {"queue": None}
    if as_json:
        print_json(answer)
        return
    targets = answer.get("targets", {})  # a stack of the first release has none
    _print_types(answer)
    _print_targets(targets)
    if facts := _facts(answer, place):
        say()
        print_table(facts)
    of_targets = {gate["gate"] for target in targets.values() for gate in target["gates"]}
    _print_shared_gates([gate for gate in answer["gates"] if gate["gate"] not in of_targets])
    for name, target in targets.items():
        _print_advice(name, target, place)
    print_rejections(answer["recent_rejections"])


def _local_status(place: Place) -> Json:
    """Only the limits and the idle targets come from the settings, so without those they are left out."""
    settings = settings_if_any(place)
    with place.open(settings) as backend:
        answer = backend.ask("status")
    if settings is None:
        answer["threads"] = None
        for of_type in answer["types"].values():
            of_type["max_concurrent"] = None
    return answer


def _print_types(answer: Json) -> None:
    by_type = [
        (name, *(of_type["states"].get(state, 0) for state in State), _of(of_type["active"], of_type["max_concurrent"]))
        for name, of_type in answer["types"].items()
    ]
    total = ("all", *(answer["states"][state] for state in State), _of(answer["slots_in_use"], answer["threads"]))
    print_table([*by_type, total], ("type", *State, "slots"))


def _print_targets(targets: Json) -> None:
    rows = [
        (
            name,
            *(target["states"][state] for state in State),
            _duration(target["oldest_waiting_seconds"]) if target["states"][State.WAITING] else "-",
            moment(target["last_success"]) if target["last_success"] else "never",
            ", ".join(gate["reason"] for gate in target["gates"]),
        )
        for name, target in targets.items()
    ]
    if rows:
        say()
        print_table(rows, ("target", *State, "oldest wait", "last success", "stopped by"))


def _facts(answer: Json, place: Place) -> list[tuple[str, str]]:
    facts = []
    if answer["paused"]:
        facts.append(("Paused", f"no job starts until `{command_for(place, 'resume')}`"))
    if answer["states"][State.WAITING]:
        facts.append(("Longest wait", _duration(answer["oldest_waiting_seconds"])))
    if answer["states"][State.UNKNOWN]:
        listing = command_for(place, "results", "--only", "unknown")
        facts.append(("Unknown", f"{answer['states'][State.UNKNOWN]:,} may have been posted; see `{listing}`"))
    if answer["unknown_submits"]:
        facts.append(("Held slots", f"{answer['unknown_submits']}, for submits that the provider did not answer"))
    if queue := answer["queue"]:
        facts.append(("Queue", f"about {queue['waiting']:,} waiting and {queue['in_flight']:,} in flight"))
        facts.append(("Dead letters", f"about {queue['dead_letters']:,}"))
    return facts


def _print_shared_gates(gates: list[Json]) -> None:
    rows = [
        (gate["gate"], gate["reason"], moment(gate["until"]) if gate["until"] else "resumed", gate["detail"])
        for gate in gates
    ]
    if rows:
        say()
        print_table(rows, ("shut gate", "reason", "until", "detail"))


def _print_advice(name: str, target: Json, place: Place) -> None:
    resume = command_for(place, "resume", "--target", name)
    for gate in target["gates"]:
        say()
        if gate["until"] is None:
            say(f"{name} is held: {gate['detail']}")
            say(f"  Fix the cause, then: {resume}")
        elif gate["reason"] == Reason.TARGET_BUSY:
            say(f"{name} asked for quiet until {moment(gate['until'])}: {gate['detail']}")
            say("  Its jobs go on by themselves then. No command shortens that.")
        else:
            say(f"{name} has an open breaker: {gate['detail']}")
            say(f"  A job probes it at {moment(gate['until'])}. To go on at once: {resume}")


def _of(used: int, limit: int | None) -> str:
    return str(used) if limit is None else f"{used} of {limit}"


def _duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours:
        return f"{hours:,} h {minutes % 60} min"
    return f"{minutes} min" if minutes > 1 else f"{seconds:.0f} s"
