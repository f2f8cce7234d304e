"""Never over the plan, judged by the provider's own records."""

import random

import pytest

from captcha_pipeline_testing.simulators import Code, Empty, KeepPending, Reset, Status

WAYS_OF_BEING_FULL = ["queue", "ERROR_ZERO_BALANCE", "ERROR_NO_SLOT_AVAILABLE"]


def assert_cap_held(provider):
    assert provider.peak_weight <= provider.threads
    assert provider.turned_away == 0


def sometimes(seed, share, *faults):
    generator = random.Random(seed)
    return lambda request: generator.choice(faults) if generator.random() < share else None


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("when_full", WAYS_OF_BEING_FULL)
def test_the_cap_holds_through_slow_tasks_failed_polls_and_unknown_submits(make_rig, when_full, threads):
    times = iter([0.7] * (threads + 1))  # the long ones outlive solve_deadline
    rig = make_rig(
        simulate={"threads": threads, "when_full": when_full, "solve_time": lambda _: next(times, 0.08)},
        provider={"max_attempts": 20},
        timing={"solve_deadline": 0.3, "http_timeout": 1},
    )
    rig.provider.inject("submit", Reset(after=True), job_id=f"job-{threads + 1}")
    rig.provider.inject("poll", sometimes(1, 0.2, Status(502), Reset(), Empty(), Code("ERROR_SERVER_ERROR")), None)
    jobs = rig.run(*(rig.site.job() for _ in range(4 * threads)))

    assert {job.state for job in jobs} == {"succeeded"}
    assert {"solve_timeout", "submit_unknown"} <= {change.reason for change in rig.changes}
    assert_cap_held(rig.provider)


def test_a_task_that_nobody_waits_for_keeps_its_slot_until_it_ends(make_rig):
    rig = make_rig(simulate={"threads": 1}, timing={"solve_deadline": 0.3})
    rig.provider.inject("submit", KeepPending())
    rig.deliver(rig.site.job("slow"))
    rig.deliver(rig.site.job("next"))
    rig.pass_time(1)
    rig.pipeline.sweep()
    assert (rig.job("slow").reason, rig.job("next").reason, rig.wakes) == ("solve_timeout", "plan_full", [])
    assert rig.operate("status")["types"]["recaptcha_v2"]["active"] == 1

    rig.provider.finish()
    rig.pass_time(1)
    rig.pipeline.sweep()
    rig.deliver(*rig.wakes)
    assert [post.job_id for post in rig.site.posts()] == ["next"]
    assert_cap_held(rig.provider)


def test_an_unknown_submit_keeps_its_slot_until_threadsinfo_shows_no_task(make_rig):
    rig = make_rig(simulate={"solve_time": float("inf")})
    rig.provider.inject("submit", Status(502, after=True))
    rig.deliver(rig.site.job())

    def after_a_sweep():
        rig.pass_time(6)
        rig.pipeline.sweep()
        status = rig.operate("status")
        return status["slots_in_use"], status["unknown_submits"]

    assert after_a_sweep() == (1, 1)
    rig.provider.finish()
    assert after_a_sweep() == (0, 0)
    assert len(rig.provider.submits()) == 1


def test_without_threadsinfo_an_unknown_submit_keeps_its_slot_for_its_lifetime(make_rig):
    rig = make_rig(simulate={"threadsinfo": False}, timing={"task_lifetime": 600})
    rig.provider.inject("submit", Reset())
    rig.deliver(rig.site.job())
    for seconds, slots in ((500, 1), (110, 0)):
        rig.pass_time(seconds)
        rig.pipeline.sweep()
        assert rig.operate("status")["slots_in_use"] == slots


def test_sweepers_poll_an_orphan_no_faster_than_the_cadence(make_rig):
    rig = make_rig(timing={"poll_interval": 10, "solve_deadline": 1}, simulate={"solve_time": float("inf")})
    rig.deliver(rig.site.job())
    rig.pass_time(11)
    for sweeper in (rig.pipeline, rig.new_pipeline(), rig.pipeline):
        sweeper.sweep()
    assert len(rig.provider.polls()) == 2  # the worker's, and one sweeper's


@pytest.mark.parametrize("when_full", WAYS_OF_BEING_FULL[1:])
def test_threads_taken_by_someone_else_cost_no_attempt(make_rig, when_full):
    rig = make_rig(simulate={"threads": 2, "when_full": when_full, "solve_time": 0.1})
    rig.provider.occupy(2)
    with rig.running(rig.site.job() for _ in range(2)):
        rig.wait_for(lambda: rig.provider.turned_away >= 6)
        rig.provider.when_full = "ERROR_NO_SLOT_AVAILABLE"  # or threads that come free could pass for "no plan"
        refused = rig.provider.turned_away
        rig.wait_for(lambda: rig.provider.turned_away >= refused + 4)
        rig.provider.occupy(0)
        rig.wait_until_idle()
    assert [result.attempts for result in rig.results()] == [1, 1]


def test_weights_of_1_and_10_mix_without_starving_either(make_rig):
    rig = make_rig(
        simulate={"threads": 10, "weights": {"turnstile": 10}, "solve_time": lambda draw: draw.uniform(0.03, 0.1)},
        types={"turnstile": {"weight": 10}},
    )
    jobs = [rig.site.job(type="turnstile" if number % 12 == 5 else "image") for number in range(48)]
    assert {job.state for job in rig.run(*jobs)} == {"succeeded"}

    assert_cap_held(rig.provider)
    arrival = {row.job_id: row.seq for row in rig.sql("SELECT job_id, seq FROM captcha_jobs")}
    tasks = rig.provider.tasks()
    for position, task in enumerate(tasks):
        overtakers = [other for other in tasks[:position] if arrival[other.job_id] > arrival[task.job_id]]
        assert all(other.type == task.type == "image" for other in overtakers)  # those run side by side
