"""`status`: what the person on call needs first."""

from captcha_pipeline.base.durations import duration_text
from captcha_pipeline.model.states import State
from captcha_pipeline.operations.job_queries import Rejection
from captcha_pipeline.operations.status import PipelineStatus, ShutGate, TargetStatus, TroubledCheck
from captcha_pipeline.rules.check_health import Status
from captcha_pipeline_cli.output.printing import moment, print_json, print_table, say
from captcha_pipeline_cli.views.places import command_for
from captcha_pipeline_client.backends.place import Place
from captcha_pipeline_client.monitoring.status import read_status


def print_status(place: Place, *, as_json: bool) -> None:
    status, queue = read_status(place)
    if as_json:
        print_json(status.as_json() | {"queue": queue})
        return
    _print_types(status)
    _print_targets(status.targets)
    if facts := _facts(status, queue, place):
        say()
        print_table(facts)
    _print_troubled_checks(status.troubled_checks)
    for gate in status.gates:
        _print_gate(gate, place)
    _print_rejections(status.recent_rejections, place)


def _print_types(status: PipelineStatus) -> None:
    by_type = [
        (name, *(of_type.states.get(state, 0) for state in State), _of(of_type.active, of_type.max_concurrent))
        for name, of_type in status.types.items()
    ]
    total = ("all", *(status.states[state] for state in State), _of(status.slots_in_use, status.threads))
    print_table([*by_type, total], ("type", *State, "slots"))


def _print_targets(targets: dict[str, TargetStatus]) -> None:
    has_checks = any(target.checks for target in targets.values())
    rows = [
        (
            name,
            *(target.states[state] for state in State),
            duration_text(target.oldest_waiting_seconds) if target.states[State.WAITING] else "-",
            moment(target.last_success) if target.last_success else "never",
            *([_counted(target.checks)] if has_checks else []),
            ", ".join(gate.reason for gate in target.gates),
        )
        for name, target in targets.items()
    ]
    if rows:
        say()
        print_table(rows, ("target", *State, "oldest wait", "last success", *["checks"] * has_checks, "stopped by"))


def _facts(status: PipelineStatus, queue: dict[str, int] | None, place: Place) -> list[tuple[str, str]]:
    facts = []
    if status.checks:
        facts.append(("Checks", f"{_counted(status.checks)}; see `{command_for(place, 'checks')}`"))
    if status.states[State.WAITING]:
        facts.append(("Longest wait", duration_text(status.oldest_waiting_seconds)))
    if status.states[State.UNKNOWN]:
        listing = command_for(place, "results", "--only", "unknown")
        facts.append(("Unknown", f"{status.states[State.UNKNOWN]:,} may have been posted; see `{listing}`"))
    if status.unknown_submits:
        facts.append(("Held slots", f"{status.unknown_submits}, for submits that the provider did not answer"))
    if queue:
        facts.append(("Queue", f"about {queue['waiting']:,} waiting and {queue['in_flight']:,} in flight"))
        facts.append(("Dead letters", f"about {queue['dead_letters']:,}"))
    return facts


def _print_troubled_checks(checks: list[TroubledCheck]) -> None:
    if rows := [
        (one.name, one.status, moment(one.since), one.reason, one.site_message or one.detail) for one in checks
    ]:
        say()
        print_table(rows, ("check", "status", "since", "reason", "detail"))


def _print_gate(gate: ShutGate, place: Place) -> None:
    say()
    say(gate.summary or f"{gate.gate} is shut ({gate.reason}): {gate.detail}")
    say(f"  {gate.remedy}")
    if gate.command:
        say(f"  {command_for(place, *gate.command)}")


def _print_rejections(rejections: list[Rejection], place: Place) -> None:
    if rows := [(moment(one.at), one.message_id, one.job_id, one.reason, one.detail) for one in rejections]:
        say()
        print_table(rows, ("rejected", "message", "job", "reason", "detail"))
        if place.stack:
            say(f"`{command_for(place, 'dlq')}` lists the dead letters, each with its remedy.")


def _of(used: int, limit: int | None) -> str:
    return str(used) if limit is None else f"{used} of {limit}"


def _counted(checks: dict[Status, int]) -> str:
    return ", ".join(f"{count} {status}" for status, count in checks.items())
