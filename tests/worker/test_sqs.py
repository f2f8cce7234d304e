"""The worker's process on moto's SQS."""

import signal
from contextlib import closing

from captcha_pipeline_hosts.local.intake import Intake
from captcha_pipeline_hosts.worker.sqs import Sqs
from captcha_pipeline_testing.simulators import KeepPending, Unsolvable
from tests.worker.process import resume, wait_for_state


def start(launch, rig, url):
    return launch(rig, url).wait_for("worker ready")


def test_two_workers_share_the_plan_and_post_each_job_once(make_rig, sqs, launch):
    rig = make_rig(simulate={"threads": 2})
    rig.provider.inject("submit", KeepPending(), times=2)
    url, dlq = sqs.make_queues()
    pair = [worker.wait_for("worker ready") for worker in [launch(rig, url), launch(rig, url)]]
    jobs = [rig.site.job() for _ in range(8)]
    sqs.send(url, *jobs, *jobs[::3])
    rig.wait_for(lambda: len(rig.provider.live_tasks()) >= 2)
    rig.provider.finish()
    rig.wait_for(lambda: len(rig.results()) == len(jobs))
    for worker in pair:
        worker.stop()

    assert rig.provider.peak_weight == 2
    assert len(rig.site.posts()) == len(rig.provider.submits()) == len(jobs)
    assert sqs.depth(dlq) == (0, 0)
    log = "".join(pair[0].lines + pair[1].lines)
    assert '"state":"succeeded"' in log
    assert not [secret for secret in (rig.key, "Ada Lovelace", "token-") if secret in log]


def test_failures_reach_the_dlq_and_retries_outlast_the_queues_receives(make_rig, sqs, launch):
    rig = make_rig(provider={"max_attempts": 3})
    rig.provider.inject("submit", Unsolvable(), times=2, job_id="hard")
    url, dlq = sqs.make_queues(max_receives=2)
    sqs.send(url, "not json", rig.site.job("hard"))
    start(launch, rig, url)

    assert wait_for_state(rig, "hard", "succeeded").attempts == 3
    rig.wait_for(lambda: sqs.depth(url) == (0, 0))
    dead = sqs.client.receive_message(QueueUrl=dlq, MaxNumberOfMessages=10)["Messages"]
    assert [message["Body"] for message in dead] == ["not json"]


def test_a_backlog_moves_to_postgres_and_a_second_targets_job_goes_ahead_of_it(make_rig, sqs, launch):
    rig = make_rig(simulate={"threads": 1})
    rig.table["targets"]["second"] = rig.site.target(paths=["/second/"])
    second = rig.site.job("second", pageurl=f"{rig.site.url}/second/recaptcha_v2?job=second", submit_url=None)
    url, _ = sqs.make_queues()
    solve = rig.provider.hold("poll")
    sqs.send(url, *(rig.site.job() for _ in range(24)), second)
    worker = start(launch, rig, url)
    rig.wait_for(lambda: sqs.depth(url) == (0, 0))
    solve.release()
    rig.wait_for(lambda: len(rig.results()) == 25)
    worker.stop()

    # Behind the job that was solving, and the one whose page was loaded ahead.
    assert "second" in [task.job_id for task in rig.provider.tasks()[:3]]
    assert len(rig.site.accepted()) == len(rig.provider.submits()) == 25
    assert sqs.calls("SendMessageBatch") == []


def test_the_next_job_starts_beside_a_post_until_the_handlers_run_out(make_rig, sqs, launch):
    rig = make_rig(simulate={"threads": 1})
    url, _ = sqs.make_queues()
    posts = rig.site.hold("post", times=None)
    worker = start(launch, rig, url)
    handlers = worker.logged("worker ready")[0]["handlers"]
    sqs.send(url, *(rig.site.job() for _ in range(handlers + 2)))
    posts.wait(handlers)
    rig.wait_for(lambda: sqs.depth(url) == (0, 0))
    worker.begin_drain()
    posts.release()

    assert worker.wait() == 0
    assert len(rig.results()) == len(rig.site.requests("page")) == handlers
    assert {(call["MaxNumberOfMessages"], call["WaitTimeSeconds"]) for call in sqs.calls("ReceiveMessage")} == {
        (10, 20)
    }


def test_a_drain_finishes_its_job_and_parks_what_the_last_poll_brings(rig, sqs, launch):
    url, _ = sqs.make_queues(max_receives=1)
    solve = rig.provider.hold("poll")
    sqs.send(url, rig.site.job("a"))
    worker = start(launch, rig, url)
    solve.wait()
    rig.wait_for(lambda: len(sqs.calls("ReceiveMessage")) == 2)
    worker.begin_drain()
    sqs.send(url, rig.site.job("late"))
    wait_for_state(rig, "late", "waiting")
    solve.release()

    assert worker.wait() == 0
    assert [result.job_id for result in rig.results()] == ["a"]
    assert not rig.site.requests(job_id="late")
    assert sqs.depth(url) == (0, 0)
    start(launch, rig, url)
    assert wait_for_state(rig, "late", "succeeded").attempts == 1


def test_a_worker_rides_out_errors_and_ctrl_c_does_not_wait_for_its_poll(rig, sqs, launch):
    url, _ = sqs.make_queues()
    sqs.send(url, rig.site.job("a"))
    sqs.failures.update(ReceiveMessage=2, DeleteMessageBatch=1)
    worker = start(launch, rig, url)
    rig.wait_for(lambda: sqs.depth(url) == (0, 0) and len(sqs.calls("ReceiveMessage")) == 4)
    wait_for_state(rig, "a", "succeeded")
    worker.begin_drain(signal.SIGINT)

    assert worker.wait(timeout=15) == 0
    assert len(rig.site.accepted()) == 1
    assert [line["detail"] for line in worker.logged("queue unreachable")] == ["InternalError"] * 2
    assert sqs.calls("ReceiveMessage")[-1]["VisibilityTimeout"] == 10  # what the abandoned poll takes soon returns


def test_a_restart_does_not_lift_a_pause_and_resume_does(rig, sqs, launch):
    url, _ = sqs.make_queues()
    rig.operate("pause")
    sqs.send(url, rig.site.job("a"))
    start(launch, rig, url)
    rig.wait_for(lambda: sqs.depth(url) == (0, 0))
    assert (rig.job("a").state, rig.site.requests()) == ("waiting", [])

    resume(rig)
    wait_for_state(rig, "a", "succeeded")


def test_a_message_that_postgres_is_slow_to_record_stays_hidden(rig, sqs, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", sqs.url)
    monkeypatch.setattr("captcha_pipeline_hosts.worker.sqs._FIRST_VISIBILITY", 1)
    url, _ = sqs.make_queues()
    sqs.send(url, rig.site.job("a"))
    with closing(Sqs(url)) as transport, Intake(rig.pipeline) as intake:
        rig.sql("BEGIN; LOCK captcha_jobs")
        transport.start(intake)
        rig.wait_for(lambda: sqs.calls("ChangeMessageVisibility"))
        transport.stop_intake()
        rig.sql("COMMIT")
        rig.wait_for(lambda: sqs.depth(url) == (0, 0))

    assert sqs.calls("ChangeMessageVisibility")[0]["VisibilityTimeout"] == 180
    assert rig.job("a").state == "waiting"
