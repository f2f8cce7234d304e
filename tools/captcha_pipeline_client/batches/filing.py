"""A plan being carried out, on a thread of its own."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client import learning
from captcha_pipeline_client.batches import filing_index
from captcha_pipeline_client.batches.choices import Choices
from captcha_pipeline_client.batches.following import NO_ANSWER, Follower
from captcha_pipeline_client.batches.handing_over import withdraw_edited
from captcha_pipeline_client.batches.obstacles import Obstacle
from captcha_pipeline_client.batches.planning import Plan, guard_against_repeats, reread
from captcha_pipeline_client.batches.rows import Kind, PlannedRow, RowOutcome, Step
from captcha_pipeline_hosts.local.resources import SIGNAL_CHECK

_REASONS = {"account": Reason.ACCOUNT_ERROR, "held": Reason.TARGET_HELD}
_OPEN = (State.WAITING, State.SOLVING, State.POSTING)


@dataclass(frozen=True)
class Progress:
    total: int  # the rows that the plan starts
    handed_over: int
    ended: int
    states: dict[str, int]  # of those rows
    uploaded: tuple[int, int]  # attachments: how many are done, of how many
    is_running: bool
    is_stopping: bool
    obstacles: list[Obstacle]
    error: str | None  # why it broke off. Nothing is lost: a new plan goes on from there


def start(plan: Plan, *, paced: bool = False, follow: bool = True) -> "Filing":
    """Returns at once. Raises UserError, having filed nothing. The plan's rows take on their new outcomes.

    If `paced`, only a few rows are handed over ahead of the workers, so that `stop` also works where the workers are
    not this process's. Without `follow`, the filing ends as soon as a stack's queue has the jobs.
    """
    plan.raise_stops()
    if not plan.choices.compare_forms:
        raise ValueError("A plan that has not compared the columns with the forms cannot be started.")
    destination, starting = plan.destination, plan.starting
    with destination.starting:
        destination.filings = [filing for filing in destination.filings if not filing.wait(0)]
        if any(filing.shares_rows_with(starting) for filing in destination.filings):
            raise UserError("Some of these rows are being filed already. Let that batch end, or stop it first.")
        if plan.filings_before != destination.filings_started:
            guard_against_repeats(plan)
            plan.raise_stops()
        destination.prepare(starting)
        withdraw_edited(plan)
        targets = plan.targets.keys() - {""}
        destination.lift_holds(targets - plan.just_held)
        if destination.is_indexed and targets:
            filing_index.remember(destination.place, {target: plan.origins[target] for target in targets})
        filing = Filing(plan, paced, follow)
        destination.filings.append(filing)
        destination.filings_started += 1
    return filing


class Filing:
    """It ends when each row has ended, when those that are left cannot start, or when it is stopped."""

    def __init__(self, plan: Plan, paced: bool, follow: bool) -> None:
        self.plan, self._destination, self._rows, self._follows = plan, plan.destination, plan.starting, follow
        self._follower = Follower(plan, paced=paced, follows=follow)
        self._open, self.sent = self._follower.open, self._follower.sent
        self._followed = len(self._open)  # they need no message
        self._uploaded = (0, 0)
        self._error: str | None = None
        self._thread = threading.Thread(target=self._file, name="filing", daemon=True)
        self._thread.start()

    def progress(self) -> Progress:
        """It asks nobody, so it can be called often."""
        is_running = self._thread.is_alive()
        states = {state: count for state, count in list(self._open.states.items()) if count}
        return Progress(
            total=len(self._rows),
            handed_over=self._followed + len(self.sent),
            ended=sum(count for state, count in states.items() if state not in _OPEN),
            states=states,
            uploaded=self._uploaded,
            is_running=is_running,
            is_stopping=self._follower.is_stopping and is_running,
            obstacles=list(dict.fromkeys(self._follower.obstacles.values())),
            error=self._error,
        )

    def stop(self) -> None:
        """Returns at once, and is safe in a signal handler. The jobs in flight finish."""
        self._follower.stop()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it has ended."""
        self._thread.join(timeout if timeout is not None else 0)
        while timeout is None and self._thread.is_alive():
            self._thread.join(SIGNAL_CHECK)
        return not self._thread.is_alive()

    def look_again(self) -> None:
        """For someone who cannot wait for the end, and wants the outcomes as they are now."""
        with suppress(*NO_ANSWER):
            self._open.look_at_all()

    def outcomes(self) -> list[RowOutcome]:
        """Of every row, in the file's order. A row that waits behind an obstacle has that as its reason."""
        reasons = {lane: _REASONS[one.cause] for lane, one in self._follower.obstacles.items() if one.cause in _REASONS}
        return [
            row.outcome._replace(reason=reasons[row.lane])
            if row.starts and row.lane in reasons and row.outcome.state is State.WAITING
            else row.outcome
            for row in self.plan.rows
        ]

    def has_filed_all(self) -> bool:
        """Apart from the rows past the plan's limit."""
        return all(row.kind is Kind.FILED for row in self.plan.rows if row.starts or row.step is Step.NONE)

    def choices_to_go_on(self) -> Choices:
        """For the next plan, once a person has decided about this one's jobs. What has ended uses up the limit."""
        choices = replace(self.plan.choices, retry_failed=False)
        if choices.limit is None:
            return choices
        self._open.look_at(row.job_id for row in self._rows)
        return replace(choices, limit=choices.limit - sum(row.outcome.has_ended for row in self._rows))

    def teachable(self) -> list[str]:
        """The ids of the unknown rows whose reply a person can explain, so that a rule is learnt from it."""
        unknown = [row.job_id for row in self._unknown()]
        try:
            return list(learning.teachable(self._destination.backend, unknown)) if unknown else []
        except (*NO_ANSWER, Refused):
            return []

    def shares_rows_with(self, rows: list[PlannedRow]) -> bool:
        digests = {row.digest for row in self._rows}
        return any(row.job_id in self._open or row.digest in digests for row in rows)

    def _file(self) -> None:
        destination, jobs = self._destination, self.plan.jobs
        try:
            if self._rows:
                sending = [row for row in self._rows if row.step is not Step.FOLLOW]
                destination.upload(jobs, sending, self._count_upload)
                with destination.running(jobs, self._rows, self._follower.shortlist, self._follower):
                    self._follower.run()
            if self._follower.refusal:
                raise self._follower.refusal
            if self._follows:
                self._conclude()
        except DatabaseUnavailable as error:
            self._error = f"Postgres stopped answering: {error}."
        except (UserError, Refused) as error:
            self._error = str(error)
        except Exception as error:
            log_unexpected("filing failed unexpectedly", error)
            self._error = f"The batch broke off with an unexpected {type(error).__name__}."

    def _count_upload(self, done: int, total: int) -> None:
        self._uploaded = (done, total)
        if self._follower.is_stopping:
            raise UserError("Stopped while the attachments were uploaded. No job was sent.")

    def _conclude(self) -> None:
        if not self._follower.is_stopping or self._destination.runs_jobs_here:
            self._open.look_at_all()
        if not (len(self._open) or len(self._follower.unsent)):
            self._follower.obstacles = {}
        if self._destination.runs_jobs_here and not self._follower.is_stopping:
            unknown = self._unknown()
            self._destination.finish([row.job_id for row in unknown], lambda: self._follower.is_stopping)
            self._read_again(unknown + self._lacking_receipts())

    def _unknown(self) -> list[PlannedRow]:
        return [row for row in self.plan.rows if row.kind is Kind.UNKNOWN and not row.outcome.is_kept]

    def _lacking_receipts(self) -> list[PlannedRow]:
        with_a_rule = {name for name, target in self._destination.settings.targets.items() if target.receipt}
        filed = (row for row in self.plan.rows if row.kind is Kind.FILED and not row.outcome.is_kept)
        return [row for row in filed if row.lane.target in with_a_rule and not row.outcome.receipt]

    def _read_again(self, rows: list[PlannedRow]) -> None:
        self._open.look_at(row.job_id for row in rows if row.starts)
        reread([row for row in rows if not row.starts], self._destination)
