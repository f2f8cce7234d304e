"""A worker's life on any transport: start, sweep, wait for a signal, drain."""

import signal
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from typing import Protocol

from aws_lambda_powertools import Logger

from captcha_pipeline.config import Settings
from captcha_pipeline.model.listener import Listener, log
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_cli.errors import UserError
from captcha_pipeline_cli.local.hosting import api_key, handler_count, host_database, sweeping


class Transport(Protocol):
    """Making one checks the queue, and raises UserError if it cannot be used."""

    @property
    def listener(self) -> Listener: ...

    def send_wakes(self, bodies: list[str]) -> None: ...

    def start(self, pipeline: Pipeline) -> None: ...

    def stop_intake(self) -> None: ...

    def drain(self) -> None:
        """Returns when each message that was taken has been answered."""

    def close(self) -> None: ...


def run_worker(
    settings: Settings, queue_url: str | None, amqp_url: str | None, state: Path | None, database_url: str | None
) -> None:
    key, handlers = api_key(), handler_count(settings)
    Logger(service=log.name, stream=sys.stderr)  # the library's only: botocore and pika would log bodies
    stops: SimpleQueue[signal.Signals | UserError] = SimpleQueue()  # unlike an Event, safe in a signal handler
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: stops.put(signal.Signals(received)))

    with (
        closing(_connect(queue_url, amqp_url, settings.provider.threads, handlers)) as transport,
        host_database(settings, state, database_url, on_lost=stops.put) as database,
    ):
        pipeline = Pipeline(settings, database, key, transport.send_wakes, transport.listener)
        transport.start(pipeline)
        with sweeping(pipeline):
            log.info("worker ready", extra={"handlers": handlers})
            stop = stops.get()
            transport.stop_intake()
            if isinstance(stop, UserError):
                raise stop  # with no database, a job in flight can neither post nor be recorded
            log.info("worker draining", extra={"signal": stop.name})
        transport.drain()
    log.info("worker stopped")


def _connect(queue_url: str | None, amqp_url: str | None, threads: int, handlers: int) -> Transport:
    if queue_url is not None:
        from captcha_pipeline_cli.worker.sqs import Sqs

        return Sqs(queue_url, threads, handlers)
    if not find_spec("pika"):
        raise UserError("--amqp-url needs the rabbitmq extra. Install captcha-pipeline[rabbitmq].")
    from captcha_pipeline_cli.worker.rabbitmq import RabbitMq

    return RabbitMq(amqp_url or "", handlers)
