"""The plan while 20,000 jobs arrive at once, and one job for a second target among them."""

import json
import os
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psycopg

from captcha_pipeline_functions.sqs import in_batches
from captcha_pipeline_hosts.worker.rabbitmq import RabbitMq
from tests.bench.release import TODAY, both
from tests.bench.scene import PARKED_FIRST, postgres, scene
from tests.deploy.emulator import ministack
from tests.rabbitmq.broker import Broker
from tests.worker.emulator import Queues

JOBS = 20_000
WINDOW = 20  # seconds, unless the whole backlog is in Postgres sooner
LONGEST_WAIT = 60  # for the second target's job
TAKEN_IN = """
    SELECT count(*), extract(epoch FROM min(opened_at))::float, extract(epoch FROM max(opened_at))::float,
           extract(epoch FROM min(opened_at) FILTER (WHERE job_id = 'second'))::float
    FROM captcha_jobs"""


def rabbitmq():
    for code in both():
        with _backlog(code) as (stage, bodies), TemporaryDirectory() as folder, Broker(folder) as broker:
            RabbitMq(broker.url).close()  # declares the queues
            broker.publish_many(bodies)
            yield from _of(code, _worker("RabbitMQ", stage, "--amqp-url", broker.url))


def sqs():
    """The emulator is slow at this depth, so the second target's job is not the last."""
    with (
        _backlog() as (stage, bodies),
        TemporaryDirectory() as folder,
        ministack(Path(folder)) as emulator,
        patch.dict(os.environ, AWS_ENDPOINT_URL=emulator.url),
    ):
        bodies.insert(3000, bodies.pop())
        queues = Queues(emulator.url)
        url, _ = queues.make_queues()
        for batch in in_batches(bodies):
            entries = [{"Id": str(index), "MessageBody": body} for index, body in enumerate(batch)]
            queues.client.send_message_batch(QueueUrl=url, Entries=entries)
        yield from _worker("ministack's SQS", stage, "--queue-url", url)
        yield "    the emulator's own rate, for a client that only receives and deletes", _bare_rate(queues.client, url)


def _bare_rate(client, url):
    started, count = time.monotonic(), 0
    while time.monotonic() < started + 2:
        if messages := client.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
            entries = [{"Id": str(index), "ReceiptHandle": one["ReceiptHandle"]} for index, one in enumerate(messages)]
            count += len(client.delete_message_batch(QueueUrl=url, Entries=entries)["Successful"])
    return count / (time.monotonic() - started)


def lambda_shape():
    """Lambda takes in one message for each job that it runs, so here the second target's job is not the last."""
    for code in both():
        with _backlog(code) as (stage, bodies), postgres() as server:
            bodies.insert(PARKED_FIRST + 10, bodies.pop())
            stage.job_file.write_text("\n".join(bodies))
            with stage.process("tests.bench.contenders", "lambda", stage.job_file, server.conninfo):
                start = stage.provider.wait_for(stage.provider.tasks, 60)[0].accepted_at
                time.sleep(WINDOW)
                yield from _of(code, _figures("Lambda's shape", stage, server, start, start + WINDOW))


def _of(code, figures):
    """The release's figures are named so, and have no targets."""
    return figures if code is TODAY else ((f"    release: {name.strip()}", figure) for name, figure, *_ in figures)


@contextmanager
def _backlog(code=TODAY):
    with scene(JOBS - 1, code=code) as stage:
        second = stage.site.job("second", pageurl=f"{stage.site.url}/second/recaptcha_v2?job=second", submit_url=None)
        stage.configure(targets={"second": stage.site.target(paths=["/second/"])})
        yield stage, [json.dumps(job) for job in [*stage.jobs, second]]


def _worker(name, stage, *queue):
    with (
        postgres() as server,
        stage.process("captcha_pipeline_cli", "worker", *queue, "--database-url", server.conninfo),
    ):
        stage.provider.wait_for(stage.provider.tasks, 60)
        give_up = time.monotonic() + LONGEST_WAIT
        while not stage.provider.tasks("second") and time.monotonic() < give_up:
            time.sleep(0.5)
        count, first, last, _ = _taken_in(server)
        yield from _figures(name, stage, server, first, min(last, first + WINDOW))
        yield f"Jobs taken in per second by one worker, {name}", count / (last - first), ">=", 1000


def _figures(name, stage, server, start, end):
    yield f"Share of the limit while {JOBS:,} jobs arrive, {name}", stage.share_of_limit(start, end), ">=", 0.96
    yield "    over this many seconds", end - start
    taken_in, tasks = _taken_in(server)[3], stage.provider.tasks("second")
    waited = (tasks[0].accepted_at - taken_in) / stage.mean_solve_time if tasks else float("inf")
    yield "    a second target's job, from its intake to its submit, in mean solve times", waited, "<=", 2


def _taken_in(server):
    """How many jobs; and on the simulators' clock, when the first, the last and the second target's were taken in."""
    with psycopg.connect(server.conninfo) as connection:
        count, *moments = connection.execute(TAKEN_IN).fetchone()
    return count, *(moment and moment - time.time() + time.monotonic() for moment in moments)
