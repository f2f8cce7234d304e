"""One type's trouble stays its own."""

from captcha_pipeline.model.delivery import DeadLetter, Done
from captcha_pipeline_testing.simulators import KeepPending


def test_other_types_keep_flowing_past_a_slow_types_backlog(make_rig):
    rig = make_rig(
        simulate={"solve_time": {"recaptcha_v2": 0.5, "turnstile": 0.05}}, types={"recaptcha_v2": {"max_concurrent": 2}}
    )
    slow, fast = [rig.site.job() for _ in range(8)], [rig.site.job(type="turnstile") for _ in range(10)]
    rig.provider.inject("submit", KeepPending(), times=2, type="recaptcha_v2")
    with rig.running(slow + fast):
        rig.wait_for(lambda: len(rig.site.accepted()) == len(fast))
        assert {post.type for post in rig.site.accepted()} == {"turnstile"}
        rig.provider.finish()
        rig.wait_until_idle()
    assert len(rig.site.accepted()) == 18
    assert rig.provider.peak_tasks("recaptcha_v2") == 2


def test_a_job_beyond_max_waiting_is_dead_lettered_and_can_be_redriven(make_rig):
    rig = make_rig(types={"recaptcha_v2": {"max_waiting": 2}})
    rig.operate("pause")
    jobs = [rig.site.job(name) for name in "abc"]
    assert [rig.deliver(job) for job in jobs] == [Done(), Done(), DeadLetter()]
    assert rig.deliver(rig.site.job("other", "turnstile")) == Done()
    assert rig.job("c").reason == "bulkhead_full"
    counts = rig.operate("status")["types"]["recaptcha_v2"]
    assert (counts["active"], counts["waiting"], counts["rejected"]) == (0, 2, 1)

    rig.operate("resume")
    for message in [*rig.wakes, jobs[2]]:
        rig.deliver(message)
    assert sorted(post.job_id for post in rig.site.accepted()) == ["a", "b", "c", "other"]


def test_a_type_can_have_its_own_solve_deadline(make_rig):
    rig = make_rig(simulate={"solve_time": 0.4}, types={"turnstile": {"solve_deadline": 0.1}})
    rig.deliver(rig.site.job("hasty", "turnstile"))
    rig.deliver(rig.site.job("patient"))
    assert (rig.job("hasty").reason, rig.job("patient").reason) == ("solve_timeout", "accepted")
