"""Seats at a target that has `max_concurrent`. Whoever uses its account has one, from first page to last reply."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING
from uuid import uuid4

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.failures import Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules.lanes import Seating, seating
from captcha_pipeline.store import backlog
from captcha_pipeline.store.database import DatabaseUnavailable
from captcha_pipeline.store.transaction import Transaction

if TYPE_CHECKING:
    from captcha_pipeline.store.store import Store

_ASK_AGAIN = 0.25  # seconds
_PLACE_KEPT = 3  # seconds, for someone who keeps asking


def take(tx: Transaction, holder: str, at: Seating, seconds: float, *, is_waiting: bool = False) -> None:
    """Call it only on admission's word, under the admission lock."""
    tx.queue(
        """INSERT INTO captcha_seats VALUES (%s, %s, clock_timestamp() + %s, %s)
           ON CONFLICT (holder) DO UPDATE SET until = excluded.until, is_waiting = excluded.is_waiting""",
        [holder, at.account, timedelta(seconds=seconds), is_waiting],
    )


def ask(tx: Transaction, holder: str, target: str, seconds: float, place: str, patience: float) -> bool:
    """For a visit that is no job. If every seat is taken, `place` keeps jobs from the next for `patience` seconds."""
    if not (at := seating(target, tx.settings)):
        return True
    tx.lock_admission()
    [taken] = tx.fetch(
        """SELECT count(*) FROM captcha_seats
           WHERE account = %s AND holder <> %s AND NOT is_waiting AND until > clock_timestamp()""",
        [at.account, holder],
    )
    if taken["count"] >= at.seats:
        take(tx, place, at, patience, is_waiting=True)
        return False
    free(tx, place)
    take(tx, holder, at, seconds)
    return True


def free(tx: Transaction, holder: str) -> None:
    tx.lock_admission()
    tx.queue("DELETE FROM captcha_seats WHERE holder = %s", [holder])


def leave(tx: Transaction, holder: str) -> None:
    tx.allow_newer_schema()
    free(tx, holder)
    backlog.wake_what_fits(tx)


def free_places(tx: Transaction, prefix: str, except_for: Collection[str]) -> None:
    """Of those whose names start so, the ones that nobody needs any longer."""
    stale = "FROM captcha_seats WHERE is_waiting AND starts_with(holder, %s) AND holder <> ALL(%s)"
    if tx.fetch(f"SELECT holder {stale}", parameters := [prefix, list(except_for)]):
        tx.lock_admission()
        tx.queue(f"DELETE {stale}", parameters)
        backlog.wake_what_fits(tx)


@contextmanager
def seated(store: "Store", target: str, deadline: Deadline) -> Iterator[None]:
    """For work with a target's account that ends by the deadline. It goes ahead of waiting jobs. Raises Wait."""
    if not seating(target, store.settings):
        yield
        return
    holder, patience = uuid4().hex, deadline.less(min(store.settings.timing.http_timeout, deadline.left / 2))
    try:
        while not store.run(deadline, ask, holder, target, deadline.left, holder, _PLACE_KEPT):
            if not patience.left:
                raise Wait(Reason.TARGET_FULL, f"a job is using the account of {target}. Try again once it has ended.")
            time.sleep(min(_ASK_AGAIN, patience.left))
        yield
    finally:
        with suppress(DatabaseUnavailable):  # the seat then ends by itself
            store.run(deadline.within(0), leave, holder)
