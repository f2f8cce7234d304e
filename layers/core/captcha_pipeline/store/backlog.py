"""The backlog of parked jobs: counting them, and waking those that fit."""

from collections.abc import Collection
from datetime import timedelta

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.record import Due, Record
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.waiters import BacklogReading


class Waking:
    """`wake_what_fits` in two halves, so that its reading can share a round trip with others."""

    def __init__(self, tx: Transaction) -> None:
        self._tx, self._reading = tx, None
        if sends_wakes(tx):
            tx.lock_admission()
            self._reading = BacklogReading(tx)

    def finish(self) -> None:
        self._tx.may_have_work = True
        if self._reading and not self._tx.schema_is_newer:  # the backlog is then the later release's to read
            load, woken, parked = self._reading.get()
            wake_chosen(self._tx, admission.plan(woken, parked, load, self._tx.settings))


def sends_wakes(tx: Transaction) -> bool:
    return tx.can_wake and not tx.pulls


def count_waiting(tx: Transaction, captcha_type: CaptchaType, at_most: int, except_for: Collection[str]) -> int:
    rows = tx.fetch(
        """SELECT count(*) FROM (
               SELECT FROM (
                   SELECT job_id FROM captcha_jobs WHERE awaits = 'turn' AND type = %(type)s
                   UNION ALL SELECT job_id FROM captcha_jobs WHERE awaits IN ('wake', 'retry') AND type = %(type)s
               ) job WHERE job_id <> ALL(%(job_ids)s) LIMIT %(limit)s) waiting""",
        {"type": captcha_type, "limit": at_most, "job_ids": list(except_for)},
    )
    return int(rows[0]["count"])


def wake_what_fits(tx: Transaction) -> None:
    Waking(tx).finish()


def wake_chosen(tx: Transaction, decisions: dict[str, Reason | None]) -> None:
    if chosen := [job_id for job_id, reason in decisions.items() if reason is None]:
        tx.may_have_work = True
        if not tx.pulls:
            wake(tx, chosen)


def wake(tx: Transaction, job_ids: list[str]) -> None:
    """Calls parked jobs, and failed ones that have no message on its way to the DLQ."""
    if tx.can_wake and job_ids:
        woken = tx.defer(
            """UPDATE captcha_jobs job
               SET awaits = CASE WHEN state = 'waiting' THEN 'wake' END, generation = generation + 1, carrier = NULL,
                   due_at = clock_timestamp() + %s
               WHERE job_id = ANY(%s) AND (awaits = 'turn' OR (state = 'failed' AND due_at <= clock_timestamp()))
               RETURNING seq, job_id, generation, (SELECT body FROM captcha_bodies WHERE job_id = job.job_id)""",
            [timedelta(seconds=tx.settings.timing.visibility_timeout), job_ids],
        )
        tx.wakes.append(woken)


def send_to_dlq(tx: Transaction, record: Record) -> None:
    """For a job, just saved, that may have failed with no message of its own."""
    if record.due is Due.DEAD_LETTER and record.carrier is None:
        wake(tx, [record.job_id])


def restore_order(tx: Transaction, target: str) -> None:
    """After an outage, the jobs that went to the back as its probes return to their places."""
    tx.queue("UPDATE captcha_jobs SET rank = 0 WHERE state = 'waiting' AND target = %s AND rank > 0", [target])


def take_back(tx: Transaction, unsent: list[DictRow]) -> None:
    """Returns jobs to the backlog, so that their places are not kept for wakes that never left."""
    tx.lock_admission()
    for row in unsent:
        tx.queue(
            """UPDATE captcha_jobs SET awaits = 'turn', due_at = not_after
               WHERE job_id = %(job_id)s AND generation = %(generation)s AND awaits = 'wake'""",
            row,
        )


def wake_anew(tx: Transaction, unsent: list[DictRow]) -> None:
    take_back(tx, unsent)
    wake_what_fits(tx)
