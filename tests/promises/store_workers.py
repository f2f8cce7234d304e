"""Workers reduced to their steps in the store, so that a test can interleave them.

Beside the store stands a model of what is really so: who holds each job, which tasks run, and what was posted.
"""

import json
from collections import Counter
from dataclasses import dataclass

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import Delivery, Done, Retry
from captcha_pipeline.model.failures import LeaseLost, Wait
from captcha_pipeline.model.job import parse_message
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules.attempt_ends import failure_from
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import attempts, claims, intake, slots
from captcha_pipeline.store.claims import Claim, Wanted
from tests.chaos.sqs import Sqs


@dataclass(eq=False)
class Worker:
    """One that is never picked again was killed; one that is picked after its lease has ended was frozen."""

    record: dict | None  # None: it takes its job from Postgres
    claim: Claim | None = None
    lease_ends: float = 0
    has_token: bool = False
    post: PostResult | None = None


class StoreWorkers:
    def __init__(self, stage, reached):
        super().__init__()
        self.stage, self.reached, self.settings = stage, reached, stage.rig.settings
        self.queue = stage.queue = stage.rig.queue = Sqs(self.settings.timing.visibility_timeout)
        stage.rig.wakes.clear()
        self.now = 0
        self.workers = []
        self.holders = {}  # by job: the last worker to have claimed it
        self.tasks = {}  # by slot: when the provider's task ends by itself
        self.in_doubt = set()  # jobs with a post that may have been accepted, and no word from a person since
        self.accepted = set()

    def step(self, step, *arguments, twice=False, **options):
        """`twice` is a commit whose acknowledgement was lost."""
        for _ in range(1 + twice):
            result = self.stage.pipeline.store.run(Deadline.after(10), step, *arguments, **options)
        assert max(Counter(self.stage.rig.wakes).values(), default=1) == 1, "a wake was sent twice"
        return result

    def pass_time(self, seconds):
        self.stage.pass_time(seconds)
        self.now += seconds
        self.tasks = {slot: ends for slot, ends in self.tasks.items() if ends > self.now}

    def holds_lease(self, worker):
        return (
            worker in self.workers and self.holders[worker.claim.job.job_id] is worker and worker.lease_ends > self.now
        )

    def advance(self, worker, failure, verdict, twice):
        """One of a worker's steps: claim, submit, get the token, post, record."""
        claim = worker.claim
        if not claim:
            self.claim(worker, twice)
        elif worker.post and worker.post.verdict is Verdict.ACCEPTED:
            self.finish(worker, lambda: self.step(attempts.record_success, claim, worker.post, twice=twice))
        elif worker.post or failure:
            self.give_up(worker, failure_from(worker.post) if worker.post else failure, twice)
        else:
            try:
                self.go_further(worker, verdict, twice)
            except LeaseLost:
                assert not self.holds_lease(worker), "a worker lost a lease that had not ended"
                self.reached["a fence stopped a worker"] += 1
                self.give_up(worker, None, twice)
            except Wait as shut:
                self.give_up(worker, shut, twice)

    def go_further(self, worker, verdict, twice):
        slot = worker.claim.slot
        if worker.has_token:
            quiet = self.step(attempts.begin_post, worker.claim, twice=twice)
            slot.is_open = False
            if not quiet:
                self.post(worker, verdict, twice)
        elif slot.may_be_running:
            self.tasks.pop(slot.id, None)
            slot.may_be_running, slot.is_solved, worker.has_token = False, True, True
        elif isinstance(self.step(slots.begin_submit, slot, twice=twice), Deadline):
            slot.may_be_running, self.tasks[slot.id] = True, self.now + self.settings.timing.task_lifetime
            assert len(self.tasks) <= self.settings.provider.threads, "over the plan"
            self.step(slots.record_task, slot, slot.id)
        elif slot.standby:
            self.reached["a job stood by"] += 1

    def claim(self, worker, twice):
        slot = slots.Slot(Lane(CaptchaType.NONE, ""))
        if worker.record is None:
            outcome = self.step(claims.claim_next, slot, Wanted(ahead=True), twice=twice)
        else:
            receives = int(worker.record["attributes"]["ApproximateReceiveCount"])
            delivery = Delivery(worker.record["messageId"], worker.record["body"], receives, receives < MAX_RECEIVES)
            outcome = self.step(intake.claim, parse_message(delivery.body), delivery, slot, True, twice=twice)
        if not isinstance(outcome, Claim):
            self.answer(worker, outcome)
            return
        job_id = outcome.job.job_id
        assert job_id not in self.holders or not self.holds_lease(self.holders[job_id]), "two workers hold one job"
        if worker.record and (wake := json.loads(worker.record["body"]).get("_wake")):
            wakes = [json.loads(body) for body in self.stage.rig.wakes]
            assert wake == max(one["_wake"] for one in wakes if one["job_id"] == job_id), "a stale wake started a job"
        worker.claim, self.holders[job_id] = outcome, worker
        worker.lease_ends = self.now + self.settings.lease_time + slot.standby * self.settings.standby_time

    def post(self, worker, verdict, twice):
        job_id = worker.claim.job.job_id
        assert self.holds_lease(worker), "posted without the lease"
        assert job_id not in self.in_doubt or worker.claim.slot.lane.target == "idempotent", "posted twice"
        if verdict is Verdict.NEXT_STEP:
            self.step(attempts.end_step, worker.claim, twice=twice)
            return
        worker.post = PostResult(verdict)
        if verdict in (Verdict.ACCEPTED, Verdict.UNCONFIRMED):
            self.in_doubt.add(job_id)
        if verdict is Verdict.ACCEPTED:
            self.accepted.add(job_id)

    def give_up(self, worker, failure, twice):
        arguments, options = (worker.claim, failure, worker.post), {"from_provider": not worker.post, "twice": twice}
        self.finish(worker, lambda: self.step(attempts.record_failure, *arguments, **options)[0])

    def finish(self, worker, write):
        job_id = worker.claim.job.job_id
        changes = len(self.stage.rig.changes)
        outcome = write()
        if self.holders[job_id] is not worker:
            assert self.stage.rig.changes[changes:] == [], "a worker changed a job that another had taken"
            self.reached["a worker wrote too late"] += 1
        self.answer(worker, outcome)

    def answer(self, worker, outcome):
        self.workers.remove(worker)
        if worker.record and isinstance(outcome, Done):
            self.queue.delete(worker.record["messageId"])
        elif worker.record:
            self.queue.hide(worker.record["receiptHandle"], outcome.after if isinstance(outcome, Retry) else 0)
