"""What the store allows, with no HTTP: jobs per second over several workers, and the cost of many targets."""

import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from statistics import median

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import Delivery, Done
from captcha_pipeline.model.verdict import PostResult, Verdict
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import attempts, claims, slots
from captcha_pipeline_hosts.local.intake import BATCH
from captcha_pipeline_hosts.local.resources import open_database
from tests.bench.scene import postgres, timed

WORKERS = 3
SECONDS = 5
PARKED = 5000
ROUNDS = 40


def rate():
    with (
        _backlog(targets=1) as (pipeline, _, conninfo),
        ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool,
    ):
        figures = []
        for steps in (_admit, _admit_and_finish):
            start = time.monotonic() + 3  # once all have imported
            workers = [pool.submit(_work, pipeline.settings, conninfo, steps, start) for _ in range(WORKERS)]
            figures.append(sum(worker.result() for worker in workers) / SECONDS)
    yield f"Jobs per second that admission allows, over {WORKERS} workers", figures[0], ">=", 200
    yield "    with every other transaction of a job as well", figures[1]


def many_targets():
    """The two databases take turns, so that a slow moment of the machine falls on both."""
    with ExitStack() as stack:
        both = [stack.enter_context(_backlog(targets)) for targets in (1, 1000)]
        intake = [[timed(_take_in, pipeline, new) for pipeline, new, _ in both] for _ in range(ROUNDS)]
        admission = [[timed(_admit, pipeline.store) for pipeline, *_ in both] for _ in range(5 * ROUNDS)]
    for name, times in ((f"Intake of {BATCH} jobs", intake), ("Admission of a job", admission)):
        one, many = map(median, zip(*times, strict=True))
        yield f"{name} with one busy target, median ms", one
        yield "    with 1,000, against that", many / one, "<=", 1.2


@contextmanager
def _backlog(targets):
    """Yields a pipeline with PARKED jobs spread over its targets, more deliveries, and its conninfo."""
    table = {"origins": ["http://127.0.0.1:9"], "authorization": "Never contacted", "success": {"text": "Thank you"}}
    settings = Settings.model_validate(
        {
            "provider": {"threads": 200, "submits_per_second": 1_000_000},
            "targets": {f"t{n}": table | {"paths": [f"/{n}/"], "max_per_minute": 1_000_000} for n in range(targets)},
        }
    )
    jobs = ({"job_id": f"job-{n}", "pageurl": f"http://127.0.0.1:9/{n % targets}/form"} for n in count())
    deliveries = (Delivery(job["job_id"], json.dumps(job), can_wait=False) for job in jobs)
    with postgres() as server, open_database(server.conninfo) as database:
        pipeline = Pipeline(settings, database, "", None, pulls=True)
        for _ in range(PARKED // BATCH):
            _take_in(pipeline, deliveries)
        yield pipeline, deliveries, server.conninfo


def _take_in(pipeline, deliveries):
    assert pipeline.take_in(list(islice(deliveries, BATCH))) == [Done()] * BATCH


def _work(settings, conninfo, steps, start):
    with open_database(conninfo, migrate=False) as database:
        store, jobs = Pipeline(settings, database, "", None, pulls=True).store, 0
        time.sleep(Deadline(start).left)
        while time.monotonic() < start + SECONDS:
            steps(store)
            jobs += 1
    return jobs


def _admit(store):
    """A job's claim, its turn to submit, and the freeing of its slot."""
    deadline, slot = Deadline.after(30), slots.Slot(Lane(CaptchaType.NONE, ""))
    claim = store.run(deadline, claims.claim_next, slot, claims.Wanted())
    assert isinstance(claim, claims.Claim)
    assert isinstance(store.run(deadline, slots.begin_submit, slot), Deadline)
    store.run(deadline, slots.close_solved, slot)
    slot.is_open = False
    return claim


def _admit_and_finish(store):
    deadline, claim = Deadline.after(30), _admit(store)
    store.run(deadline, slots.record_task, claim.slot, "1")
    store.run(deadline, attempts.begin_post, claim)
    store.run(deadline, attempts.record_success, claim, PostResult(Verdict.ACCEPTED, http_status=200))
