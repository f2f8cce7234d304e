"""A plan being carried out, on a thread of its own."""

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.listener import Change, Listener, log_unexpected
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.stoppages import FindStoppages
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client import learning
from captcha_pipeline_client.backends.job_queue import Accepted
from captcha_pipeline_client.batches import filing_index
from captcha_pipeline_client.batches.choices import Choices
from captcha_pipeline_client.batches.handing_over import Unsent, withdraw_edited
from captcha_pipeline_client.batches.obstacles import Obstacle, obstacles_before
from captcha_pipeline_client.batches.open_rows import OpenRows
from captcha_pipeline_client.batches.planning import Plan, guard_against_repeats, reread
from captcha_pipeline_client.batches.rows import Kind, PlannedRow, RowOutcome, Step
from captcha_pipeline_hosts.local.resources import SIGNAL_CHECK, handler_count
from captcha_pipeline_hosts.local.shortlist import Shortlist

_REASONS = {"account": Reason.ACCOUNT_ERROR, "held": Reason.TARGET_HELD}
_UNDER_WAY = (State.SOLVING, State.POSTING)
_NO_ANSWER = (UserError, DatabaseUnavailable)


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


class Filing(Listener):
    """It ends when each row has ended, when those that are left cannot start, or when it is stopped."""

    def __init__(self, plan: Plan, paced: bool, follow: bool) -> None:
        self.plan, self._paced, self._follows = plan, paced, follow
        self.sent: list[Accepted] = []
        self._destination, self._rows = plan.destination, plan.starting
        ahead = 2 * handler_count(self._destination.settings)
        self._shortlist = Shortlist(per_lane=16)
        self._open = OpenRows(self._rows, self._destination.backend, self._shortlist, front=2 * ahead)
        self._unsent = Unsent(plan, self._open, ahead if paced else None)
        self._followed = len(self._open)
        self._obstacles: dict[Lane, Obstacle] = {}
        self._uploaded = (0, 0)
        self._error: str | None = None
        self._is_stopping = False
        self._hopeful_at = time.monotonic()  # when the queue last held messages, or a job was known to be open
        self._just_ended: deque[str] = deque()
        self._news: SimpleQueue[None] = SimpleQueue()  # unlike an Event, safe to use in a signal handler
        self._thread = threading.Thread(target=self._file, name="filing", daemon=True)
        self._thread.start()

    def progress(self) -> Progress:
        """It asks nobody, so it can be called often."""
        is_running = self._thread.is_alive()
        states = {state: count for state, count in list(self._open.states.items()) if count}
        return Progress(
            total=len(self._rows),
            handed_over=self._followed + len(self.sent),
            ended=sum(count for state, count in states.items() if state not in (State.WAITING, *_UNDER_WAY)),
            states=states,
            uploaded=self._uploaded,
            is_running=is_running,
            is_stopping=self._is_stopping and is_running,
            obstacles=list(dict.fromkeys(self._obstacles.values())),
            error=self._error,
        )

    def stop(self) -> None:
        """Returns at once, and is safe in a signal handler. The jobs in flight finish."""
        self._is_stopping = True
        self._news.put(None)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it has ended."""
        self._thread.join(timeout if timeout is not None else 0)
        while timeout is None and self._thread.is_alive():
            self._thread.join(SIGNAL_CHECK)
        return not self._thread.is_alive()

    def look_again(self) -> None:
        """For someone who cannot wait for the end, and wants the outcomes as they are now."""
        with suppress(*_NO_ANSWER):
            self._open.look_at_all()

    def outcomes(self) -> list[RowOutcome]:
        """Of every row, in the file's order. A row that waits behind an obstacle has that as its reason."""
        reasons = {lane: _REASONS[one.cause] for lane, one in self._obstacles.items() if one.cause in _REASONS}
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
        unknown = [row.job_id for row in self.plan.rows if row.kind is Kind.UNKNOWN and not row.outcome.is_kept]
        try:
            return list(learning.teachable(self._destination.backend, unknown)) if unknown else []
        except (*_NO_ANSWER, Refused):
            return []

    def shares_rows_with(self, rows: list[PlannedRow]) -> bool:
        digests = {row.digest for row in self._rows}
        return any(row.job_id in self._open or row.digest in digests for row in rows)

    def job_changed(self, change: Change) -> None:
        """From this process's workers, which spares waiting for the next look."""
        if change.job_id not in self._open:
            return
        if change.state is State.SOLVING:
            self._shortlist.started(change.job_id)
        elif change.state.ended:
            self._shortlist.ended(change.job_id)
            self._just_ended.append(change.job_id)
        is_nearly_out = len(self._just_ended) >= len(self._open) / (2 if self._paced else 1)
        if (change.state.ended and is_nearly_out) or change.reason in _REASONS.values():
            self._news.put(None)

    def schema_is_newer(self, error: Exception) -> None:
        self._error = str(error)
        self.stop()

    def _file(self) -> None:
        destination, jobs = self._destination, self.plan.jobs
        try:
            if self._rows:
                sending = [row for row in self._rows if row.step is not Step.FOLLOW]
                destination.upload(jobs, sending, self._count_upload)
                with destination.running(jobs, self._rows, self._shortlist, self):
                    try:
                        self._hand_over_and_follow()
                    except Refused as refusal:  # as by a newer schema, under which the jobs in flight still finish
                        self._error = str(refusal)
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
        if self._is_stopping:
            raise UserError("Stopped while the attachments were uploaded. No job was sent.")

    def _hand_over_and_follow(self) -> None:
        destination = self._destination
        pause, answered_at = destination.longest_pause / 50, time.monotonic()
        # The few jobs that a paced filing has handed to other workers will run, so it sees them out.
        while not self._is_stopping or (self._paced and not destination.runs_jobs_here):
            if not self._is_stopping and self._hand_over_some():
                self._look_at_the_ended()
                continue
            if not self._follows:
                return
            try:
                has_moved = self._look_at_the_ended() + self._open.look_at_the_front()
                if self._is_over():
                    return
                answered_at = time.monotonic()
            except _NO_ANSWER:
                if time.monotonic() - answered_at > destination.patience:
                    raise
                has_moved = 0
            if not (has_moved and self._paced):
                with suppress(Empty):
                    self._news.get(timeout=pause)
                pause = min(pause * 1.5, destination.longest_pause)

    def _hand_over_some(self) -> bool:
        before = len(self.sent)
        for accepted in self._unsent.hand_over_some():
            self.sent.append(accepted)
        if has_sent := len(self.sent) > before:
            self._hopeful_at = time.monotonic()
            self._destination.wake_workers()
        return has_sent

    def _look_at_the_ended(self) -> int:
        return self._open.look_at({self._just_ended.popleft() for _ in range(len(self._just_ended))})

    def _is_over(self) -> bool:
        lanes = self._open.lanes() | (set() if self._is_stopping else self._unsent.lanes())
        if not lanes:
            self._obstacles = {}
            return True
        is_here = self._destination.runs_jobs_here
        found = obstacles_before(lanes, self._destination.backend.perform(FindStoppages()), gives_up=is_here)
        self._obstacles = found
        # A worker in this process sits a pause out, since the operator means it to go on afterwards.
        blocked = {lane for lane, obstacle in found.items() if not (is_here and obstacle.cause == "paused")}
        if blocked == lanes:
            return is_here or not any(self._open.states[state] for state in _UNDER_WAY)
        return not is_here and self._are_lost()

    def _are_lost(self) -> bool:
        if not self._open.are_all_unrecorded() or self._destination.holds_messages():
            self._hopeful_at = time.monotonic()
        if time.monotonic() - self._hopeful_at <= self._destination.patience:
            return False
        self._open.look_at_all()
        if is_lost := self._open.are_all_unrecorded():
            text = f"The queue is empty, but no worker recorded {counted(len(self._open), 'job')}."
            lost = Obstacle("lost", None, text, "`dlq` lists the dead letters, and `dlq redrive` sends them again.")
            self._obstacles = dict.fromkeys(self._open.lanes(), lost)
        return is_lost

    def _conclude(self) -> None:
        if not self._is_stopping or self._destination.runs_jobs_here:
            self._open.look_at_all()
        if not (len(self._open) or len(self._unsent)):
            self._obstacles = {}
        if self._destination.runs_jobs_here and not self._is_stopping:
            unknown = [row for row in self.plan.rows if row.kind is Kind.UNKNOWN and not row.outcome.is_kept]
            self._destination.finish([row.job_id for row in unknown], lambda: self._is_stopping)
            self._read_again(unknown + self._lacking_receipts())

    def _lacking_receipts(self) -> list[PlannedRow]:
        with_a_rule = {name for name, target in self._destination.settings.targets.items() if target.receipt}
        filed = (row for row in self.plan.rows if row.kind is Kind.FILED and not row.outcome.is_kept)
        return [row for row in filed if row.lane.target in with_a_rule and not row.outcome.receipt]

    def _read_again(self, rows: list[PlannedRow]) -> None:
        self._open.look_at(row.job_id for row in rows if row.starts)
        reread([row for row in rows if not row.starts], self._destination)
