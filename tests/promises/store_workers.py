"""Workers reduced to their steps in the store, so that a test can interleave them. A post is an entry in a set."""

from dataclasses import dataclass

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.model.delivery import Delivery, Done, Retry
from captcha_pipeline.model.failures import LeaseLost
from captcha_pipeline.model.job import parse_message
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules.admission import Lane
from captcha_pipeline.store import attempts, intake, slots
from captcha_pipeline.store.intake import Claim
from tests.chaos.sqs import Sqs


@dataclass(eq=False)
class Worker:
    """One that is never picked again was killed; one that is picked after its lease has ended was frozen."""

    record: dict
    claim: Claim | None = None
    post: PostResult | None = None


class StoreWorkers:
    def __init__(self, stage, reached):
        super().__init__()
        self.stage, self.reached = stage, reached
        self.queue = stage.queue = stage.rig.queue = Sqs(stage.rig.settings.timing.visibility_timeout)
        self.workers = []
        self.in_doubt = set()  # jobs with a post that may have been accepted, and no word from a person since
        self.accepted = set()

    def step(self, step, *arguments, twice=False, **options):
        """`twice` is a commit whose acknowledgement was lost."""
        for _ in range(1 + twice):
            result = self.stage.pipeline.store.run(Deadline.after(10), step, *arguments, **options)
        return result

    def advance(self, worker, failure, verdict, twice):
        """One of a worker's three steps: claim, post, record."""
        claim = worker.claim
        if not claim:
            self.claim(worker, twice)
        elif worker.post and worker.post.verdict is Verdict.ACCEPTED:
            self.answer(worker, self.step(attempts.record_success, claim, worker.post, twice=twice))
        elif worker.post or failure:
            self.give_up(worker, attempts.failure_from(worker.post) if worker.post else failure, twice)
        else:
            self.step(slots.close_solved, claim.slot, twice=twice)
            try:
                if not self.step(attempts.begin_post, claim, twice=twice):
                    self.post(worker, verdict)
            except LeaseLost:
                self.reached["a fence stopped a post"] += 1
                self.give_up(worker, None, twice)

    def claim(self, worker, twice):
        receives = int(worker.record["attributes"]["ApproximateReceiveCount"])
        delivery = Delivery(worker.record["messageId"], worker.record["body"], receives, receives < MAX_RECEIVES)
        message = parse_message(delivery.body)
        slot = slots.Slot(Lane(message.job.type, ""))
        outcome = self.step(intake.claim, message, delivery, slot, True, twice=twice)
        if isinstance(outcome, Claim):
            worker.claim = outcome
        else:
            self.answer(worker, outcome)

    def post(self, worker, verdict):
        job_id = worker.claim.job.job_id
        assert job_id not in self.in_doubt or worker.claim.slot.lane.target == "idempotent", "posted twice"
        worker.post = PostResult(verdict)
        if verdict in (Verdict.ACCEPTED, Verdict.UNCONFIRMED):
            self.in_doubt.add(job_id)
        if verdict is Verdict.ACCEPTED:
            self.accepted.add(job_id)

    def give_up(self, worker, failure, twice):
        arguments = worker.claim, failure, worker.post
        outcome, _ = self.step(attempts.record_failure, *arguments, from_provider=not worker.post, twice=twice)
        self.answer(worker, outcome)

    def answer(self, worker, outcome):
        self.workers.remove(worker)
        if isinstance(outcome, Done):
            self.queue.delete(worker.record["messageId"])
        else:
            self.queue.hide(worker.record["receiptHandle"], outcome.after if isinstance(outcome, Retry) else 0)
