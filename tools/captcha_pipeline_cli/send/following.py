"""`send --wait`: follows each message to its end. A job's row may still tell of an earlier message, so ids decide."""

import shlex
import time
from dataclasses import dataclass

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.base.plurals import counted
from captcha_pipeline.model.states import Reason, State
from captcha_pipeline.operations.job_queries import MAX_PAGE, List
from captcha_pipeline.operations.operation import Json
from captcha_pipeline.operations.status import Status
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline_cli.output.outcomes import JobOutcome
from captcha_pipeline_cli.output.printing import note
from captcha_pipeline_cli.output.progress import progress
from captcha_pipeline_client.backends.backend import pages
from captcha_pipeline_client.backends.stack import Stack

LONGEST_PAUSE = 5.0
PATIENCE = 120.0  # with a stack that does not answer, and with SQS's counts, which lag by up to a minute


@dataclass(slots=True)
class Sent:
    outcome: JobOutcome
    content_hash: str
    message_id: str
    received: bool = False
    target: str = ""

    @property
    def job_id(self) -> str:
        return self.outcome.job_id

    def learn(self, row: Json | None, rejected_as: str | None) -> None:
        if row and rejected_as in (Reason.CONFLICT, Reason.REPLACED):
            self.outcome = JobOutcome.of_other_content(row, rejected_as)
        elif rejected_as:
            self.outcome = JobOutcome(self.job_id, State.FAILED, rejected_as)
        elif row and row["content_hash"] != self.content_hash:
            if self.received:  # it ran and failed, and someone has corrected it since
                self.outcome = JobOutcome.of_other_content(row, Reason.REPLACED)
        elif row and (self.received or row["state"] != State.FAILED):  # an old failure is about to be reopened
            self.outcome, self.target = JobOutcome.of(row), row["target"]
        else:
            self.outcome = JobOutcome(self.job_id)


def follow(sent: list[Sent], stack: Stack, where: str) -> int:
    """Keeps each job's outcome up to date, and returns the exit status. `where` is the stack's flags."""
    open_jobs, pause = sent, LONGEST_PAUSE / 50
    answered_at = hopeful_at = time.monotonic()
    with progress("Ended", len(sent)) as show_progress:
        while True:
            try:
                _look_up(open_jobs, stack)
                if not (open_jobs := [one for one in open_jobs if not one.outcome.state.ended]):
                    return 0 if all(one.outcome.state is State.SUCCEEDED for one in sent) else 1
                if why := _why_stopped(open_jobs, stack, where):
                    last_word, status = why, 3
                    break
                if any(one.outcome != JobOutcome(one.job_id) for one in open_jobs) or _holds_messages(stack):
                    hopeful_at = time.monotonic()
                elif time.monotonic() - hopeful_at > PATIENCE:
                    lost = counted(len(open_jobs), "job")
                    last_word, status = f"The queue is empty, but no worker recorded {lost}. Try `redrive`.", 1
                    break
                answered_at = time.monotonic()
            except (UserError, DatabaseUnavailable) as error:
                if time.monotonic() - answered_at > PATIENCE:
                    last_word, status = f"Stopped following, but the jobs go on: {' '.join(str(error).split())}", 1
                    break
            show_progress(len(sent) - len(open_jobs))
            time.sleep(pause)
            pause = min(pause * 1.5, LONGEST_PAUSE)
    for line in last_word.split("\n"):
        note(line)
    return status


def _look_up(open_jobs: list[Sent], stack: Stack) -> None:
    for start in range(0, len(open_jobs), MAX_PAGE):
        chunk = open_jobs[start : start + MAX_PAGE]
        job_ids, message_ids = [one.job_id for one in chunk], [one.message_id for one in chunk]
        answers = [page.as_json() for page in pages(stack, List(job_ids=job_ids, message_ids=message_ids))]
        rows = {row["job_id"]: row for answer in answers for row in answer["jobs"]}
        received = {message_id for answer in answers for message_id in answer["received"]}
        rejections = {rejection["message_id"]: rejection["reason"] for rejection in answers[-1]["rejections"]}
        for one in chunk:
            one.received |= one.message_id in received
            one.learn(rows.get(one.job_id), rejections.get(one.message_id))


def _why_stopped(open_jobs: list[Sent], stack: Stack, where: str) -> str:
    """A pause stops every job. A hold counts once the other targets' jobs have ended."""
    shut = [gate for gate in stack.perform(Status()).gates if gate.until is None]
    pauses = [gate.detail.rstrip(".") or gate.reason for gate in shut if gate.reason != Reason.TARGET_HELD]
    if pauses:
        return f"{stack.name} is paused: {'; '.join(pauses)}. The jobs wait until: captcha-pipeline resume{where}"
    if all(one.outcome.reason == Reason.TARGET_HELD for one in open_jobs):
        holds = {one.target: (one.outcome.detail or "").rstrip(".") for one in open_jobs}
        return "\n".join(
            f"{target} is held: {detail}.\n"
            f"Once the cause is fixed: captcha-pipeline resume --target {shlex.quote(target)}{where}"
            for target, detail in holds.items()
        )
    return ""


def _holds_messages(stack: Stack) -> bool:
    depths = stack.queue_depths()
    return bool(depths["waiting"] or depths["in_flight"])
