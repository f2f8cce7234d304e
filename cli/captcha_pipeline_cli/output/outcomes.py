"""How each job of a file ended, as `run` and `send --wait` report it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline_cli.output.printing import print_json, print_table

_EXAMPLES = 3


class JobOutcome(NamedTuple):
    """By default, that of a job whose message no worker has received."""

    job_id: str
    state: State = State.WAITING
    reason: str = Reason.DEFERRED
    http_status: int | None = None
    attempts: int = 0


def report(outcomes: Iterable[JobOutcome], *, as_json: bool) -> set[State]:
    """Prints a line a job, or a table by state and reason. Returns the states that it met."""
    counts: Counter[tuple[State, str]] = Counter()
    examples: defaultdict[tuple[State, str], list[str]] = defaultdict(list)
    for outcome in outcomes:
        kind = (outcome.state, outcome.reason)
        counts[kind] += 1
        if as_json:
            print_json(outcome._asdict())
        elif counts[kind] <= _EXAMPLES + 1:
            examples[kind].append(outcome.job_id if counts[kind] <= _EXAMPLES else "...")
    if not as_json:
        rows = ((count, *kind, ", ".join(examples[kind])) for kind, count in counts.most_common())
        print_table(rows, ("jobs", "state", "reason", "ids"))
    return {state for state, _ in counts}
