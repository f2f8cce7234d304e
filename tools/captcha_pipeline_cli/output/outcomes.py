"""How each job of a file ended, as `run` and `send --wait` report it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from captcha_pipeline.model.states import State
from captcha_pipeline_cli.output.printing import note, print_json, print_table, say
from captcha_pipeline_client.batches import CHANGED, RowOutcome

_EXAMPLES = 3
_MESSAGES_SHOWN = 10
_JSON_KEYS = ("job_id", "state", "reason", "http_status", "attempts", "receipt", "site_message", "detail")


class Tally:
    """Counts, and the first few ids of each kind. `states` leaves out the rows that only keep their own results."""

    def __init__(self) -> None:
        self.states: Counter[str] = Counter()
        self.kinds: Counter[tuple[str, str]] = Counter()
        self.messages: Counter[tuple[str, str]] = Counter()
        self.first: defaultdict[object, list[str]] = defaultdict(list)

    def add(self, outcome: RowOutcome) -> None:
        self.kinds[outcome.state, outcome.reason] += 1
        groups: list[object] = [(outcome.state, outcome.reason)]
        if not outcome.is_kept:
            self.states[outcome.state] += 1
            groups.append(outcome.state)
        if outcome.message:
            self.messages[outcome.state, outcome.message] += 1
            groups.append((outcome.message, outcome.state))
        for group in groups:
            if len(self.first[group]) < _MESSAGES_SHOWN:
                self.first[group].append(outcome.job_id)

    def count(self, state: str) -> int:
        return self.states[state]


def some_ids(ids: list[str]) -> str:
    return ", ".join(ids[:_EXAMPLES] + ["..."] * (len(ids) > _EXAMPLES))


def report(outcomes: Iterable[RowOutcome], *, as_json: bool) -> Tally:
    """Prints a line a job, or else a table by state and reason, and one of what went wrong."""
    tally = Tally()
    for outcome in outcomes:
        tally.add(outcome)
        if as_json:
            print_json(_as_json(outcome))
    if not as_json:
        rows = ((count, *kind, some_ids(tally.first[kind])) for kind, count in tally.kinds.most_common())
        print_table(rows, ("jobs", "state", "reason", "ids"))
        _print_messages(tally)
    return tally


def _as_json(outcome: RowOutcome) -> dict[str, Any]:
    """A program hears that a changed row's content failed, as it does from the queue."""
    line = {key: getattr(outcome, key) for key in _JSON_KEYS}
    return line | {"state": State.FAILED} if outcome.state == CHANGED else line


def _print_messages(tally: Tally) -> None:
    if commonest := tally.messages.most_common(_MESSAGES_SHOWN):
        say()
        rows = ((count, state, some_ids(tally.first[message, state]), message) for (state, message), count in commonest)
        print_table(rows, ("jobs", "state", "ids", "message"))
    if more := len(tally.messages) - len(commonest):
        note(f"{more:,} more messages are not shown. --out and --json give each job's.")
