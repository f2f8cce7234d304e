"""How many more messages a worker can start. One taken beyond that would be parked, and cost a wake."""

import threading
from collections.abc import Callable, Sequence

from captcha_pipeline.model.listener import Listener


class Capacity(Listener):
    """Runs each handler on a thread of its own. Once one has freed its slot, the next job can start beside its post."""

    def __init__(self, threads: int, handlers: int) -> None:
        self.is_closed = False
        self._plan_threads, self._most_handlers = threads, handlers
        self._changed = threading.Condition()
        self._running: set[threading.Thread] = set()
        self._needing_slot: set[threading.Thread] = set()

    def wait_for_places(self) -> int:
        """0 means that the room is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self.is_closed or self._places())
            return 0 if self.is_closed else self._places()

    def run(self, handlers: Sequence[Callable[[], None]]) -> None:
        with self._changed:
            for handler in handlers:
                thread = threading.Thread(target=self._run, args=[handler], name="handler", daemon=True)
                thread.start()
                self._running.add(thread)
                self._needing_slot.add(thread)

    def slot_freed(self) -> None:
        self._leave(self._needing_slot)

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def wait_until_empty(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)

    def _places(self) -> int:
        return min(self._plan_threads - len(self._needing_slot), self._most_handlers - len(self._running))

    def _run(self, handler: Callable[[], None]) -> None:
        try:
            handler()
        finally:
            self._leave(self._needing_slot, self._running)

    def _leave(self, *groups: set[threading.Thread]) -> None:
        with self._changed:
            for group in groups:
                group.discard(threading.current_thread())
            self._changed.notify_all()
