"""Messages taken in by the batch, and jobs taken straight from Postgres."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from captcha_pipeline import CaptchaType, Database, DeadLetter, Delivery, Done, Pipeline, apply_migrations
from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.rules.lanes import Lane
from captcha_pipeline.store import backlog, claims, upkeep
from captcha_pipeline.store.slots import Slot
from captcha_pipeline.store.waiters import BacklogReading
from captcha_pipeline_testing.simulators import Code, KeepPending, Status


def pulling(rig):
    database = Database(rig.conninfo, 3)
    rig.exits.callback(database.close)
    apply_migrations(database)
    return Pipeline(rig.settings, database, rig.key, rig.send_wakes, rig, pulls=True)


def take_in(pipeline, *jobs):
    bodies = [job if isinstance(job, str) else json.dumps(job) for job in jobs]
    return pipeline.take_in([Delivery(f"{number} {body}", body, can_wait=False) for number, body in enumerate(bodies)])


def run_all(pipeline, **options):
    while pipeline.run_next(**options):
        pass


def posted(rig):
    return [post.job_id for post in rig.site.posts()]


def test_a_batch_is_recorded_without_a_start_and_then_runs_oldest_first(rig):
    pipeline, job = pulling(rig), rig.site.job
    elsewhere = job("x", pageurl="https://elsewhere.example.test/")
    batch = [job("b"), "not json", job("a"), job("b"), job("a", fields={}), elsewhere, job("x")]
    assert take_in(pipeline, *batch) == [Done(), DeadLetter(), Done(), Done(), DeadLetter(), DeadLetter(), Done()]
    assert rig.site.requests() == []
    run_all(pipeline)
    assert (posted(rig), rig.wakes) == (["b", "a", "x"], [])
    assert rig.reasons("x")[:2] == ["undeclared_target", "corrected"]


def test_targets_take_turns_and_a_shut_one_holds_nobody_back(make_rig):
    rig = make_rig()
    targets = {name: rig.site.target(paths=[f"/{name}"]) for name in "abcde"}
    rig.settings = type(rig.settings).model_validate(rig.table | {"targets": targets})
    pipeline = pulling(rig)

    def jobs(*job_ids):
        return [rig.site.job(job_id, pageurl=f"{rig.site.url}/{job_id[0]}/recaptcha_v2") for job_id in job_ids]

    take_in(pipeline, *jobs("c1", "d1", "e1", "a1", "a2", "a3", "a4"))
    for name in "cde":
        rig.operate("pause", target=name)
    assert pipeline.run_next()
    take_in(pipeline, *jobs("b1", "b2"))
    run_all(pipeline)
    assert posted(rig) == ["a1", "b1", "a2", "b2", "a3", "a4"]


def test_a_job_that_fails_without_a_message_gets_one_for_the_dlq_and_can_be_redriven(rig):
    pipeline = pulling(rig)
    rig.provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"))
    take_in(pipeline, rig.site.job("a"))
    run_all(pipeline)
    [wake] = rig.wakes
    assert pipeline.take_in([Delivery("dead letter", wake)]) == [DeadLetter()]
    assert pipeline.take_in([Delivery("redriven", wake)]) == [Done()]
    run_all(pipeline)
    assert posted(rig) == ["a"]


def test_a_woken_job_can_be_taken_before_its_wake_which_then_does_nothing(rig):
    rig.operate("pause")
    rig.provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"))
    rig.deliver(rig.site.job("a"))
    rig.operate("resume")
    assert rig.pipeline.run_next()
    late, for_the_dlq = rig.wakes
    assert (rig.deliver(late), rig.deliver(for_the_dlq), len(rig.provider.submits())) == (Done(), DeadLetter(), 1)


def test_a_filter_leaves_the_other_jobs_waiting(rig):
    pipeline = pulling(rig)
    take_in(pipeline, *map(rig.site.job, "abc"))
    run_all(pipeline, checks_only=True)
    run_all(pipeline, among=["c", "b"])
    assert posted(rig) == ["b", "c"]


def test_max_waiting_holds_within_a_batch(make_rig):
    rig = make_rig(simulate={"threads": 1}, types={"recaptcha_v2": {"max_waiting": 1}})
    assert take_in(pulling(rig), *map(rig.site.job, "abc")) == [Done(), Done(), DeadLetter()]


def test_a_form_with_no_captcha_needs_no_key_and_no_thread(make_rig):
    rig = make_rig(simulate={"threads": 1}, target={"type": "none"})
    rig.provider.inject("submit", Code("ERROR_WRONG_USER_KEY"))
    rig.deliver(rig.site.job("needs a key"))
    rig.site.inject("page", Status(200, '<form method="post"><input name="name"></form>'))
    rig.site.inject("post", Status(200, "Thank you"))
    rig.deliver({"job_id": "a", "pageurl": f"{rig.site.url}/turnstile", "fields": {"name": "Ada"}})
    assert (posted(rig), rig.job("a").state, len(rig.provider.submits())) == (["a"], "succeeded", 1)
    assert rig.operate("status")["types"]["none"]["active"] == 0


@pytest.fixture
def full_plan(make_rig):
    """One thread, a's solve pending on it, and b's page loaded ahead."""
    with ThreadPoolExecutor() as pool:

        def start(**tables):
            rig = make_rig(simulate={"threads": 1}, **tables)
            pipeline = pulling(rig)
            rig.provider.inject("submit", KeepPending())
            take_in(pipeline, *map(rig.site.job, "abc"))
            first = pool.submit(pipeline.run_next)
            rig.wait_for(rig.provider.polls)
            assert not pipeline.run_next()
            ahead = pool.submit(pipeline.run_next, ahead=True)
            rig.wait_for(lambda: rig.site.requests("page", "b"))
            return rig, pipeline, first, ahead

        yield start


def test_a_page_loads_ahead_and_its_solve_waits_for_the_slot(full_plan):
    rig, pipeline, first, ahead = full_plan()
    assert not pipeline.run_next(ahead=True)
    assert rig.operate("status")["slots_in_use"] == 1
    rig.provider.finish()
    assert (first.result(), ahead.result()) == (True, True)
    assert (sorted(posted(rig)), rig.provider.peak_weight, len(rig.site.requests("page"))) == (["a", "b"], 1, 2)


@pytest.mark.parametrize("why", ["stale", "stopping"])
def test_a_page_that_is_loaded_ahead_is_dropped_at_no_cost(full_plan, why):
    rig, pipeline, first, ahead = full_plan(timing={"http_timeout": 1 if why == "stale" else 5})
    if why == "stopping":
        pipeline.stop_starting()
    ahead.result()
    rig.provider.finish()
    first.result()
    assert (posted(rig), rig.job("b").state, rig.job("b").attempts) == (["a"], "waiting", 0)
    assert rig.operate("status")["slots_in_use"] == 0


def test_admission_reads_few_rows_of_a_backlog_that_postgres_has_no_statistics_for(make_rig):
    rig = make_rig()
    rig.sql("ALTER TABLE captcha_jobs SET (autovacuum_enabled = false)")
    pipeline = pulling(rig)
    take_in(pipeline, *(rig.site.job() for _ in range(1500)))

    def rows_read(tx, step, *arguments):
        counter = (
            "SELECT seq_tup_read + idx_tup_fetch AS n FROM pg_stat_xact_user_tables WHERE relname = 'captcha_jobs'"
        )
        before = tx.fetch(counter)[0]["n"]
        step(tx, *arguments)
        return tx.fetch(counter)[0]["n"] - before

    steps = [
        (claims.claim_next, Slot(Lane(CaptchaType.NONE, "")), claims.Wanted()),
        (claims.claim_next, Slot(Lane(CaptchaType.NONE, "")), claims.Wanted(among=["job-9"])),
        (lambda tx: BacklogReading(tx).get(),),
        (backlog.wake, ["job-7"]),
        (upkeep.handle_overdue,),
    ]
    assert [min(pipeline.store.run(Deadline.after(10), rows_read, *step) // 50, 1) for step in steps] == [0] * len(
        steps
    )
