"""A wake is in the queue once, or its sender is told."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from captcha_pipeline_hosts.local.intake import Intake
from captcha_pipeline_hosts.worker import amqp_link, amqp_wakes
from captcha_pipeline_hosts.worker.amqp_queues import JOBS
from captcha_pipeline_hosts.worker.amqp_wakes import WakeNotConfirmed
from captcha_pipeline_hosts.worker.rabbitmq import RabbitMq


@pytest.fixture
def transport(broker):
    with closing(RabbitMq(broker.url)) as transport:
        yield transport


def is_sent(transport, body):
    try:
        transport.send_wakes([body])
    except (WakeNotConfirmed, TimeoutError):
        return False
    return True


def test_wakes_from_many_threads_arrive_once_and_persistent(broker, transport):
    batches = [[f"{batch}-{number}" for number in range(3)] for batch in range(50)]
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(transport.send_wakes, batches))

    messages = broker.take(JOBS)
    assert sorted(body.decode() for _, _, body in messages) == sorted(body for batch in batches for body in batch)
    assert {properties.delivery_mode for _, properties, _ in messages} == {2}


def test_a_wake_that_no_queue_takes_is_not_called_sent(broker, transport):
    broker.delete_queues()
    with pytest.raises(WakeNotConfirmed):
        transport.send_wakes(["wake"])


def test_no_wake_is_sent_again_after_a_reconnect(rig, broker, transport, caplog):
    sent = {}
    with ThreadPoolExecutor(1) as threads:
        cut = threads.submit(broker.control, "close_all_connections", "a test")

        def send_until_back():
            body = str(len(sent))
            sent[body] = is_sent(transport, body)
            return cut.done() and sent[body] and "broker unreachable" in caplog.messages

        rig.wait_for(send_until_back)

    arrived = [body.decode() for _, _, body in broker.take(JOBS)]
    assert not all(sent.values())
    assert len(arrived) == len(set(arrived))
    assert {body for body in sent if sent[body]} <= set(arrived)


def test_a_broker_that_blocks_publishers_still_gets_its_acks(rig, broker, monkeypatch):
    monkeypatch.setattr(amqp_wakes, "_CONFIRM_TIMEOUT", 0.5)
    monkeypatch.setattr(amqp_link, "_CLOSE_TIMEOUT", 2)  # which the blocked connection waits out
    try:
        with closing(RabbitMq(broker.url)) as transport, Intake(rig.pipeline) as intake:
            broker.publish(rig.site.job("a"))
            broker.control("set_vm_memory_high_watermark", "0")
            rig.wait_for(lambda: not is_sent(transport, "wake"))
            transport.start(intake)
            rig.wait_for(lambda: rig.job("a"))
    finally:
        broker.control("set_vm_memory_high_watermark", "0.4")

    assert {body for _, _, body in broker.take(JOBS)} <= {b"wake"}
