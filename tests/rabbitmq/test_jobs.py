"""Jobs through a real RabbitMQ that stays up."""

import json
import re
import shlex
from pathlib import Path

import pytest

from captcha_pipeline_client import Client, NotSent, Rejected
from captcha_pipeline_hosts.local.resources import handler_count
from captcha_pipeline_hosts.worker.amqp_queues import DEAD_LETTERS, JOBS
from captcha_pipeline_hosts.worker.rabbitmq import PREFETCH, RabbitMq
from captcha_pipeline_testing.simulators import KeepPending, Refuse, Unsolvable
from tests.cli.terminal import command, json_lines
from tests.worker.process import wait_for_state

MANUAL = Path(__file__).parents[2] / "docs/how-to/worker.md"


def replay_as_the_manual_says(broker):
    [shovel] = re.findall(r"^rabbitmqctl (set_parameter shovel .*?')$", MANUAL.read_text(), re.M | re.S)
    broker.control(*shlex.split(shovel))


def test_duplicates_are_solved_once_posted_once_and_acknowledged(rig, broker, start):
    worker = start(rig)
    job = rig.site.job("a")
    broker.publish(job, job, job)
    broker.publish(job, message_id="the producer's own")
    wait_for_state(rig, "a", "succeeded")
    broker.publish(job, rig.site.job("last"))
    wait_for_state(rig, "last", "succeeded")
    worker.stop()

    assert (len(rig.provider.submits("a")), len(rig.site.posts("a"))) == (1, 1)
    assert (broker.depth(), broker.depth(DEAD_LETTERS)) == (0, 0)


def test_malformed_messages_reach_the_dlq_unchanged_and_hold_nothing_up(rig, broker, start):
    start(rig)
    bodies = [b"not json", b"\xff\xfe\x00", b"", b'{"job_id": "no-page"}']
    broker.publish(*bodies, rig.site.job("a"), message_id=b"\xff\x00", headers={"x-note": 1})
    wait_for_state(rig, "a", "succeeded")
    rig.wait_for(lambda: broker.depth(DEAD_LETTERS) == len(bodies))

    assert sorted(body for _, _, body in broker.take(DEAD_LETTERS)) == sorted(bodies)
    assert [row.reason for row in rig.sql("SELECT reason FROM captcha_rejections")] == ["malformed"] * len(bodies)


def test_the_client_sends_and_dlq_lists_redrives_and_discards(make_rig, broker, start):
    def listed():
        return sorted(json_lines(command("dlq", "--json", *where)), key=lambda letter: letter["reason"])

    rig = make_rig(provider={"max_attempts": 1})
    where = ("--amqp-url", broker.url, "--database-url", rig.conninfo)
    with Client.for_database(rig.conninfo, queue_url=broker.url) as client:
        with pytest.raises(NotSent, match="A worker makes it"):
            client.send(rig.site.job("a"))
        start(rig)
        rig.site.inject("post", Refuse(), job_id="a")
        assert [client.wait(sent).state for sent in client.send(map(rig.site.job, "ab"))] == ["failed", "succeeded"]
        conflicting = client.send(rig.site.job("b", fields={"name": "Grace"}))
        with pytest.raises(Rejected):
            client.wait(conflicting)
    broker.publish(b"\xff", b"\xff")
    rig.wait_for(lambda: broker.depth(DEAD_LETTERS) == 4)
    letters = listed()
    assert [letter["reason"] for letter in letters] == ["conflict", "malformed", "malformed", "post_refused"]
    assert (letters[0]["message_id"], all(letter["sent_at"] for letter in letters)) == (conflicting.message_id, True)

    assert command("dlq", "redrive", "--all", *where).stdout.startswith("Redrove 1 dead letter.")
    assert command("dlq", "discard", "--reason", "malformed", *where, input="y\n").exit_code == 0
    wait_for_state(rig, "a", "succeeded")
    assert (listed(), len(rig.site.accepted("a"))) == (letters[:1], 1)


def test_a_retry_waits_in_postgres_and_not_in_the_queue(make_rig, broker, start):
    rig = make_rig(timing={"retry_delay": 600})
    rig.provider.inject("submit", Unsolvable())
    worker = start(rig)
    broker.publish(rig.site.job("a"))
    rig.wait_for(lambda: (job := rig.job("a")) and job.awaits == "retry")
    worker.stop()
    assert broker.depth() == 0

    rig.pass_time(800)
    start(rig)
    assert wait_for_state(rig, "a", "succeeded").attempts == 2


def test_each_replay_from_the_dlq_reopens_a_failed_job(make_rig, broker, start):
    rig = make_rig(provider={"max_attempts": 2})
    rig.site.inject("post", Refuse(), times=4)
    start(rig)
    broker.publish(rig.site.job("a"))
    for posts in (2, 4):
        rig.wait_for(lambda posts=posts: len(rig.site.posts()) == posts and broker.depth(DEAD_LETTERS) == 1)
        assert rig.job("a").state == "failed"
        replay_as_the_manual_says(broker)

    wait_for_state(rig, "a", "succeeded")
    assert (len(rig.site.posts()), len(rig.site.accepted()), broker.depth(DEAD_LETTERS)) == (5, 1, 0)


def test_a_replay_reopens_its_job_even_if_it_is_redelivered_first(make_rig, broker, start):
    rig = make_rig(provider={"max_attempts": 1})
    rig.site.inject("post", Refuse())
    worker = start(rig)
    broker.publish(rig.site.job("a"))
    rig.wait_for(lambda: broker.depth(DEAD_LETTERS))
    worker.stop()
    replay_as_the_manual_says(broker)
    with broker.channel() as channel:
        rig.wait_for(lambda: channel.basic_get(JOBS)[0])  # as a worker does that dies before it reads the message

    start(rig)
    wait_for_state(rig, "a", "succeeded")
    assert len(rig.site.accepted()) == 1


def test_sending_a_failed_job_again_reopens_it(make_rig, broker, start):
    rig = make_rig(provider={"max_attempts": 1})
    rig.site.inject("post", Refuse())
    start(rig)
    broker.publish(rig.site.job("a"))
    rig.wait_for(lambda: broker.depth(DEAD_LETTERS))
    broker.publish(rig.site.job("a"))
    wait_for_state(rig, "a", "succeeded")
    assert len(rig.site.accepted()) == 1


def test_two_workers_share_the_plan_and_post_each_job_once(make_rig, broker, start):
    rig = make_rig(simulate={"threads": 3, "solve_time": 0.1})
    rig.provider.inject("submit", KeepPending(), times=3)
    posts = rig.site.hold("post", times=None)
    pair = [start(rig), start(rig)]
    jobs = [rig.site.job() for _ in range(30)]
    broker.publish(*jobs, *jobs[::3])
    rig.wait_for(lambda: len(rig.provider.live_tasks()) >= 3)
    rig.provider.finish()
    posts.wait(handler_count(rig.settings) + 1)  # more than one worker has threads for
    posts.release()
    rig.wait_for(lambda: len(rig.results()) == len(jobs))
    for worker in pair:
        worker.stop()

    assert rig.provider.peak_weight == 3
    assert len(rig.site.posts()) == len(rig.provider.submits()) == len(jobs)
    assert all(any(line["state"] == "succeeded" for line in worker.logged("job changed")) for worker in pair)
    assert broker.depth(DEAD_LETTERS) == 0


def test_a_backlog_moves_to_postgres_while_its_first_jobs_run(make_rig, broker, start):
    rig = make_rig(simulate={"threads": 1})
    RabbitMq(broker.url).close()  # declares the queues
    broker.publish_many([json.dumps(rig.site.job()) for _ in range(3 * PREFETCH)])
    solve = rig.provider.hold("poll")
    worker = start(rig)
    solve.wait()
    rig.wait_for(lambda: rig.sql("SELECT count(*) FROM captcha_jobs")[0].count == 3 * PREFETCH)
    solve.release()
    rig.wait_for(lambda: len(rig.site.accepted()) >= 3)
    worker.stop()

    assert [task.job_id for task in rig.provider.tasks()[:3]] == ["job-1", "job-2", "job-3"]
    assert (broker.depth(), broker.depth(DEAD_LETTERS)) == (0, 0)


def test_a_drain_finishes_the_jobs_in_flight_and_leaves_the_rest(rig, broker, start):
    solves = rig.provider.hold("poll", times=2)
    worker = start(rig)
    broker.publish(rig.site.job("a"), rig.site.job("b"))
    solves.wait(2)
    worker.begin_drain()
    broker.publish(rig.site.job("late"))
    solves.release()

    assert worker.wait() == 0
    assert [result.job_id for result in rig.results()] == ["a", "b"]
    assert [json.loads(body)["job_id"] for _, _, body in broker.take(JOBS)] == ["late"]
    assert not rig.site.requests(job_id="late")


def test_parked_jobs_outlive_a_worker_that_keeps_its_own_database(make_rig, broker, start, tmp_path):
    rig = make_rig(simulate={"threads": 1})
    solve = rig.provider.hold("poll")
    worker = start(rig, "--state", tmp_path / "state")
    broker.publish(rig.site.job("a"), rig.site.job("b"), rig.site.job("c"))
    solve.wait()
    rig.wait_for(lambda: len({line["job_id"] for line in worker.logged("job changed")}) == 3)
    worker.begin_drain()
    solve.release()
    assert (worker.wait(), len(rig.site.posts())) == (0, 1)

    worker = start(rig, "--state", tmp_path / "state")
    rig.wait_for(lambda: len(rig.site.accepted()) == 3)
    worker.stop()
    assert len(rig.site.posts()) == 3
