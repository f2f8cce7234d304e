"""The runs of scheduled checks. Each is a job, and a row that says what its end meant."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from datetime import datetime

from psycopg.rows import DictRow
from pydantic_core import to_json

from captcha_pipeline.config.check_settings import Check, new_run_id
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import run_results
from captcha_pipeline.rules.check_schedule import longest_wait
from captcha_pipeline.rules.incidents import OF_THE_PROVIDER
from captcha_pipeline.rules.lanes import Gate, Lane
from captcha_pipeline.rules.run_results import Finding, Result, Run, Step
from captcha_pipeline.store import check_totals, intake
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT

_PRUNED_AT_ONCE = 1000
_COLUMNS = """run.check_name, run_id, started_at, run.paused, body.site_message,
              job.http_status, job.page_seconds, job.solve_seconds, job.post_seconds"""
_WITH_JOB = "JOIN captcha_jobs job ON job.job_id = run_id LEFT JOIN captcha_bodies body ON body.job_id = run_id"
_SETTLED = f"{_COLUMNS}, job.changed_at AS ended_at, result, run.reason, run.detail, step"


def start(tx: Transaction, name: str, check: Check, *, paused: bool) -> str:
    """Adds the run to the backlog, and returns its id."""
    now = tx.clock
    run_id = new_run_id(name, now)
    intake.add_check_run(tx, check.job(run_id, now, not_after=now + longest_wait(check)), name)
    tx.queue(
        "INSERT INTO captcha_check_runs (run_id, check_name, started_at, paused) VALUES (%s, %s, %s, %s)",
        [run_id, name, now, paused],
    )
    return run_id


def note_finding(tx: Transaction, run_id: str, finding: Finding) -> None:
    tx.allow_newer_schema()
    as_json = to_json(finding._asdict()).decode()
    tx.queue("UPDATE captcha_check_runs SET finding = %s WHERE run_id = %s AND result IS NULL", [as_json, run_id])


def unsettled(tx: Transaction, shut: Mapping[str, Gate]) -> dict[str, Run]:
    """By check, the run that is not yet counted. It has a result as soon as its job has ended."""
    found = tx.defer(
        f"""SELECT {_COLUMNS}, job.state, job.reason, job.detail, job.changed_at, job.type, job.target, finding,
                job.not_after <= started_at AS was_too_late,
                (SELECT state FROM captcha_history WHERE job_id = run_id AND state IN ('solving', 'posting')
                 ORDER BY id DESC LIMIT 1) AS reached,
                (SELECT ARRAY[reason, detail] FROM captcha_history WHERE job_id = run_id AND state = 'waiting'
                 ORDER BY id DESC LIMIT 1) AS last_wait
            FROM captcha_check_runs run {_WITH_JOB} WHERE result IS NULL"""
    )
    previous = latest(tx, [row["check_name"] for row in found.rows if row["state"] == State.CANCELLED], 1)
    return {row["check_name"]: _judged(row, shut, previous.get(row["check_name"], [])) for row in found.rows}


def settle(tx: Transaction, name: str, run: Run) -> None:
    tx.queue(
        """UPDATE captcha_check_runs
           SET result = %s, reason = %s, detail = %s, step = %s, page_seconds = %s, post_seconds = %s
           WHERE run_id = %s""",
        [run.result, run.reason, run.detail, run.step, run.page_seconds, run.post_seconds, run.run_id],
    )
    if not run.paused:
        check_totals.add(tx, name, run)


def latest(
    tx: Transaction, names: Collection[str], limit: int, since: datetime | None = None, until: datetime | None = None
) -> dict[str, list[Run]]:
    """Each check's settled runs, newest first."""
    if not names:
        return {}
    # OFFSET 0 keeps the planner from reading every job in order to join them.
    rows = tx.fetch(
        f"""SELECT {_SETTLED} FROM unnest(%s::text[]) name, LATERAL (
                SELECT * FROM captcha_check_runs WHERE check_name = name AND result IS NOT NULL
                    AND started_at >= %s AND started_at < %s
                ORDER BY started_at DESC LIMIT %s) run,
            LATERAL (SELECT * FROM captcha_jobs WHERE job_id = run_id OFFSET 0) job
            LEFT JOIN captcha_bodies body ON body.job_id = job.job_id
            ORDER BY started_at DESC""",
        [list(names), since or "-infinity", until or "infinity", limit],
    )
    runs: dict[str, list[Run]] = {name: [] for name in names}
    for row in rows:
        runs[row["check_name"]].append(_run(row))
    return runs


def provider_has_failed(tx: Transaction, since: datetime) -> bool:
    """Whether a run of any check has met trouble at the provider since then."""
    found = "SELECT 1 FROM captcha_check_runs WHERE started_at > %s AND reason = ANY(%s) LIMIT 1"
    return bool(tx.fetch(found, [since, list(OF_THE_PROVIDER)]))


def take_unreported(tx: Transaction) -> list[DictRow]:
    """The timings of the runs that were settled lately, each once."""
    return tx.fetch(
        """UPDATE captcha_check_runs run SET reported = true FROM captcha_jobs job
           WHERE job.job_id = run_id AND started_at > now() - interval '2 hours' AND result IS NOT NULL AND NOT reported
           RETURNING run.check_name, job.page_seconds, job.solve_seconds, job.post_seconds"""
    )


def prune(tx: Transaction) -> None:
    """Unlike other jobs, a run needs no permanent id: no message can bring it back."""
    tx.queue(
        """WITH old AS (
               DELETE FROM captcha_jobs WHERE job_id = ANY(ARRAY(
                   SELECT run_id FROM captcha_check_runs WHERE started_at < now() - %s
                   ORDER BY started_at LIMIT %s FOR UPDATE SKIP LOCKED))
                   AND state NOT IN ('waiting', 'solving', 'posting')
               RETURNING job_id)
           DELETE FROM captcha_bodies WHERE job_id = ANY(ARRAY(SELECT job_id FROM old))""",
        [HISTORY_KEPT, _PRUNED_AT_ONCE],
    )


def _judged(row: DictRow, shut: Mapping[str, Gate], previous: list[Run]) -> Run:
    state, reached = State(row["state"]), State(row["reached"] or State.WAITING)
    cause, detail = Reason(row["reason"]), row["detail"]
    if state.ended and row["finding"]:
        return _run(row | row["finding"] | {"ended_at": row["changed_at"]})
    if state is State.CANCELLED and row["paused"] and cause is Reason.CANCELLED:
        cause, detail = Reason.PAUSED, "a pause began before the run was made"
    elif row["was_too_late"]:
        detail = "the check's not_after has passed. Remove that key, or the check."
    elif state is State.WAITING or cause is Reason.NOT_AFTER:
        cause, detail = _waited_for(row, shut)
    result = run_results.result_of(state, cause, next(iter(previous), None))
    step = None if result in (None, Result.PASSED) else run_results.failed_step(cause, reached)
    ended_at: datetime | None = row["changed_at"] if result else None
    return _run(row | {"ended_at": ended_at, "result": result, "reason": cause, "detail": detail, "step": step})


def _waited_for(row: DictRow, shut: Mapping[str, Gate]) -> tuple[Reason, str]:
    """A parked job's row does not follow the gates before it as they shut and open, so those are asked first."""
    lane = Lane(CaptchaType(row["type"]), row["target"], is_check=True)
    if gate := next((shut[key] for key in lane.gates if key in shut), None):
        return gate.reason, gate.detail
    reason, detail = row["last_wait"] if row["last_wait"] and row["state"] != State.WAITING else (Reason.DEFERRED, "")
    return Reason(reason), detail or "no worker, thread or turn of the target's rate has been free for the run"


def _run(row: DictRow) -> Run:
    values = {field.name: row[field.name] for field in fields(Run)}
    values["reason"] = Reason(row["reason"])
    values["result"], values["step"] = row["result"] and Result(row["result"]), row["step"] and Step(row["step"])
    return Run(**values)
