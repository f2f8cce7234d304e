"""The ledger of sign-ins in Postgres. Each step may be repeated, since a commit's answer can be lost."""

import json
from collections.abc import Callable
from datetime import timedelta

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.states import HoldCause
from captcha_pipeline.sites.account_entries import Entries
from captcha_pipeline.sites.sign_in_ledger import MAX_UNCONFIRMED, TOO_MANY_UNCONFIRMED, Grant, Result, Turn
from captcha_pipeline.store import gates, holds
from captcha_pipeline.store.store import Store
from captcha_pipeline.store.transaction import Transaction

_FORMS_KEPT = 1000  # of a target. Each record may have a page of its own


class StoredLedger:
    def __init__(self, store: Store) -> None:
        self._store = store

    def begin(self, turn: Turn, seconds: float, deadline: Deadline) -> Grant:
        return self._store.run(deadline, begin_sign_in, turn, seconds)

    def end(self, turn: Turn, result: Result, detail: str, deadline: Deadline) -> None:
        self._store.run(deadline, end_sign_in, turn, result, detail)

    def swap_entries(self, target: str, form: str, change: Callable[[Entries], Entries], deadline: Deadline) -> Entries:
        return self._store.run(deadline, _swap_entries, target, form, change)


def _swap_entries(tx: Transaction, target: str, form: str, change: Callable[[Entries], Entries]) -> Entries:
    tx.allow_newer_schema()
    [row] = tx.fetch(
        """INSERT INTO captcha_form_entries (target, form) VALUES (%s, %s)
           ON CONFLICT (target, form) DO UPDATE SET used_at = now() RETURNING entries""",
        [target, form],
    )
    before: Entries = json.loads(row["entries"])
    tx.queue_privately(
        "UPDATE captcha_form_entries SET entries = %s WHERE target = %s AND form = %s",
        [json.dumps(change(before)), target, form],
    )
    if not before:
        tx.queue(
            """DELETE FROM captcha_form_entries WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM captcha_form_entries WHERE target = %s
                   ORDER BY used_at DESC OFFSET %s))""",
            [target, _FORMS_KEPT],
        )
    return before


def begin_sign_in(tx: Transaction, turn: Turn, seconds: float) -> Grant:
    tx.lock_admission()
    tx.queue("INSERT INTO captcha_sign_ins (target) VALUES (%s) ON CONFLICT DO NOTHING", [turn.target])
    [row] = tx.fetch(
        """SELECT turn_id, turn_until > clock_timestamp() AS under_way, unconfirmed, refusal
           FROM captcha_sign_ins WHERE target = %s""",
        [turn.target],
    )
    if row["refusal"] and turn.target in holds.held_targets(tx):
        return Grant(False, row["refusal"])
    if row["under_way"]:
        return Grant(row["turn_id"] == turn.id)
    if row["unconfirmed"] >= MAX_UNCONFIRMED:
        _refuse(tx, turn.target, TOO_MANY_UNCONFIRMED)
        return Grant(False, TOO_MANY_UNCONFIRMED)
    tx.queue(
        """UPDATE captcha_sign_ins
           SET turn_id = %s, turn_until = clock_timestamp() + %s, unconfirmed = unconfirmed + 1, refusal = NULL
           WHERE target = %s""",
        [turn.id, timedelta(seconds=seconds), turn.target],
    )
    return Grant(True)


def end_sign_in(tx: Transaction, turn: Turn, result: Result, detail: str) -> None:
    tx.allow_newer_schema()
    tx.lock_admission()
    count = {Result.ACCEPTED: "0", Result.NO_ANSWER: "greatest(unconfirmed - 1, 0)"}.get(result, "unconfirmed")
    tx.queue(
        f"""UPDATE captcha_sign_ins SET turn_id = NULL, turn_until = NULL, unconfirmed = {count}
            WHERE target = %s AND turn_id = %s""",
        [turn.target, turn.id],
    )
    if result is Result.REFUSED:  # even from a worker whose turn has passed to another
        _refuse(tx, turn.target, detail)
    elif result is Result.UNCONFIRMED and _has_too_many(tx, turn.target):
        _refuse(tx, turn.target, TOO_MANY_UNCONFIRMED)


def _has_too_many(tx: Transaction, target: str) -> bool:
    query = "SELECT FROM captcha_sign_ins WHERE target = %s AND turn_id IS NULL AND unconfirmed >= %s"
    return bool(tx.fetch(query, [target, MAX_UNCONFIRMED]))


def _refuse(tx: Transaction, target: str, detail: str) -> None:
    tx.queue("UPDATE captcha_sign_ins SET refusal = %s, unconfirmed = 0 WHERE target = %s", [detail, target])
    gates.hold(tx, target, detail, HoldCause.SIGN_IN)
