"""Ctrl-C, SIGTERM and a closed terminal each end a batch in good order: with its results, and with Postgres stopped."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Signals:
    """Within its `with` block a signal raises KeyboardInterrupt, unless something else was arranged."""

    def __init__(self) -> None:
        self.came = False
        self._stop: Callable[[], None] | None = None
        self._is_winding_up = False

    def __enter__(self) -> "Signals":
        heeded = [
            one for one in _SIGNALS if one is not signal.SIGHUP or signal.getsignal(one) != signal.SIG_IGN
        ]  # nohup
        self._previous = {number: signal.signal(number, self._handle) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextmanager
    def first_calling(self, stop: Callable[[], None]) -> Iterator[None]:
        """The first signal calls `stop`, and a second interrupts. After the block, signals wait for the results."""
        self._stop = stop
        try:
            yield
        finally:
            self._is_winding_up = True

    def interrupt_again(self) -> None:
        """For a question to the person, or another round of jobs."""
        self._stop, self._is_winding_up = None, False

    def _handle(self, number: int, _: object) -> None:
        is_first, self.came = not self.came, True
        if number == signal.SIGHUP:
            _leave_the_terminal()
        if self._is_winding_up or (number == signal.SIGHUP and not is_first):  # the shell passes a hang-up on too
            return
        if not (is_first and self._stop):
            self._is_winding_up = True
            raise KeyboardInterrupt
        self._stop()


def _leave_the_terminal() -> None:
    """Writing to one that has closed would fail."""
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
