"""How each job of a file ended, as `run` and `send --wait` report it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from captcha_pipeline.model.states import Reason, State
from captcha_pipeline_cli.output.printing import note, print_json, print_table, say

ALREADY_FILED = "already filed, with other content"
_OTHER_CONTENT = {
    State.SUCCEEDED: ALREADY_FILED,
    State.UNKNOWN: "perhaps filed, with other content",
    State.CANCELLED: "cancelled, with other content",
    **dict.fromkeys((State.WAITING, State.SOLVING, State.POSTING), "under way, with other content"),
}
_REPLACED = "a correction has replaced this content, so it is not posted. Run the corrected row, or edit this one."
_EXAMPLES = 3
_MESSAGES_SHOWN = 10


class JobOutcome(NamedTuple):
    """By default, that of a job whose message no worker has received."""

    job_id: str
    state: State = State.WAITING
    reason: str = Reason.DEFERRED
    http_status: int | None = None
    attempts: int = 0
    receipt: str | None = None
    site_message: str | None = None
    detail: str | None = None
    other_state: State | None = None  # if the id is taken by other content, the state of that

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        facts = (row["reason"], row["http_status"], row["attempts"], row["receipt"])
        # A stack of an earlier release gives no site_message.
        return cls(row["job_id"], State(row["state"]), *facts, row.get("site_message") or None, row["detail"] or None)

    @classmethod
    def of_other_content(cls, row: Mapping[str, Any], reason: str) -> Self:
        state = State(row["state"])
        detail = _OTHER_CONTENT.get(state, _REPLACED if reason == Reason.REPLACED else None)
        return cls(row["job_id"], State.FAILED, reason, receipt=row["receipt"], detail=detail, other_state=state)

    @property
    def for_a_person(self) -> tuple[State, str]:
        """A program hears that this content failed. A person who read that of a filed row would file it again."""
        if self.other_state in _OTHER_CONTENT:
            return self.other_state, _OTHER_CONTENT[self.other_state]
        return self.state, self.reason

    @property
    def message(self) -> str:
        """What went wrong: in the site's words, if it had any."""
        went_wrong = self.state in (State.FAILED, State.UNKNOWN) and self.other_state not in _OTHER_CONTENT
        return self.site_message or (went_wrong and self.detail) or ""

    @property
    def result_cells(self) -> tuple[str, ...]:
        return *map(str, self.for_a_person), self.receipt or "", self.message


class Tally:
    """Counts, and the first few jobs of each kind."""

    def __init__(self) -> None:
        self.kinds: Counter[tuple[State, str]] = Counter()
        self.messages: Counter[tuple[State, str]] = Counter()
        self.first: defaultdict[object, list[JobOutcome]] = defaultdict(list)

    def add(self, outcome: JobOutcome) -> None:
        state, reason = outcome.for_a_person
        self.kinds[state, reason] += 1
        groups: list[object] = [state, (state, reason)]
        if outcome.message:
            self.messages[state, outcome.message] += 1
            groups.append((outcome.message, state))
        for group in groups:
            if len(self.first[group]) < _MESSAGES_SHOWN:
                self.first[group].append(outcome)

    def count(self, state: State) -> int:
        return sum(count for (of_kind, _), count in self.kinds.items() if of_kind is state)

    @property
    def already_filed(self) -> int:
        return self.kinds[State.SUCCEEDED, ALREADY_FILED]

    def examples(self, group: object) -> str:
        ids = [outcome.job_id for outcome in self.first[group]]
        return ", ".join(ids[:_EXAMPLES] + ["..."] * (len(ids) > _EXAMPLES))


def report(outcomes: Iterable[JobOutcome], *, as_json: bool) -> Tally:
    """Prints a line a job, or else a table by state and reason, and one of what went wrong."""
    tally = Tally()
    for outcome in outcomes:
        tally.add(outcome)
        if as_json:
            print_json({key: value for key, value in outcome._asdict().items() if key != "other_state"})
    if not as_json:
        rows = ((count, *kind, tally.examples(kind)) for kind, count in tally.kinds.most_common())
        print_table(rows, ("jobs", "state", "reason", "ids"))
        _print_messages(tally)
    return tally


def _print_messages(tally: Tally) -> None:
    if commonest := tally.messages.most_common(_MESSAGES_SHOWN):
        say()
        rows = ((count, state, tally.examples((message, state)), message) for (state, message), count in commonest)
        print_table(rows, ("jobs", "state", "ids", "message"))
    if more := len(tally.messages) - len(commonest):
        note(f"{more:,} more messages are not shown. --out and --json give each job's.")
