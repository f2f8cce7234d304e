"""A worker that does as its standard input says. It runs today's code or the release's, so it imports no test."""

import json
import sys
import time
from uuid import uuid4

import captcha_pipeline
from captcha_pipeline import CaptchaType, Database, Delivery, Done, Pipeline, Settings, apply_migrations
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import attempts, claims, slots

IS_RELEASE = hasattr(slots, "close_solved")  # it frees a slot in a transaction of its own


class Worker:
    def start(self, table, conninfo, key="", pulls=False):
        database, self.wakes = Database(conninfo), []
        apply_migrations(database)
        self.pipeline = Pipeline(Settings.model_validate(table), database, key, self.wakes.extend, pulls=pulls)
        return captcha_pipeline.__file__

    def process(self, bodies, may_start=True):
        """As on Lambda. Returns this process's processor seconds."""
        started = time.process_time()
        for body in bodies:
            assert self.pipeline.process(Delivery(uuid4().hex, body), may_start=may_start) == Done()
        return time.process_time() - started

    def take_in(self, bodies):
        assert self.pipeline.take_in([Delivery(uuid4().hex, body) for body in bodies]) == [Done()] * len(bodies)

    def run_next(self):
        assert self.pipeline.run_next()

    def admit(self, seconds, to_the_end):
        """With no HTTP: each job's claim, its turn to submit, and the freeing of its slot. Returns jobs a second."""
        run, started, jobs = self.pipeline.store.run, time.monotonic(), 0
        while time.monotonic() < started + seconds:
            deadline, slot = Deadline.after(30), slots.Slot(Lane(CaptchaType.NONE, ""))
            claim = run(deadline, claims.claim_next, slot, claims.Wanted())
            assert isinstance(claim, claims.Claim), "the backlog has run out"
            assert isinstance(run(deadline, slots.begin_submit, slot), Deadline)
            if to_the_end:
                run(deadline, slots.record_task, slot, "1")
            slot.is_solved = True
            if IS_RELEASE:
                run(deadline, slots.close_solved, slot)
            elif not to_the_end:
                run(deadline, slots.release, slot)
            if to_the_end:
                run(deadline, attempts.begin_post, claim)
                slot.is_open = False
                run(deadline, attempts.record_success, claim, PostResult(Verdict.ACCEPTED, http_status=200))
            jobs += 1
        return jobs / (time.monotonic() - started)


if __name__ == "__main__":
    worker = Worker()
    for line in sys.stdin:
        command, arguments = json.loads(line)
        print(json.dumps(getattr(worker, command)(**arguments)), flush=True)
