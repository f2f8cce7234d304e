"""Sign-ins among workers that share only Postgres."""

import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.delivery import Delivery
from captcha_pipeline.model.job import parse_job
from captcha_pipeline.store import DatabaseUnavailable
from captcha_pipeline.store.sign_ins import StoredLedger
from captcha_pipeline_testing.simulators import Reset, Status
from tests.portals.portal import PASSWORD, PASSWORD_ENV
from tests.promises.boundaries import cut_connection

ONE_STEP = {"steps": 1}


def all_at_once(rig, workers, prefix):
    """Gives each worker a job. No sign-in is answered until all of them are about to send theirs."""
    portal = rig.site
    loaded, hold = len(portal.requests("sign_in_page")), portal.hold("sign_in")
    with ThreadPoolExecutor(len(workers)) as pool:
        for number, worker in enumerate(workers):
            job_id = f"{prefix}{number}"
            pool.submit(worker.process, Delivery(job_id, json.dumps(portal.job(job_id))))
        try:
            portal.wait_for(lambda: len(portal.requests("sign_in_page")) >= loaded + len(workers))
            hold.wait()
        finally:
            hold.release()


def waiting(rig):
    return rig.sql("SELECT reason, attempts, count(*) FROM captcha_jobs WHERE state = 'waiting' GROUP BY 1, 2")


def hold_detail(rig):
    gates = rig.operate("status")["targets"]["site"]["gates"]
    return next((gate["detail"] for gate in gates if gate["reason"] == "target_held"), None)


def doctor(rig):
    [finding] = [finding for finding in rig.operate("doctor")["findings"] if finding["subject"] == "sign-in site"]
    return finding["level"]


def test_twenty_workers_with_a_wrong_password_send_it_once_and_resume_files_every_job(make_portal_rig, monkeypatch):
    rig = make_portal_rig({**ONE_STEP, "threads": 20}, target={"max_concurrent": 20})
    rig.site.password = "another"
    all_at_once(rig, [rig.new_pipeline() for _ in range(20)], "job")
    assert (len(rig.site.sign_ins()), waiting(rig), rig.provider.tasks()) == (1, [("target_held", 0, 20)], [])
    assert hold_detail(rig).startswith("sign-in: refused")

    monkeypatch.setenv(PASSWORD_ENV, "another")
    with rig.running():
        rig.operate("resume", target="site")
        rig.wait_until_idle()
    assert (len(rig.site.filings()), [sign_in.accepted for sign_in in rig.site.sign_ins()].count(False)) == (20, 1)


def test_a_password_that_is_changed_under_running_workers_is_sent_once(make_portal_rig):
    rig = make_portal_rig(ONE_STEP, target={"max_concurrent": 4})
    workers = [rig.new_pipeline() for _ in range(4)]
    all_at_once(rig, workers, "before")
    rig.site.password = "another"
    rig.site.end_sessions()
    all_at_once(rig, workers, "after")
    assert [sign_in.accepted for sign_in in rig.site.sign_ins()] == [True] * 4 + [False]
    assert waiting(rig) == [("target_held", 0, 4)]


def test_each_resume_allows_one_more_try_and_time_allows_none(make_portal_stage):
    stage = make_portal_stage(portal=ONE_STEP)
    stage.site.password = "another"
    stage.send(stage.site.job("a"), stage.site.job("b"))
    for tries in (1, 2):
        stage.pipeline.sweep()
        stage.drain()
        stage.pass_time(86_400)
        stage.pipeline.sweep()
        stage.drain()
        assert (doctor(stage.rig), len(stage.site.sign_ins())) == ("problem", tries)
        stage.rig.operate("resume")


def test_an_outage_of_the_sign_in_holds_nothing(make_portal_stage):
    stage = make_portal_stage(portal=ONE_STEP, provider={"max_attempts": 10})
    stage.site.inject("sign_in_page", Status(502), times=4)
    stage.site.inject("sign_in", Status(502), times=2)
    stage.run(stage.site.job("a"))
    assert (stage.state(), len(stage.site.sign_ins())) == ("succeeded", 3)


def test_a_wrong_password_that_is_answered_with_500_is_sent_three_times(make_portal_stage):
    stage = make_portal_stage(portal=ONE_STEP)
    stage.site.inject("sign_in", Status(500), times=None)
    stage.send(*map(stage.site.job, "abcde"))
    for _ in range(8):
        stage.drain()
        stage.outlast_leases()
        stage.pipeline.sweep()
    assert (len(stage.site.sign_ins()), "such as 500" in hold_detail(stage.rig)) == (3, True)


@pytest.mark.parametrize("signed_out", ["redirect", "blank", 403])
def test_where_sessions_end_each_other_the_hold_names_max_concurrent(make_portal_rig, signed_out):
    keys = {"target": {"max_concurrent": 2}, "breakers": {"target_misses": 1}}
    rig = make_portal_rig({**ONE_STEP, "signed_out": signed_out}, **keys)
    rig.site.has_one_session = True
    solve = rig.provider.hold("submit")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(rig.new_pipeline().process, Delivery("a", json.dumps(rig.site.job("a"))))
        try:
            solve.wait()
            rig.deliver(rig.site.job("b"))
        finally:
            solve.release()
    assert ([filing.job_id for filing in rig.site.filings()], rig.job("a").state) == (["b"], "unknown")
    assert "Set max_concurrent = 1" in hold_detail(rig)


def kill_in_mid_sign_in(stage):
    hold = stage.site.hold("sign_in", after=True, then=Reset())
    worker = stage.start_worker()
    hold.wait()
    worker.kill()
    assert worker.wait() == "died"
    hold.release()


def test_a_killed_workers_turn_is_waited_out_for_free(make_portal_stage, monkeypatch):
    stage = make_portal_stage(portal=ONE_STEP, target={"max_concurrent": 2})
    stage.send(stage.site.job("a"))
    kill_in_mid_sign_in(stage)
    stage.send(stage.site.job("b"))
    begin, monotonic, patience = StoredLedger.begin, time.monotonic, stage.rig.settings.timing.http_timeout
    with monkeypatch.context() as patch:

        def begin_and_skip_the_wait(*arguments):
            patch.setattr(time, "monotonic", lambda: monotonic() + patience)
            return begin(*arguments)

        patch.setattr(StoredLedger, "begin", begin_and_skip_the_wait)
        stage.invoke()
    assert (stage.history("b")[-1], stage.rig.job("b").attempts) == (("waiting", "deferred"), 0)
    assert len(stage.site.sign_ins()) == 1
    stage.outlast_leases()
    stage.finish()
    assert (stage.state("a"), stage.state("b"), len(stage.site.sign_ins())) == ("succeeded", "succeeded", 2)


def test_workers_that_keep_dying_in_mid_sign_in_cannot_lock_the_account(make_portal_stage):
    stage = make_portal_stage(portal=ONE_STEP, provider={"max_attempts": 10})
    stage.site.password = "another"
    stage.send(stage.site.job("a"))
    for _ in range(3):
        kill_in_mid_sign_in(stage)
        stage.outlast_leases()
    stage.drain()
    assert "3 in a row" in hold_detail(stage.rig)
    assert (stage.state(), len(stage.site.sign_ins())) == ("waiting", 3)


@pytest.mark.parametrize("moment", ["uncommitted", "committed"])
def test_a_lost_commit_repeats_no_sign_in(make_portal_rig, monkeypatch, moment):
    rig = make_portal_rig(ONE_STEP)
    rig.site.password = "another"
    cut = cut_connection(monkeypatch, moment)
    rig.deliver(rig.site.job("a"))
    assert {"begin_sign_in", "end_sign_in"} <= set(cut)
    assert (len(rig.site.sign_ins()), waiting(rig)) == (1, [("target_held", 0, 1)])


def test_a_refusal_that_could_not_be_recorded_is_recorded_before_the_next_sign_in(make_portal_rig, monkeypatch):
    rig = make_portal_rig(ONE_STEP)
    rig.site.password = "another"

    def unreachable(*_):
        raise DatabaseUnavailable("no connection")

    with monkeypatch.context() as patch:
        patch.setattr(StoredLedger, "end", unreachable)
        with pytest.raises(DatabaseUnavailable):
            rig.pipeline.visits.start(parse_job(rig.site.job("a")), "site").page(Deadline.after(60))
    rig.pass_time(3600)
    rig.deliver(rig.site.job("b"))
    assert (len(rig.site.sign_ins()), waiting(rig)) == (1, [("target_held", 0, 1)])


def test_doctor_signs_in_though_the_target_is_paused_and_holds_none_that_works(make_portal_rig):
    rig = make_portal_rig(ONE_STEP)
    rig.operate("pause", target="site")
    assert doctor(rig) == "ok"
    rig.operate("resume")
    rig.site.home_html = "<h1>A page without the sign-out link</h1>"
    assert [doctor(rig) for _ in range(4)] == ["warning"] * 4
    rig.deliver(rig.site.job("a"))
    assert rig.job("a").state == "succeeded"


def test_no_password_or_cookie_is_stored_or_logged(make_portal_rig, caplog):
    caplog.set_level(logging.DEBUG)
    rig = make_portal_rig(ONE_STEP)
    rig.deliver(rig.site.job("a"))
    rig.site.end_sessions()
    rig.site.inject("sign_in", Status(200, f"<p class=error>{PASSWORD} is wrong</p>"))
    rig.deliver(rig.site.job("b"))
    assert (rig.job("a").state, rig.job("b").reason) == ("succeeded", "target_held")

    tables = rig.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    kept = [rig.sql(f"SELECT t::text FROM {table} t") for (table,) in tables]
    everything = repr([kept, [vars(record) for record in caplog.records], rig.operate("settings"), rig.wakes])
    assert [secret for secret in ("h0rse", *rig.site.session_ids) if secret in everything] == []
