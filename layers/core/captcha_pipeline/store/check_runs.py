"""The runs of scheduled checks. Each is a job, and a row that says what its end meant."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from datetime import datetime, timedelta

from psycopg.rows import DictRow

from captcha_pipeline.config.check_settings import Check, new_run_id
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.rules import check_rules as rules
from captcha_pipeline.rules.check_rules import Result, Run, Step
from captcha_pipeline.rules.lanes import Gate, Lane
from captcha_pipeline.store import gates, intake
from captcha_pipeline.store.transaction import Transaction
from captcha_pipeline.store.upkeep import HISTORY_KEPT

_PRUNED_AT_ONCE = 1000
_COLUMNS = """run.check_name, run_id, started_at, body.site_message,
              job.http_status, job.page_seconds, job.solve_seconds, job.post_seconds"""
_WITH_JOB = "JOIN captcha_jobs job ON job.job_id = run_id LEFT JOIN captcha_bodies body ON body.job_id = run_id"
_SETTLED = f"{_COLUMNS}, job.changed_at AS ended_at, result, run.reason, run.detail, step"


def start(tx: Transaction, name: str, check: Check) -> str:
    """Adds the run to the backlog, and returns its id."""
    now = tx.clock
    run_id = new_run_id(name, now)
    intake.add_check_run(tx, check.job(run_id, now, not_after=now + rules.longest_wait(check)), name)
    tx.queue("INSERT INTO captcha_check_runs (run_id, check_name, started_at) VALUES (%s, %s, %s)", [run_id, name, now])
    return run_id


def unsettled(tx: Transaction) -> dict[str, Run]:
    """By check, the run that is not yet counted. It has a result as soon as its job has ended."""
    found = tx.defer(
        f"""SELECT {_COLUMNS}, job.state, job.reason, job.detail, job.changed_at, job.type, job.target,
                job.not_after <= started_at AS was_too_late,
                (SELECT state FROM captcha_history WHERE job_id = run_id AND state IN ('solving', 'posting')
                 ORDER BY id DESC LIMIT 1) AS reached,
                (SELECT ARRAY[reason, detail] FROM captcha_history WHERE job_id = run_id AND state = 'waiting'
                 ORDER BY id DESC LIMIT 1) AS last_wait
            FROM captcha_check_runs run {_WITH_JOB} WHERE result IS NULL"""
    )
    shut = gates.shut_now(tx)
    previous = latest(tx, [row["check_name"] for row in found.rows if row["state"] == State.CANCELLED], 1)
    return {row["check_name"]: _judged(row, shut, previous.get(row["check_name"], [])) for row in found.rows}


def settle(tx: Transaction, run: Run) -> None:
    tx.queue(
        "UPDATE captcha_check_runs SET result = %s, reason = %s, detail = %s, step = %s WHERE run_id = %s",
        [run.result, run.reason, run.detail, run.step, run.run_id],
    )


def latest(tx: Transaction, names: Collection[str], limit: int) -> dict[str, list[Run]]:
    """Each check's settled runs, newest first."""
    if not names:
        return {}
    rows = tx.fetch(
        f"""SELECT {_SETTLED} FROM unnest(%s::text[]) name, LATERAL (
                SELECT * FROM captcha_check_runs WHERE check_name = name AND result IS NOT NULL
                ORDER BY started_at DESC LIMIT %s) run {_WITH_JOB}
            ORDER BY started_at DESC""",
        [list(names), limit],
    )
    runs: dict[str, list[Run]] = {name: [] for name in names}
    for row in rows:
        runs[row["check_name"]].append(_run(row))
    return runs


def uptimes(tx: Transaction, names: Collection[str], period: timedelta) -> dict[str, float | None]:
    rows = tx.fetch(
        """SELECT name, counts.* FROM unnest(%s::text[]) name, LATERAL (
               SELECT count(*) FILTER (WHERE result = 'passed') AS passed,
                      count(*) FILTER (WHERE result = 'failed') AS failed
               FROM captcha_check_runs WHERE check_name = name AND started_at > now() - %s) counts""",
        [list(names), period],
    )
    return {row["name"]: rules.uptime(row["passed"], row["failed"]) for row in rows}


def take_unreported(tx: Transaction) -> list[DictRow]:
    """The timings of the runs that were settled lately, each once."""
    return tx.fetch(
        """UPDATE captcha_check_runs run SET reported = true FROM captcha_jobs job
           WHERE job.job_id = run_id AND started_at > now() - interval '2 hours' AND result IS NOT NULL AND NOT reported
           RETURNING run.check_name, page_seconds, solve_seconds, post_seconds"""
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
    if row["was_too_late"]:
        detail = "the check's not_after has passed. Remove that key, or the check."
    elif state is State.WAITING or cause is Reason.NOT_AFTER:
        cause, detail = _waited_for(row, shut)
    result = rules.result_of(state, cause, next(iter(previous), None))
    step = None if result in (None, Result.PASSED) else rules.failed_step(cause, reached)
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
