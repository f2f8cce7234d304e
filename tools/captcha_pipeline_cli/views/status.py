"""`status`: what the person on call needs first."""

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.status import PipelineStatus, ShutGate, Status, TargetStatus
from captcha_pipeline_cli.output.printing import moment, print_json, print_table, say
from captcha_pipeline_cli.views.job_report import print_rejections
from captcha_pipeline_cli.views.places import command_for
from captcha_pipeline_client.backends.place import Place


def print_status(place: Place, *, as_json: bool) -> None:
    queue = None
    if place.stack:
        stack = place.deployed()
        status, queue = stack.perform(Status()), stack.queue_depths()
    elif settings := place.settings_if_any():
        status = place.perform(Status(), settings)
    else:
        status = place.perform(Status()).without_limits()
    if as_json:
        print_json(status.as_json() | {"queue": queue})
        return
    _print_types(status)
    _print_targets(status.targets)
    if facts := _facts(status, queue, place):
        say()
        print_table(facts)
    _print_shared_gates(status.shared_gates)
    for name, target in status.targets.items():
        _print_advice(name, target, place)
    print_rejections(status.recent_rejections)


def _print_types(status: PipelineStatus) -> None:
    by_type = [
        (name, *(of_type.states.get(state, 0) for state in State), _of(of_type.active, of_type.max_concurrent))
        for name, of_type in status.types.items()
    ]
    total = ("all", *(status.states[state] for state in State), _of(status.slots_in_use, status.threads))
    print_table([*by_type, total], ("type", *State, "slots"))


def _print_targets(targets: dict[str, TargetStatus]) -> None:
    rows = [
        (
            name,
            *(target.states[state] for state in State),
            _duration(target.oldest_waiting_seconds) if target.states[State.WAITING] else "-",
            moment(target.last_success) if target.last_success else "never",
            ", ".join(gate.reason for gate in target.gates),
        )
        for name, target in targets.items()
    ]
    if rows:
        say()
        print_table(rows, ("target", *State, "oldest wait", "last success", "stopped by"))


def _facts(status: PipelineStatus, queue: dict[str, int] | None, place: Place) -> list[tuple[str, str]]:
    facts = []
    if status.paused:
        facts.append(("Paused", f"no job starts until `{command_for(place, 'resume')}`"))
    if status.states[State.WAITING]:
        facts.append(("Longest wait", _duration(status.oldest_waiting_seconds)))
    if status.states[State.UNKNOWN]:
        listing = command_for(place, "results", "--only", "unknown")
        facts.append(("Unknown", f"{status.states[State.UNKNOWN]:,} may have been posted; see `{listing}`"))
    if status.unknown_submits:
        facts.append(("Held slots", f"{status.unknown_submits}, for submits that the provider did not answer"))
    if queue:
        facts.append(("Queue", f"about {queue['waiting']:,} waiting and {queue['in_flight']:,} in flight"))
        facts.append(("Dead letters", f"about {queue['dead_letters']:,}"))
    return facts


def _print_shared_gates(gates: list[ShutGate]) -> None:
    rows = [(gate.gate, gate.reason, moment(gate.until) if gate.until else "resumed", gate.detail) for gate in gates]
    if rows:
        say()
        print_table(rows, ("shut gate", "reason", "until", "detail"))


def _print_advice(name: str, target: TargetStatus, place: Place) -> None:
    resume = command_for(place, "resume", "--target", name)
    for gate in target.gates:
        say()
        if gate.until is None:
            say(f"{name} is held: {gate.detail}")
            say(f"  Fix the cause, then: {resume}")
        elif gate.reason == Reason.TARGET_BUSY:
            say(f"{name} asked for quiet until {moment(gate.until)}: {gate.detail}")
            say("  Its jobs go on by themselves then. No command shortens that.")
        else:
            say(f"{name} has an open breaker: {gate.detail}")
            say(f"  A job probes it at {moment(gate.until)}. To go on at once: {resume}")


def _of(used: int, limit: int | None) -> str:
    return str(used) if limit is None else f"{used} of {limit}"


def _duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours:
        return f"{hours:,} h {minutes % 60} min"
    return f"{minutes} min" if minutes > 1 else f"{seconds:.0f} s"
