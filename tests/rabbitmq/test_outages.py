"""Workers, the broker and Postgres go away, and come back."""

import time
from concurrent.futures import Future
from contextlib import closing
from queue import SimpleQueue

import pytest

from captcha_pipeline.model.delivery import DeadLetter, Done, Retry
from captcha_pipeline_hosts.local.intake import Intake
from captcha_pipeline_hosts.worker import amqp_link, amqp_queues
from captcha_pipeline_hosts.worker.amqp_queues import DEAD_LETTERS, JOBS
from captcha_pipeline_hosts.worker.rabbitmq import RabbitMq
from captcha_pipeline_testing.simulators import KeepPending, Refuse
from tests.rabbitmq.broker import PASSWORD
from tests.worker.process import resume, wait_for_state


def test_a_job_whose_worker_is_killed_mid_solve_is_finished_by_another(rig, broker, start):
    solve = rig.provider.hold("poll")
    worker = start(rig)
    broker.publish(rig.site.job("a"))
    solve.wait()
    worker.kill()
    solve.release()
    start(rig)
    broker.publish(rig.site.job("a"), rig.site.job("later"))
    wait_for_state(rig, "later", "succeeded")  # so the copy has met the dead worker's lease
    assert len(rig.provider.submits("a")) == 1

    rig.pass_time(rig.settings.lease_time)
    assert wait_for_state(rig, "a", "succeeded").attempts == 2
    assert len(rig.site.posts("a")) == 1


def test_a_job_whose_worker_is_killed_mid_post_is_not_posted_again(rig, broker, start):
    post = rig.site.hold("post", after=True)
    worker = start(rig)
    broker.publish(rig.site.job("a"))
    post.wait()
    worker.kill()
    rig.pass_time(rig.settings.lease_time)
    worker = start(rig)
    wait_for_state(rig, "a", "unknown")
    worker.stop()

    assert len(rig.site.posts()) == 1


def test_heartbeats_go_on_during_a_long_solve(rig, broker, start):
    rig.provider.inject("submit", KeepPending())
    worker = start(rig, query="?heartbeat=1")
    broker.publish(rig.site.job("a"))
    rig.wait_for(rig.provider.live_tasks)
    time.sleep(6)  # the broker gives up on a client that is silent for three
    rig.provider.finish()
    wait_for_state(rig, "a", "succeeded")
    worker.stop()

    assert worker.logged("broker unreachable") == []


def test_a_broker_restart_loses_no_job_and_its_redeliveries_reopen_none(make_rig, broker, start):
    rig = make_rig(simulate={"threads": 2}, provider={"max_attempts": 1})
    worker = start(rig)
    # In this order, since a queue can be left without a leader if its broker is killed just after making it.
    for outages, end in enumerate([broker.stop, broker.kill], 1):
        good, bad, later, *parked = (f"{name}-{outages}" for name in ("good", "bad", "later", "p", "q", "r"))
        posts = [rig.site.hold("post", job_id=good), rig.site.hold("post", job_id=bad, then=Refuse())]
        broker.publish(rig.site.job(good), rig.site.job(bad))
        for post in posts:
            post.wait()
        rig.operate("pause")
        broker.publish(*map(rig.site.job, parked))
        for job_id in parked:
            wait_for_state(rig, job_id, "waiting")

        unsent = len(worker.logged("wakes not sent"))
        end()
        try:
            for post in posts:
                post.release()
            wait_for_state(rig, bad, "failed")
            worker.wait_for("wakes not sent", unsent + 1)
            resume(rig)
            for job_id in parked:  # they need no broker
                wait_for_state(rig, job_id, "succeeded")
        finally:
            broker.start()
        worker.wait_for("broker connected", 2 * outages)
        broker.publish(rig.site.job(later))
        for job_id in (good, later, *parked):
            wait_for_state(rig, job_id, "succeeded")
        rig.pass_time(rig.settings.timing.visibility_timeout)
        rig.wait_for(lambda outages=outages: broker.depth(DEAD_LETTERS) == outages)
        assert (rig.job(bad).state, len(rig.site.posts())) == ("failed", 6 * outages)

    worker.stop()
    assert (broker.depth(), broker.depth(DEAD_LETTERS)) == (0, 2)
    assert PASSWORD not in "".join(worker.lines)


def test_a_broker_that_comes_back_but_does_not_answer_is_reported(rig, broker, monkeypatch, caplog):
    class AnsweredOnce(amqp_link.Link):
        def _prepare(self, channel):
            if not self._first_try.done():
                self._ready()
                channel.close()

    monkeypatch.setattr(amqp_link, "_START_TIMEOUT", 2)
    with closing(AnsweredOnce(amqp_link.read_url(broker.url), "consumer")) as link:
        link.open()
        rig.wait_for(lambda: len(caplog.records) == 2)
    assert "does not answer" in caplog.records[1].detail


class ManualIntake:
    """The test decides each message's outcome."""

    def __init__(self):
        self._outcomes = SimpleQueue()

    def add(self, _delivery):
        self._outcomes.put(outcome := Future())
        return outcome

    def next(self):
        return self._outcomes.get(timeout=30)


def test_an_ack_takes_no_earlier_message_along_that_is_not_recorded(broker):
    with closing(RabbitMq(broker.url)) as transport:
        transport.start(intake := ManualIntake())
        broker.publish("held", "recorded")
        held, recorded = intake.next(), intake.next()
        held.set_result(Retry(60))
        recorded.set_result(Done())
        intake.next()  # the next try

    assert [body for _, _, body in broker.take(JOBS)] == [b"held"]


def test_an_answer_that_outlives_its_connection_settles_no_other_message(rig, broker, caplog):
    caplog.set_level("INFO", "captcha_pipeline")
    with closing(RabbitMq(broker.url)) as transport:
        transport.start(intake := ManualIntake())
        broker.publish("old")
        old = intake.next()
        broker.delete_queues()  # so that the next channel's first tag is another message's
        rig.wait_for(lambda: "broker connected" in caplog.messages)
        broker.publish("new")
        new = intake.next()
        old.set_result(DeadLetter())
        new.set_result(Done())

    assert (broker.depth(), broker.depth(DEAD_LETTERS)) == (0, 0)


@pytest.fixture
def fragile(make_rig, private_postgres):
    """A rig, and its Postgres."""
    postgres = private_postgres()
    return make_rig(conninfo=postgres.conninfo, timing={"http_timeout": 1}), postgres


def hold_a_message(rig, postgres, broker, start, tries):
    """Returns a worker that has tried job "a" that often without Postgres."""
    worker = start(rig)
    postgres.stop()
    broker.publish(rig.site.job("a"))
    rig.wait_for(lambda: len(worker.logged("messages not recorded")) >= tries)
    return worker


def test_a_message_is_held_until_postgres_is_back(fragile, broker, start):
    rig, postgres = fragile
    hold_a_message(rig, postgres, broker, start, tries=2)
    assert not rig.site.requests()

    postgres.start()
    assert wait_for_state(rig, "a", "succeeded").attempts == 1


def test_a_drain_gives_back_a_held_message_which_was_never_requeued(fragile, broker, start):
    hold_a_message(*fragile, broker, start, tries=3).stop()

    [(_, properties, _)] = broker.take(JOBS)
    assert properties.headers["x-delivery-count"] == 1


def test_a_hold_ends_before_the_brokers_consumer_timeout(fragile, broker, monkeypatch):
    rig, postgres = fragile
    monkeypatch.setattr(amqp_queues, "LONGEST_HOLD", 0.5)
    pipeline = rig.pipeline
    postgres.stop()
    with closing(RabbitMq(broker.url)) as transport, Intake(pipeline) as intake:
        transport.start(intake)
        broker.publish(rig.site.job("a"))
        with broker.channel() as channel:
            method, _, _ = next(channel.consume(JOBS, arguments={"x-priority": 1}, inactivity_timeout=30))
    assert method.redelivered
