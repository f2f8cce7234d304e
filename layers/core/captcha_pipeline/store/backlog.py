"""The line of parked jobs: reading what admission needs, and waking those that fit. Hold the admission lock."""

from datetime import timedelta
from typing import NamedTuple

from psycopg.rows import DictRow

from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason
from captcha_pipeline.rules import admission
from captcha_pipeline.rules.admission import Lane, Load, Waiter
from captcha_pipeline.store import gates
from captcha_pipeline.store.transaction import Transaction

_OPEN_SLOTS = "captcha_tasks WHERE closed_at IS NULL AND expires_at > statement_timestamp()"

# Hops through the index from lane to lane, and takes from each only as many as could start, and the first that
# could not, even if one of them is the caller's own job. So the cost does not depend on the length of the line.
_HEADS = f"""
    WITH RECURSIVE lanes AS (
        (SELECT type, target FROM captcha_jobs WHERE awaits = 'turn' ORDER BY type, target LIMIT 1)
        UNION ALL
        SELECT next.* FROM lanes, LATERAL (
            SELECT type, target FROM captcha_jobs WHERE awaits = 'turn' AND (type, target) > (lanes.type, lanes.target)
            ORDER BY type, target LIMIT 1) next
    )
    SELECT head.* FROM lanes, LATERAL (
        SELECT seq, job_id, type, target FROM captcha_jobs
        WHERE awaits = 'turn' AND (type, target) >= (lanes.type, lanes.target) ORDER BY type, target, seq
        LIMIT (SELECT greatest(%s - coalesce(sum(weight), 0), 0) + 2 FROM {_OPEN_SLOTS})) head
    WHERE (head.type, head.target) = (lanes.type, lanes.target)
"""


class Line(NamedTuple):
    load: Load
    woken: list[Waiter]
    parked: list[Waiter]  # the first few of each lane

    def without(self, job_id: str) -> "Line":
        woken, parked = ([one for one in group if one.job_id != job_id] for group in (self.woken, self.parked))
        return Line(self.load, woken, parked)


def read(tx: Transaction) -> Line:
    slots = tx.queue(
        f"""SELECT type, count(*) AS active, sum(weight) AS weight, count(*) - count(submitted_at) AS unsubmitted
            FROM {_OPEN_SLOTS} GROUP BY type"""
    )
    gate_rows = tx.queue(gates.SELECT)
    buckets = tx.queue("SELECT target, full_at FROM captcha_buckets")
    woken = tx.queue("SELECT seq, job_id, type, target FROM captcha_jobs WHERE awaits = 'wake' ORDER BY awaits, type")
    parked = tx.queue(_HEADS, [tx.settings.provider.threads])
    load = Load(
        now=tx.now(),
        weight=sum(row["weight"] for row in slots),
        unsubmitted=sum(row["unsubmitted"] for row in slots),
        active={CaptchaType(row["type"]): row["active"] for row in slots},
        gates=gates.by_key(gate_rows),
        buckets={row["target"]: row["full_at"] for row in buckets},
    )
    return Line(load, _waiters(woken), _waiters(parked))


def _waiters(rows: list[DictRow]) -> list[Waiter]:
    return [Waiter(row["seq"], row["job_id"], Lane(CaptchaType(row["type"]), row["target"])) for row in rows]


def count_waiting(tx: Transaction, captcha_type: CaptchaType, at_most: int, except_for: str) -> int:
    rows = tx.fetch(
        """SELECT count(*) FROM (
               SELECT job_id FROM captcha_jobs WHERE awaits = 'turn' AND type = %(type)s AND job_id <> %(job_id)s
               UNION ALL SELECT job_id FROM captcha_jobs WHERE awaits IN ('wake', 'retry') AND type = %(type)s
               LIMIT %(limit)s) waiting""",
        {"type": captcha_type, "limit": at_most, "job_id": except_for},
    )
    return int(rows[0]["count"])


def wake_what_fits(tx: Transaction) -> None:
    if tx.can_wake:
        tx.lock_admission()
        line = read(tx)
        wake_chosen(tx, admission.plan(line.woken, line.parked, line.load, tx.settings))


def wake_chosen(tx: Transaction, decisions: dict[str, Reason | None]) -> None:
    if chosen := [job_id for job_id, reason in decisions.items() if reason is None]:
        wake(tx, chosen)


def wake(tx: Transaction, job_ids: list[str]) -> None:
    """Calls parked jobs, and failed ones whose message was lost on its way to the DLQ."""
    if tx.can_wake:
        rows = tx.queue(
            """UPDATE captcha_jobs job
               SET awaits = CASE WHEN state = 'waiting' THEN 'wake' END, generation = generation + 1, carrier = NULL,
                   due_at = clock_timestamp() + %s
               WHERE job_id = ANY(%s) AND (awaits = 'turn' OR (state = 'failed' AND due_at <= clock_timestamp()))
               RETURNING job_id, generation, (SELECT body FROM captcha_bodies WHERE job_id = job.job_id)""",
            [timedelta(seconds=tx.settings.timing.visibility_timeout), job_ids],
        )
        tx.wakes.append(rows)


def take_back(tx: Transaction, unsent: list[DictRow]) -> None:
    """Returns jobs to the line, so that their places are not kept for wakes that never left."""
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
