"""Rate limits and Retry-After, across workers."""

import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from captcha_pipeline.model.delivery import Done
from captcha_pipeline_testing.simulators import KeepPending, Status


def test_submits_per_second_holds_across_workers(make_rig):
    rig = make_rig(simulate={"threads": 10}, provider={"submits_per_second": 4})
    began = time.monotonic()
    assert {job.attempts for job in rig.run(*(rig.site.job() for _ in range(10)))} == {1}
    for number, submit in enumerate(rig.provider.submits()):
        assert submit.at - began >= number // 4


def test_max_per_minute_holds_across_workers(make_rig):
    rig = make_rig(target={"max_per_minute": 3})
    with rig.running(rig.site.job() for _ in range(8)):
        rig.wait_for(lambda: rig.queue.is_empty)
    rig.queue = None
    assert len(rig.site.requests("page")) == 3

    rig.wakes.clear()
    rig.pass_time(30)
    rig.pipeline.sweep()
    assert rig.wakes == []
    rig.pass_time(30)
    rig.pipeline.sweep()
    for wake in rig.wakes:
        rig.deliver(wake)
    assert (len(rig.wakes), len(rig.site.requests("page"))) == (3, 6)


def test_no_minute_holds_more_than_max_per_minute(make_rig):
    rig = make_rig(target={"max_per_minute": 3})
    started_at, previous = [], 0
    for now, new_jobs in [(0, 1), (40, 6), (61, 0), (80, 0), (101, 0), (122, 0)]:
        rig.pass_time(now - previous)
        previous = now
        rig.pipeline.sweep()
        for message in [*(rig.wakes.pop() for _ in list(rig.wakes)), *(rig.site.job() for _ in range(new_jobs))]:
            rig.deliver(message)
        started_at += [now] * (len(rig.site.requests("page")) - len(started_at))
    assert started_at == [0, 40, 40, 61, 101, 101, 122]


@pytest.mark.parametrize("as_date", [False, True], ids=["seconds", "date"])
@pytest.mark.parametrize(("side", "endpoint"), [("provider", "submit"), ("site", "page"), ("site", "post")])
def test_retry_after_holds_every_worker_back_and_costs_no_attempt(rig, side, endpoint, as_date):
    retry_after = formatdate(time.time() + 600, usegmt=True) if as_date else "600"
    getattr(rig, side).inject(endpoint, Status(429, headers={"Retry-After": retry_after}))
    assert [rig.deliver(rig.site.job(name)) for name in "ab"] == [Done(), Done()]
    rig.pass_time(550)
    rig.operate("resume")
    rig.new_pipeline().sweep()
    assert (rig.wakes, rig.site.requests(job_id="b")) == ([], [])

    rig.pass_time(51)
    rig.pipeline.sweep()
    for wake in rig.wakes:
        rig.deliver(wake)
    assert [result.attempts for result in rig.results()] == [1, 1]


def test_retry_after_on_a_poll_delays_the_next_poll(rig):
    rig.provider.inject("poll", Status(429, headers={"Retry-After": "1"}))
    rig.deliver(rig.site.job())
    refused, answered = rig.provider.polls()
    assert answered.at - refused.at >= 1
    assert len(rig.site.accepted()) == 1


@pytest.mark.parametrize(("retry_after", "state"), [(1, "succeeded"), (600, "waiting")])
def test_a_job_that_is_already_solving_honours_the_targets_retry_after(rig, retry_after, state):
    rig.provider.inject("submit", KeepPending())
    rig.site.inject("page", Status(429, headers={"Retry-After": str(retry_after)}), job_id="told")
    with ThreadPoolExecutor() as pool:
        solving = pool.submit(rig.deliver, rig.site.job("solving"))
        rig.wait_for(rig.provider.tasks)
        rig.deliver(rig.site.job("told"))
        rig.provider.finish()
        solving.result()
    [told] = rig.site.requests("page", "told")
    assert all(post.at - told.at >= retry_after for post in rig.site.posts())
    assert rig.job("solving").state == state


def test_workers_do_not_all_start_in_the_instant_a_gate_opens(make_rig, monkeypatch):
    rig = make_rig(timing={"poll_interval": 1})
    rig.site.inject("page", Status(429, headers={"Retry-After": "600"}))
    for _ in range(3):
        rig.deliver(rig.site.job())
    rig.pass_time(600)
    rig.pipeline.sweep()
    shares = [0.0, 0.5, 1.0]
    draws = iter(shares)
    monkeypatch.setattr("captcha_pipeline.store.slots.uniform", lambda low, high: low + (high - low) * next(draws))
    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        list(pool.map(rig.deliver, rig.wakes))
    for page, share in zip(rig.site.requests("page")[1:], shares, strict=True):
        assert page.at - began >= share / 2
