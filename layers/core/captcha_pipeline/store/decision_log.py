"""Who decided what about a job, and why."""

from dataclasses import dataclass, field
from uuid import uuid4

from psycopg.rows import DictRow
from pydantic_core import to_json

from captcha_pipeline.store.transaction import Transaction


@dataclass(frozen=True)
class Order:
    """One request, about any number of jobs."""

    decision: str
    by: str | None = None
    note: str | None = field(default=None, repr=False)
    receipt: str | None = field(default=None, repr=False)
    id: str = field(default_factory=lambda: uuid4().hex)


def add(tx: Transaction, order: Order, job_ids: list[str]) -> None:
    """Call it before the jobs' results are changed, so that a receipt that is replaced is kept here."""
    if job_ids:
        tx.queue_privately(
            """INSERT INTO captcha_decisions
               SELECT id, %s, %s, %s, %s, %s, %s, (SELECT receipt FROM captcha_results WHERE job_id = id AND %s)
               FROM json_array_elements_text(%s) id ON CONFLICT DO NOTHING""",
            [
                *(order.id, tx.clock, order.decision, order.by, order.note, order.receipt),
                bool(order.receipt) or order.decision == "not_posted",
                to_json(job_ids).decode(),
            ],
        )


def carried_out(tx: Transaction, order: Order, job_ids: list[str]) -> set[str]:
    """The jobs for which an earlier try committed this order, though its answer was lost."""
    done = "SELECT job_id FROM captcha_decisions WHERE job_id = ANY(%s) AND request_id = %s"
    return {row["job_id"] for row in tx.fetch(done, [job_ids, order.id])}


def of_job(tx: Transaction, job_id: str) -> list[DictRow]:
    """Oldest first."""
    return tx.fetch(
        """SELECT at, decision, decided_by, note, receipt, replaced_receipt FROM captcha_decisions
           WHERE job_id = %s ORDER BY at""",
        [job_id],
    )
