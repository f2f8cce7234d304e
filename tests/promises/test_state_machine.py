"""The store's steps in any order, with the promises checked after each."""

import json
from collections import Counter

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from captcha_pipeline.model.failures import Permanent, Transient, Wait
from captcha_pipeline.model.states import Reason
from captcha_pipeline.model.verdict import Verdict
from captcha_pipeline.store import backlog, decisions, upkeep
from captcha_pipeline.store.decision_log import Order
from tests.promises.store_workers import StoreWorkers, Worker

THREADS = 2
EXAMPLES = 25
JOBS = {"a": "plain", "b": "plain", "c": "idempotent"}
TABLES = ("bodies", "jobs", "results", "history", "rejections", "tasks", "gates", "targets", "starts", "seats")
VERDICTS = [*Verdict, Verdict.REFUSED, Verdict.REFUSED]  # or most jobs would end at their first post
FAILURES = [Transient(Reason.UNSOLVABLE, ""), Permanent(Reason.BAD_SITEKEY, ""), Wait(Reason.PROVIDER_BUSY, "")]


class Promises(StoreWorkers, RuleBasedStateMachine):
    def __init__(self, stage, reached):
        super().__init__(stage, reached)
        self.sent = set()
        self.redriven = set()
        self.ends = {}
        stage.rig.sql(";".join(f"DELETE FROM captcha_{table}" for table in TABLES))

    # Hypothesis orders the mishaps, and seeds the workers' luck. Drawn singly, that varies too little in a short run.
    @initialize(random=st.randoms(use_true_random=True))
    def begin(self, random):
        self.random = random
        for job_id in JOBS:
            self.send_job(job_id, "first")

    @rule(job_id=st.sampled_from(list(JOBS)), content=st.sampled_from(["first", "other"]))
    def send(self, job_id, content):
        self.send_job(job_id, content)
        self.work()

    @rule()
    def duplicate(self):
        if messages := [*self.queue.messages.values(), *self.queue.deleted]:
            self.queue.duplicate(self.random.choice(messages))
        self.work()

    @rule()
    def lose_wakes(self):
        self.lose_the_new_wakes()
        self.work()

    def lose_the_new_wakes(self):
        for message in list(self.queue.messages.values()):
            if "_wake" in message.body and not message.receives and message.body not in self.redriven:
                del self.queue.messages[message.id]

    @rule()
    def redrive(self):
        self.redriven |= {message.body for message in self.queue.dead_letters}
        self.queue.redrive()
        self.work()

    @rule()
    def sweep(self):
        self.step(upkeep.handle_overdue)
        self.step(backlog.wake_what_fits)
        [idle] = self.stage.rig.sql(
            """SELECT EXISTS (SELECT FROM captcha_jobs WHERE awaits = 'turn')
                   AND NOT EXISTS (SELECT FROM captcha_jobs WHERE awaits = 'wake')
                   AND NOT EXISTS (SELECT FROM captcha_tasks WHERE closed_at IS NULL AND expires_at > now())
                   AND NOT EXISTS (SELECT FROM captcha_gates WHERE until > now() - interval '1 s') AS plan"""
        )
        assert not idle.plan, "a job is left parked beside an idle plan"
        self.work()

    @precondition(lambda self: "unknown" in self.ends.values())
    @rule(posted=st.booleans())
    def resolve(self, posted):
        job_id = next(job_id for job_id, state in self.ends.items() if state == "unknown")
        self.step(decisions.resolve, [job_id], Order("posted" if posted else "retry"))
        if posted:
            self.accepted.add(job_id)
        else:
            self.in_doubt.discard(job_id)

    def send_job(self, job_id, content):
        page = f"{self.stage.site.url}/{JOBS[job_id]}"
        self.queue.send([json.dumps({"job_id": job_id, "pageurl": page, "fields": {"name": content}})])
        self.sent.add(job_id)

    def work(self):
        """A few workers, new or old, each go one step further. Now and then, a little time passes, or a lot."""
        random = self.random
        self.workers.append(Worker(None))
        for _ in range(7):
            self.workers += map(Worker, self.queue.receive())
            if self.workers:
                failure = random.choice(FAILURES) if random.random() < 0.15 else None
                self.advance(random.choice(self.workers), failure, random.choice(VERDICTS), random.random() < 0.2)
                self.the_records_are_true()
        if random.random() < 0.4:
            self.pass_time(random.choice([100, 500]))
            if random.random() < 0.5:
                self.step(upkeep.handle_overdue)

    @invariant()
    def the_records_are_true(self):
        jobs = self.stage.rig.sql(
            """SELECT job_id, state, job.attempts, due_at, completed_at,
                   (SELECT coalesce(sum(weight), 0) FROM captcha_tasks
                    WHERE closed_at IS NULL AND expires_at > now() AND NOT standby) AS weight
               FROM captcha_jobs job LEFT JOIN captcha_results USING (job_id) ORDER BY job_id"""
        )
        messages = [*self.queue.messages.values(), *self.queue.dead_letters]
        for job in jobs:
            job_id, state = job.job_id, job.state
            assert job.weight <= THREADS
            assert job.attempts <= self.stage.rig.settings.provider.max_attempts
            assert (state == "succeeded") == bool(job.completed_at)
            assert state != "succeeded" or job_id in self.accepted
            assert state == "succeeded" or self.ends.get(job_id) != "succeeded", "a success was overwritten"
            if state == "failed":
                assert job_id not in self.in_doubt, "a post that may have been accepted is recorded as failed"
                has_message = any(json.loads(message.body)["job_id"] == job_id for message in messages)
                assert has_message or job.due_at, "a failed job has no message for the DLQ"
            self.ends[job_id] = state
            self.reached[state] += 1

    def teardown(self):
        """Never lost: with the workers killed and a round of wakes lost, each job still ends."""
        for round_number in range(10):
            self.workers.clear()
            self.pass_time(500)
            self.step(upkeep.handle_overdue)
            self.step(backlog.wake_what_fits)
            if not round_number:
                self.lose_the_new_wakes()
            while records := self.queue.receive():
                self.workers.append(worker := Worker(records[0]))
                while worker in self.workers:
                    self.advance(worker, None, Verdict.ACCEPTED, twice=False)
            if not self.queue.messages and not self.stage.is_unsettled():
                break
        else:
            raise AssertionError("the jobs do not end")
        self.the_records_are_true()
        dead = set(self.stage.dead_letters())
        assert all(job_id in dead for job_id in self.sent if self.ends.get(job_id) not in ("succeeded", "unknown"))


def explore(make_stage, examples):
    """Returns what it came across. No lease ends near a whole 100 s, so a slow machine changes nothing."""
    stage = make_stage(
        simulate={"threads": THREADS},
        provider={"max_attempts": 2},
        timing={"visibility_timeout": 380, "task_lifetime": 750},
        breakers={"target_misses": 0},
    )
    targets = {name: stage.site.target(paths=[f"/{name}"], idempotent=name == "idempotent") for name in JOBS.values()}
    stage.redeploy(targets=targets)
    reached = Counter()
    limits = settings(
        max_examples=examples,
        stateful_step_count=15,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(1)(lambda: Promises(stage, reached)), settings=limits)
    return set(reached)


def test_the_promises_hold_after_every_step(make_stage):
    states = {"waiting", "posting", "succeeded", "failed", "unknown"}
    assert {*states, "a fence stopped a worker", "a worker wrote too late", "a job stood by"} <= explore(
        make_stage, EXAMPLES
    )
