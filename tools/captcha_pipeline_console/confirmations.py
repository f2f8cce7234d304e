"""Changes that wait for a person's yes. Each is carried out once, however often its button is pressed."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

_KEPT = 20


@dataclass
class Confirmation:
    question: str  # with the count
    consequence: str
    button: str
    subjects: Sequence[str]  # the ids that the person was shown, and the only ones that are changed
    back: str
    change: Callable[[Mapping[str, str]], None]  # takes the confirming form's values
    is_risky: bool = False
    asks_for: Sequence[str] = ()  # "note", "receipt"
    is_done: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def carry_out(self, answers: Mapping[str, str]) -> None:
        with self._lock:
            if not self.is_done:
                self.change(answers)
                self.is_done = True


class Confirmations:
    def __init__(self) -> None:
        self._waiting: OrderedDict[str, Confirmation] = OrderedDict()

    def add(self, confirmation: Confirmation) -> str:
        key = secrets.token_hex(8)
        self._waiting[key] = confirmation
        if len(self._waiting) > _KEPT:
            self._waiting.popitem(last=False)
        return key

    def get(self, key: str) -> Confirmation | None:
        return self._waiting.get(key)
