"""This process's jobs that have loaded their page and wait for a slot, in order."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LOOK_AGAIN = 0.25  # seconds; a slot that another process frees sends no signal


class Standby:
    def __init__(self) -> None:
        self.is_closed = False
        self._guard = threading.Lock()
        self._signals: list[threading.Event] = []

    @contextmanager
    def place(self) -> Iterator[threading.Event]:
        signal = threading.Event()
        with self._guard:
            self._signals.append(signal)
        try:
            yield signal
        finally:
            with self._guard:
                self._signals.remove(signal)
            if signal.is_set():  # it no longer needs what was meant for it
                self.threads_freed(1)

    def wait(self, signal: threading.Event, seconds: float) -> None:
        with self._guard:
            is_first = self._signals[0] is signal
        signal.wait(min(seconds, _LOOK_AGAIN if is_first else 4 * _LOOK_AGAIN))
        signal.clear()

    def threads_freed(self, count: int) -> None:
        with self._guard:
            for signal in [signal for signal in self._signals if not signal.is_set()][:count]:
                signal.set()

    def close(self) -> None:
        self.is_closed = True
        self.threads_freed(len(self._signals))
