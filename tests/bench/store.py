"""How admission bears a long line and a long past."""

import json
from contextlib import ExitStack, contextmanager
from statistics import median

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.job import parse_message
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import intake, slots, upkeep
from captcha_pipeline_testing.simulators import SimulatedProvider, SimulatedSite
from tests.bench.scene import postgres, timed
from tests.support.rig import Rig

ROUNDS = 400
GROWING_TABLES = ["captcha_jobs", "captcha_bodies", "captcha_history", "captcha_results", "captcha_tasks"]
FILL = """
    SET session_replication_role = replica;  -- no triggers: an event for each of these rows would take minutes
    INSERT INTO captcha_jobs (job_id, content_hash, replaced_hashes, type, target, authorization_basis, state, reason,
                              detail, awaits, attempts, fence, generation, seen, in_doubt, opened_at, changed_at)
    SELECT 'old-' || n, md5(n::text), '{{}}', 'recaptcha_v2', 'site', 'ours', 'succeeded', 'accepted',
           '', NULL, 1, 1, 1, ARRAY[md5(n::text)], false, now(), now()
    FROM generate_series(1, {finished}) n;
    INSERT INTO captcha_results
    SELECT job_id, 200, now(), target, type, 'ours', NULL, NULL, 1, reason FROM captcha_jobs;
    INSERT INTO captcha_history (job_id, at, state, reason, detail, attempts)
    SELECT job_id, now(), state, reason, '', 1 FROM captcha_jobs;
    INSERT INTO captcha_tasks SELECT job_id, type, 1, now() - interval '1 h', '1', false, now(), now(), now()
    FROM captcha_jobs LIMIT {parked};
    RESET session_replication_role
"""
PARK = """
    INSERT INTO captcha_jobs (job_id, content_hash, replaced_hashes, type, target, authorization_basis, state, reason,
                              detail, awaits, attempts, fence, generation, seen, in_doubt, opened_at, changed_at)
    SELECT 'parked-' || n, '', '{{}}', (ARRAY['recaptcha_v2', 'turnstile'])[n % 2 + 1], 'site', 'ours', 'waiting',
           'plan_full', '', 'turn', 0, 0, 1, '{{}}', false, now(), now()
    FROM generate_series(1, {parked}) n;
    INSERT INTO captcha_bodies SELECT job_id, '{{}}' FROM captcha_jobs WHERE state = 'waiting' AND content_hash = '';
    ANALYZE
"""


@contextmanager
def rig():
    with postgres() as server, SimulatedProvider() as provider, SimulatedSite(provider) as site:
        made = Rig(server.conninfo, provider, site, {"timing": {"first_wait": 0, "visibility_timeout": 3600}})
        with made.exits:
            yield made


def backlog():
    """The two databases take turns, so that a slow moment of the machine falls on both."""
    with ExitStack() as stack:
        small, large = (_filled(stack.enter_context(rig()), *size) for size in ((1000, 1000), (100_000, 1_000_000)))
        before = _sequential_scans(large)
        times = [(timed(_one_turn, small), timed(_one_turn, large)) for _ in range(ROUNDS)]
        yield "Park, claim, free and wake with 1,000 parked and 1,000 finished, median ms", median(t[0] for t in times)
        yield "The same with 100,000 parked and 1,000,000 finished, median ms", median(t[1] for t in times)
        yield "The larger against the smaller", median(t[1] for t in times) / median(t[0] for t in times), "<=", 1.5
        yield "Sequential scans of tables that grow, in the larger", _sequential_scans(large) - before, "<=", 0


def _filled(bench, parked, finished):
    """Real jobs stand at the head of the line, and rows made by SQL behind them."""
    bench.operate("pause")
    bench.sql(FILL.format(parked=parked, finished=finished))
    for number in range(ROUNDS + 10):
        bench.deliver(bench.site.job(type="turnstile" if number % 2 else "recaptcha_v2"))
    bench.sql(PARK.format(parked=parked - ROUNDS - 10))
    bench.sql("CHECKPOINT")
    bench.operate("resume")
    return bench


def _one_turn(bench):
    """What a job costs the admission lock under a backlog: a newcomer parks, a wake starts, a slot is freed."""
    store, deadline = bench.pipeline.store, Deadline.after(30)
    bench.deliver(json.dumps(bench.site.job()))
    wake = bench.wakes.pop(0)
    message = parse_message(wake)
    slot = slots.Slot(Lane(message.job.type, ""))
    assert isinstance(store.run(deadline, intake.claim, message, Delivery(slot.id, wake), slot, True), intake.Claim)
    store.run(deadline, slots.begin_submit, slot)
    store.run(deadline, upkeep.free_slots, [slot.id])
    assert len(bench.wakes) == 5


def _sequential_scans(bench):
    bench.pipeline.store.database.close()  # a backend reports its counts when it ends
    bench.wait_for(lambda: not bench.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'captcha-pipeline'"))
    bench.sql("SELECT pg_stat_force_next_flush()")
    return bench.sql("SELECT sum(seq_scan) FROM pg_stat_user_tables WHERE relname = ANY(%s)", GROWING_TABLES)[0].sum
