"""Hands a plan's rows over and follows them, until each has ended or those that are left cannot start."""

import time
from collections import deque
from contextlib import suppress
from queue import Empty, SimpleQueue

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.listener import Change, Listener
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.stoppages import FindStoppages
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.decisions import Refused
from captcha_pipeline_client.backends.job_queue import Accepted
from captcha_pipeline_client.batches.handing_over import Unsent
from captcha_pipeline_client.batches.obstacles import Obstacle, obstacles_before
from captcha_pipeline_client.batches.open_rows import OpenRows
from captcha_pipeline_client.batches.planning import Plan
from captcha_pipeline_hosts.local.resources import handler_count
from captcha_pipeline_hosts.local.shortlist import Shortlist

NO_ANSWER = (UserError, DatabaseUnavailable)
_SHORTLISTED = 16  # for each lane. It refills as each job starts, so it only has to outnumber those who ask at once


class Follower(Listener):
    """One thread calls `run`. Any other may read its attributes, and call `stop`."""

    def __init__(self, plan: Plan, *, paced: bool, follows: bool) -> None:
        self._destination, self._paced, self._follows = plan.destination, paced, follows
        self._is_here = plan.destination.runs_jobs_here
        ahead = 2 * handler_count(plan.destination.settings)
        front = 2 * ahead if self._is_here else plan.destination.batch_size  # a queue keeps the order only roughly
        self.shortlist = Shortlist(_SHORTLISTED)
        self.open = OpenRows(plan.starting, plan.destination.backend, self.shortlist, front)
        self.unsent = Unsent(plan, self.open, ahead if paced else None)
        self.sent: list[Accepted] = []
        self.obstacles: dict[Lane, Obstacle] = {}
        self.is_stopping = False
        self.refusal: Exception | None = None  # as by a newer schema, under which the jobs in flight still finish
        self._hopeful_at = time.monotonic()  # when the queue last held messages, or a job was known to be open
        self._just_ended: deque[str] = deque()
        self._news: SimpleQueue[None] = SimpleQueue()  # unlike an Event, safe to use in a signal handler

    def stop(self) -> None:
        self.is_stopping = True
        self._news.put(None)

    def job_changed(self, change: Change) -> None:
        """From this process's workers, which spares waiting for the next look."""
        if change.job_id not in self.open:
            return
        if change.state is State.SOLVING:
            self.shortlist.started(change.job_id)
        elif change.state.ended:
            self.shortlist.ended(change.job_id)
            self._just_ended.append(change.job_id)
        is_nearly_out = len(self._just_ended) >= len(self.open) / (2 if self._paced else 1)
        if (change.state.ended and is_nearly_out) or change.reason in (Reason.ACCOUNT_ERROR, Reason.TARGET_HELD):
            self._news.put(None)

    def schema_is_newer(self, error: Exception) -> None:
        self.refusal = error
        self.stop()

    def run(self) -> None:
        """Raises UserError or DatabaseUnavailable."""
        try:
            self._hand_over_and_follow()
        except Refused as refusal:
            self.refusal = refusal

    def _hand_over_and_follow(self) -> None:
        destination = self._destination
        pause, answered_at = destination.longest_pause / 50, time.monotonic()
        # The few jobs that a paced filing has handed to other workers will run, so it sees them out.
        while not self.is_stopping or (self._paced and not self._is_here):
            if not self.is_stopping and self._hand_over_some():
                self._look_at_the_ended()
                continue
            if not self._follows:
                return
            try:
                has_moved = self._look_at_the_ended() + self.open.look_at_the_front()
                if self._is_over():
                    return
                answered_at = time.monotonic()
            except NO_ANSWER:
                if time.monotonic() - answered_at > destination.patience:
                    raise
                has_moved = 0
            if not (has_moved and self._paced):
                with suppress(Empty):
                    self._news.get(timeout=pause)
                pause = min(pause * 1.5, destination.longest_pause)

    def _hand_over_some(self) -> bool:
        before = len(self.sent)
        for accepted in self.unsent.hand_over_some():  # one by one, since it can break off
            self.sent.append(accepted)
        if has_sent := len(self.sent) > before:
            self._hopeful_at = time.monotonic()
            self._destination.wake_workers()
        return has_sent

    def _look_at_the_ended(self) -> int:
        return self.open.look_at({self._just_ended.popleft() for _ in range(len(self._just_ended))})

    def _is_over(self) -> bool:
        lanes = self.open.lanes() | (set() if self.is_stopping else self.unsent.lanes())
        if not lanes:
            self.obstacles = {}
            return True
        stoppages = self._destination.backend.perform(FindStoppages())
        self.obstacles = obstacles_before(lanes, stoppages, gives_up=self._is_here)
        # A worker in this process sits a pause out, since the operator means it to go on afterwards.
        blocked = {lane for lane, one in self.obstacles.items() if not (self._is_here and one.cause == "paused")}
        if self._is_here:
            return blocked == lanes
        if blocked != lanes:
            return self._are_lost()
        self.open.look_at_all()
        return all(row.outcome.state is State.WAITING for row in self.open.rows())

    def _are_lost(self) -> bool:
        if not self.open.are_all_unrecorded() or self._destination.holds_messages():
            self._hopeful_at = time.monotonic()
        if time.monotonic() - self._hopeful_at <= self._destination.patience:
            return False
        self.open.look_at_all()
        if is_lost := self.open.are_all_unrecorded():
            text = f"The queue is empty, but no worker recorded {counted(len(self.open), 'job')}."
            lost = Obstacle("lost", None, text, "`dlq` lists the dead letters, and `dlq redrive` sends them again.")
            self.obstacles = dict.fromkeys(self.open.lanes(), lost)
        return is_lost
