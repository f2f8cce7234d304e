"""Repeated failures shut one gate, and only that one."""

import json

import pytest

from captcha_pipeline.config import Target
from captcha_pipeline.model.delivery import Retry
from captcha_pipeline_testing.simulators import Code, SimulatedSite, Status


def shut_gates(rig):
    return [gate["gate"] for gate in rig.operate("status")["gates"]]


def test_provider_failures_shut_their_types_gate_until_a_probe_succeeds(make_rig):
    rig = make_rig(breakers={"type_failures": 2}, timing={"retry_delay": 30, "visibility_timeout": 600})
    rig.provider.inject("submit", Code("ERROR_SERVER_ERROR"), times=3, type="turnstile")
    for name in "abcde":
        rig.deliver(rig.site.job(name, "turnstile"))
    rig.deliver(rig.site.job("other type"))
    assert shut_gates(rig) == ["breaker:type:turnstile"]
    assert [submit.job_id for submit in rig.provider.submits()] == ["a", "b", "other type"]

    def wakes_after(seconds):
        rig.wakes.clear()
        rig.pass_time(seconds)
        rig.pipeline.sweep()
        return list(rig.wakes)

    assert wakes_after(20) == []
    [failing_probe] = wakes_after(11)
    rig.deliver(failing_probe)
    assert wakes_after(45) == []  # it has doubled
    [probe] = wakes_after(16)
    rig.deliver(probe)
    assert shut_gates(rig) == []
    assert [json.loads(wake)["job_id"] for wake in rig.wakes] == ["d", "e"]


def test_a_success_resets_the_count(make_rig):
    rig = make_rig(breakers={"target_failures": 2}, timing={"retry_delay": 30})
    for _ in range(3):
        rig.site.inject("page", Status(500))
        rig.deliver(rig.site.job())
        rig.deliver(rig.site.job())
    assert (len(rig.site.accepted()), shut_gates(rig)) == (3, [])


def test_bad_pages_do_not_trip_the_breaker(make_rig):
    rig = make_rig(breakers={"target_failures": 1}, timing={"retry_delay": 30})
    for _ in range(3):
        rig.deliver(rig.site.job(pageurl=f"{rig.site.url}/gone"))
    rig.deliver(rig.site.job("good"))
    assert (len(rig.site.accepted("good")), shut_gates(rig)) == (1, [])


def test_a_probe_with_a_bad_page_lets_the_next_one_start(make_rig):
    rig = make_rig(breakers={"target_failures": 1}, timing={"retry_delay": 30, "visibility_timeout": 600})
    rig.site.inject("page", Status(500))
    for job in (rig.site.job(), rig.site.job(pageurl=f"{rig.site.url}/gone"), rig.site.job("good")):
        rig.deliver(job)
    rig.pass_time(31)
    rig.pipeline.sweep()
    rig.deliver(rig.wakes[0])
    rig.deliver(rig.wakes[1])
    assert (len(rig.site.accepted("good")), shut_gates(rig)) == (1, [])


def test_posts_that_keep_failing_do_not_turn_a_whole_backlog_unknown(make_rig):
    rig = make_rig(timing={"retry_delay": 30})
    rig.site.inject("post", Status(502), times=None)
    for _ in range(8):
        rig.deliver(rig.site.job())
    assert (len(rig.site.posts()), rig.operate("status")["states"]["waiting"]) == (5, 3)


@pytest.mark.parametrize("outage", ["refused", "502"])
def test_a_ten_minute_outage_fails_few_jobs_and_delays_no_other_target(make_rig, outage):
    rig = make_rig(timing={"retry_delay": 30})
    with SimulatedSite(rig.provider) as down:
        rig.settings.targets["down"] = Target.model_validate(down.target())
        if outage == "refused":
            down.stop_listening()
        else:
            down.inject("page", Status(502), times=None)
        hidden = []  # messages that SQS would hold back, with the time of their return

        def deliver(body, message_id, now):
            outcome = rig.deliver(body, message_id)
            if isinstance(outcome, Retry):
                hidden.append((now + outcome.after, body, message_id))

        for number in range(20):
            deliver(down.job(f"down-{number}"), f"down-{number}", 0)
        for now in range(60, 1021, 60):
            if now == 660:
                down.listen() if outage == "refused" else down.clear()
            rig.pass_time(60)
            for message in [message for message in hidden if message[0] <= now]:
                hidden.remove(message)
                deliver(*message[1:], now)
            rig.pipeline.sweep()
            while rig.wakes:
                deliver(rig.wakes[0], rig.wakes.pop(0), now)
            rig.deliver(rig.site.job(f"up-{now}"))
            assert rig.site.accepted(f"up-{now}")

        failed = {job["job_id"] for job in rig.operate("list", state="failed")["jobs"]}
        assert failed <= {"down-0", "down-1"}
        assert len(down.accepted()) == 20 - len(failed)
