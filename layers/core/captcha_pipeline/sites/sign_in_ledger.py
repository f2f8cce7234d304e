"""What workers share about a target's sign-in, so that a wrong password reaches the site once.

Sign-ins always take turns. A password that worked a minute ago may have been changed since, and nothing that could
tell two passwords apart is stored.
"""

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from threading import Lock
from typing import NamedTuple, Protocol
from uuid import UUID

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.sites.account_entries import Entries

SIGN_IN_HOLD = "sign-in: "  # starts the detail of each hold that a sign-in causes
MAX_UNCONFIRMED = 3  # sites commonly lock an account at five refusals
TOO_MANY_UNCONFIRMED = (
    f"{SIGN_IN_HOLD}{MAX_UNCONFIRMED} in a row were sent and may have been refused: the site answered with an error "
    "such as 500 or not at all, the worker was lost, or the form's page did not load afterwards. Check the password by "
    "signing in yourself, and the jobs' pageurl, then resume."
)


class Result(Enum):
    ACCEPTED = auto()
    REFUSED = auto()
    NO_ANSWER = auto()  # the site did not take the password in
    UNCONFIRMED = auto()  # it may have been refused; a turn that never ends counts as this


class Turn(NamedTuple):
    target: str
    id: UUID


class Grant(NamedTuple):
    granted: bool
    refusal: str | None = None  # with one, no turn is granted until a person lifts the target's hold


class SignInLedger(Protocol):
    def begin(self, turn: Turn, seconds: float, deadline: Deadline) -> Grant:
        """Grants the turn for at most `seconds`, unless another is under way."""

    def end(self, turn: Turn, result: Result, detail: str, deadline: Deadline) -> None:
        """A refusal holds the target, with that detail, before any other turn can begin."""

    def swap_entries(self, target: str, form: str, change: Callable[[Entries], Entries], deadline: Deadline) -> Entries:
        """Changes what the account's jobs have entered in a form, and returns it as it was."""


class ProcessLedger:
    """For a command that has no database. A refusal stands until the process ends."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._under_way: dict[str, Turn] = {}
        self._refusals: dict[str, str] = {}
        self._unconfirmed = Counter[str]()
        self._entries: dict[tuple[str, str], Entries] = {}

    def begin(self, turn: Turn, seconds: float, deadline: Deadline) -> Grant:
        with self._lock:
            if refusal := self._refusals.get(turn.target):
                return Grant(False, refusal)
            if self._unconfirmed[turn.target] >= MAX_UNCONFIRMED:
                return Grant(False, TOO_MANY_UNCONFIRMED)
            return Grant(self._under_way.setdefault(turn.target, turn) == turn)

    def end(self, turn: Turn, result: Result, detail: str, deadline: Deadline) -> None:
        with self._lock:
            del self._under_way[turn.target]
            if result is Result.REFUSED:
                self._refusals[turn.target] = detail
            elif result is Result.UNCONFIRMED:
                self._unconfirmed[turn.target] += 1
            elif result is Result.ACCEPTED:
                del self._unconfirmed[turn.target]

    def swap_entries(self, target: str, form: str, change: Callable[[Entries], Entries], deadline: Deadline) -> Entries:
        with self._lock:
            before = self._entries.get((target, form), {})
            self._entries[target, form] = change(before)
            return before
