"""Keeps a slot's row true to its solve."""

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.failures import Failure
from captcha_pipeline.model.states import Reason
from captcha_pipeline.store import gates, slots
from captcha_pipeline.store.slots import GateShut, Slot
from captcha_pipeline.store.store import Store


class SlotKeeper:
    """The store's side of `provider.solve.SlotLedger`."""

    def __init__(self, store: Store, slot: Slot) -> None:
        self._store, self._slot = store, slot

    def begin_submit(self, deadline: Deadline) -> Deadline | float:
        standby = self._store.standby
        page_is_fresh = deadline.within(self._store.settings.standby_time)
        with standby.place() as signal:
            while not (self._slot.standby and (standby.is_closed or not page_is_fresh.left)):
                if (turn := self._store.run(deadline, slots.begin_submit, self._slot)) is not None:
                    return turn
                standby.wait(signal, page_is_fresh.left)
        raise GateShut(Reason.PLAN_FULL, "")

    def task_may_run(self, may_run: bool) -> None:
        self._slot.may_be_running = may_run

    def record_task(self, task_id: str, deadline: Deadline) -> None:
        self._store.run(deadline, slots.record_task, self._slot, task_id)

    def task_solved(self) -> None:
        self._slot.may_be_running, self._slot.is_solved = False, True

    def slot_closed(self) -> None:
        """Call it after the commit that frees a solved slot."""
        if self._slot.is_solved and self._slot.is_open:
            self._slot.is_open = False
            self._store.standby.threads_freed(self._store.settings.weight(self._slot.lane.type))
            self._store.listener.slot_freed()

    def honour(self, busy: Failure, deadline: Deadline) -> None:
        self._store.run(deadline, gates.honour, self._slot.lane, busy, from_provider=True)
