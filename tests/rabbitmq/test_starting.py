"""A broker that cannot be used is named in one line, without the password."""

import socket

from captcha_pipeline_hosts.worker.amqp_queues import JOBS
from tests.rabbitmq.broker import PASSWORD


def refusal(launch, rig, url):
    worker = launch(rig, "--amqp-url", url)
    assert worker.wait() == 2
    [line] = worker.lines
    assert PASSWORD not in line
    return line


def test_a_wrong_password(rig, broker, launch):
    assert "ACCESS_REFUSED" in refusal(launch, rig, broker.url.replace(PASSWORD, PASSWORD + "x"))


def test_a_missing_vhost(rig, broker, launch):
    assert "vhost absent not found" in refusal(launch, rig, broker.url.replace("%2F", "absent"))


def test_a_port_where_nothing_listens(rig, broker, launch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        port = silent.getsockname()[1]
        line = refusal(launch, rig, broker.url.replace(str(broker.port), str(port)))
    assert f"127.0.0.1:{port}" in line
    assert "Connection refused" in line


def test_a_queue_that_would_drop_rejected_jobs(rig, broker, launch):
    with broker.channel() as channel:
        channel.queue_declare(JOBS, durable=True)
    line = refusal(launch, rig, broker.url)
    assert "inequivalent arg" in line
    assert "use another vhost" in line
