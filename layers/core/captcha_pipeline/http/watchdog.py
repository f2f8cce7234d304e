"""Shuts sockets down at their deadlines. One thread serves all: starting a timer was much of an exchange's cost."""

import math
import socket
import threading
import time
from contextlib import suppress

from captcha_pipeline.base.deadline import Deadline


class Watchdog:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._deadlines: dict[socket.socket, float] = {}
        self._wakes_at = math.inf
        self._thread: threading.Thread | None = None

    def watch(self, sock: socket.socket, deadline: Deadline) -> None:
        with self._changed:
            if not (self._thread and self._thread.is_alive()):  # at the first use, and after a fork
                self._thread = threading.Thread(target=self._cut_the_overdue, name="watchdog", daemon=True)
                self._thread.start()
            self._deadlines[sock] = deadline.at
            if deadline.at < self._wakes_at:
                self._changed.notify()

    def release(self, sock: socket.socket) -> bool:
        """Whether it came through uncut. Call it before the socket is closed, and its number used again."""
        with self._changed:
            return self._deadlines.pop(sock, None) is not None

    def _cut_the_overdue(self) -> None:
        with self._changed:
            while True:
                now = time.monotonic()
                for sock in [sock for sock, at in self._deadlines.items() if at <= now]:
                    del self._deadlines[sock]
                    with suppress(OSError):
                        sock.shutdown(socket.SHUT_RDWR)
                self._wakes_at = min(self._deadlines.values(), default=math.inf)
                self._changed.wait(min(self._wakes_at - now, threading.TIMEOUT_MAX))
