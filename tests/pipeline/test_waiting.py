"""Waiting is free, and cheap."""

import json
from datetime import UTC, datetime, timedelta

from captcha_pipeline.model.delivery import DeadLetter, Done
from captcha_pipeline_testing.simulators import Code, Status


def park(rig, *jobs):
    rig.operate("pause")
    assert [rig.deliver(job) for job in jobs] == [Done()] * len(jobs)


def test_a_job_can_wait_fifty_times_without_an_attempt_or_a_dead_letter(make_rig):
    rig = make_rig(provider={"max_attempts": 1}, timing={"retry_delay": 0.01, "sweep_interval": 0.01})
    rig.provider.inject("submit", Code("ERROR_NO_SLOT_AVAILABLE"), times=25)
    rig.site.inject("page", Status(429), times=25)
    job = rig.run(rig.site.job())
    assert (job.state, job.attempts, rig.queue.dead_letters) == ("succeeded", 1, 0)
    assert (len(rig.site.requests("page")), len(rig.provider.tasks())) == (51, 1)


def test_a_busy_provider_causes_no_loop_of_wakes(make_rig):
    rig = make_rig(timing={"retry_delay": 30})
    rig.provider.inject("submit", Code("ERROR_NO_SLOT_AVAILABLE"), times=None)
    for _ in range(8):
        rig.deliver(rig.site.job())
        rig.pipeline.sweep()
    assert (rig.wakes, len(rig.provider.submits())) == ([], 1)

    rig.pass_time(10)
    rig.pipeline.sweep()
    for wake in list(rig.wakes):
        rig.deliver(wake)
    assert (len(rig.wakes), len(rig.provider.submits())) == (5, 2)


def test_a_steady_backlog_takes_about_one_wake_a_job(make_rig):
    rig = make_rig(simulate={"solve_time": lambda draw: draw.uniform(0.02, 0.1)})
    rig.run(*(rig.site.job(type="turnstile" if number % 3 else "recaptcha_v2") for number in range(100)))
    assert len(rig.site.accepted()) == 100
    assert 0 < len(rig.wakes) <= 120


def test_a_job_past_its_not_after_is_cancelled_instead_of_started(rig):
    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    assert rig.deliver(rig.site.job("late", not_after="2020-01-01T00:00:00Z")) == Done()
    park(rig, rig.site.job("parked", not_after=soon))
    rig.pass_time(3601)
    rig.pipeline.sweep()
    assert {(rig.job(name).state, rig.job(name).reason) for name in ("late", "parked")} == {("cancelled", "not_after")}
    assert not rig.site.requests()
    assert rig.sql("SELECT * FROM captcha_bodies") == []


def test_a_lost_wake_is_sent_again_and_a_late_one_does_nothing(rig):
    park(rig, rig.site.job("a"))
    rig.operate("resume")
    rig.pipeline.sweep()
    assert len(rig.wakes) == 1
    rig.pass_time(rig.settings.timing.visibility_timeout)
    rig.pipeline.sweep()
    late, fresh = rig.wakes
    assert (rig.deliver(late), rig.site.requests()) == (Done(), [])
    rig.deliver(fresh)
    assert len(rig.site.accepted("a")) == 1


def test_a_late_or_duplicated_wake_does_not_reopen_a_failed_job(rig):
    rig.provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"))
    park(rig, rig.site.job("a"))
    rig.operate("resume")
    rig.pass_time(rig.settings.timing.visibility_timeout)
    rig.pipeline.sweep()
    late, failing = rig.wakes
    assert [rig.deliver(failing, "w"), rig.deliver(failing, "w"), rig.deliver(late)] == [DeadLetter()] * 2 + [Done()]
    assert len(rig.provider.submits()) == 1

    rig.deliver(failing, "redriven")
    assert len(rig.site.accepted("a")) == 1


def test_a_wake_that_could_not_be_sent_is_followed_by_a_new_generation(rig):
    park(rig, rig.site.job("a"))
    attempted = []

    def fail(bodies):
        attempted.extend(json.loads(body)["_wake"] for body in bodies)
        raise ConnectionError

    rig.send_wakes = fail
    rig.operate("resume")
    del rig.send_wakes
    rig.pipeline.sweep()
    generations = [*attempted, json.loads(rig.wakes[0])["_wake"]]
    assert len(set(generations)) == len(generations) == 3
    rig.deliver(*rig.wakes)
    assert len(rig.site.accepted("a")) == 1


def test_old_rows_and_field_values_are_pruned_but_ids_are_not(rig):
    rig.provider.inject("submit", Code("ERROR_WRONG_GOOGLEKEY"), job_id="failed")
    rig.site.inject("post", Status(500), job_id="unknown")
    jobs = [rig.site.job(name) for name in ("succeeded", "failed", "unknown")]
    for message in [*jobs, "not json"]:
        rig.deliver(message)

    def bodies_after(days):
        rig.pass_time(days * 86_400)
        rig.pipeline.sweep()
        return [row.job_id for row in rig.sql("SELECT job_id FROM captcha_bodies ORDER BY job_id")]

    assert bodies_after(89) == ["failed", "unknown"]
    assert bodies_after(2) == ["unknown"]
    assert [rig.sql(f"SELECT * FROM captcha_{table}") for table in ("history", "tasks", "rejections")] == [[]] * 3
    for job in jobs:
        rig.deliver(job)
    assert [post.job_id for post in rig.site.posts()] == ["succeeded", "unknown", "failed"]
