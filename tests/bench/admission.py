"""What the store allows, with no HTTP: jobs per second over several workers, and the cost of many targets."""

import json
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from statistics import median

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.config import Settings
from captcha_pipeline.model.captcha_types import CaptchaType
from captcha_pipeline.model.delivery import Delivery, Done
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import claims, slots
from captcha_pipeline_hosts.local.intake import BATCH
from captcha_pipeline_hosts.local.resources import open_database
from tests.bench.release import both
from tests.bench.scene import postgres, timed
from tests.support.database_relay import relay

WORKERS = 3
PAIRS = 3
SECONDS = 0.7  # for each half of a pair
PARKED = 5000
ROUNDS = 40
DISTANCES = {"on loopback": 0, "with 1 ms to the database": 0.001}


def rate():
    """Today's code and the release's take turns, so that a slow moment of the machine falls on both."""
    for distance, delay in DISTANCES.items():
        with ExitStack() as stack:
            teams = [_workers(stack, code, delay) for code in both()]
            for to_the_end in (False, True):
                pairs = [[_jobs_per_second(team, to_the_end) for team in teams] for _ in range(PAIRS)]
                what = "with all of a job's transactions" if to_the_end else "that admission allows"
                yield f"Jobs per second {what}, {distance}", median(ours for ours, _ in pairs)
                yield "    the release's", median(theirs for _, theirs in pairs)
                target = () if to_the_end else (">=", 2)
                yield "    against the release's, pair by pair", median(a / b for a, b in pairs), *target


def _workers(stack, code, delay):
    conninfo = stack.enter_context(postgres()).conninfo
    if delay:
        conninfo = stack.enter_context(relay(conninfo, delay)).conninfo
    workers = [stack.enter_context(code.driver(table=_table(1), conninfo=conninfo, pulls=True)) for _ in range(WORKERS)]
    bodies = _bodies(1)
    for _ in range(PARKED // BATCH):
        workers[0].call("take_in", bodies=list(islice(bodies, BATCH)))
    return workers


def _jobs_per_second(workers, to_the_end):
    for worker in workers:
        worker.send("admit", seconds=SECONDS, to_the_end=to_the_end)
    return sum(worker.answer() for worker in workers)


def many_targets():
    """The two databases take turns, so that a slow moment of the machine falls on both."""
    with ExitStack() as stack:
        stores = [stack.enter_context(_backlog(targets)) for targets in (1, 1000)]
        intake = [[timed(_take_in, pipeline, new) for pipeline, new in stores] for _ in range(ROUNDS)]
        admission = [[timed(_admit, pipeline.store) for pipeline, _ in stores] for _ in range(5 * ROUNDS)]
    for name, times in ((f"Intake of {BATCH} jobs", intake), ("Admission of a job", admission)):
        one, many = map(median, zip(*times, strict=True))
        yield f"{name} with one busy target, median ms", one
        yield "    with 1,000, against that", many / one, "<=", 1.2


def _table(targets):
    target = {"origins": ["http://127.0.0.1:9"], "authorization": "Never contacted", "success": {"text": "Thank you"}}
    return {
        "provider": {"threads": 200, "submits_per_second": 1_000_000},
        "targets": {f"t{n}": target | {"paths": [f"/{n}/"], "max_per_minute": 1_000_000} for n in range(targets)},
    }


def _bodies(targets):
    return (json.dumps({"job_id": f"job-{n}", "pageurl": f"http://127.0.0.1:9/{n % targets}/form"}) for n in count())


@contextmanager
def _backlog(targets):
    """Yields a pipeline with PARKED jobs spread over its targets, and more deliveries."""
    deliveries = (Delivery(str(n), body, can_wait=False) for n, body in enumerate(_bodies(targets)))
    with postgres() as server, open_database(server.conninfo) as database:
        pipeline = Pipeline(Settings.model_validate(_table(targets)), database, "", None, pulls=True)
        for _ in range(PARKED // BATCH):
            _take_in(pipeline, deliveries)
        yield pipeline, deliveries


def _take_in(pipeline, deliveries):
    assert pipeline.take_in(list(islice(deliveries, BATCH))) == [Done()] * BATCH


def _admit(store):
    """A job's claim, its turn to submit, and the freeing of its slot."""
    deadline, slot = Deadline.after(30), slots.Slot(Lane(CaptchaType.NONE, ""))
    assert isinstance(store.run(deadline, claims.claim_next, slot, claims.Wanted()), claims.Claim)
    assert isinstance(store.run(deadline, slots.begin_submit, slot), Deadline)
    store.run(deadline, slots.release, slot)
