"""A worker's life on any transport: take messages in, run jobs and sweep until a signal comes, then drain."""

import os
import signal
import sys
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Protocol

from aws_lambda_powertools import Logger

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import Settings
from captcha_pipeline.model.attachments import FileSource
from captcha_pipeline.model.listener import log
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.sites.attachments import Folder
from captcha_pipeline_hosts.local.intake import Intake
from captcha_pipeline_hosts.local.pullers import Pullers
from captcha_pipeline_hosts.local.resources import SIGNAL_CHECK, api_key, handler_count, host_database, sweeping


class Transport(Protocol):
    """Making one checks the queue, and raises UserError if it cannot be used."""

    def send_wakes(self, bodies: list[str]) -> None: ...

    def start(self, intake: Intake) -> None: ...

    def stop_intake(self) -> None: ...

    def close(self) -> None:
        """Sends the answers that are due first. The queue delivers every other message again."""


def run_worker(
    settings: Settings,
    queue_url: str | None,
    amqp_url: str | None,
    state: Path | None,
    database_url: str | None,
    files_dir: Path | None,
) -> None:
    """With neither queue, it runs only the scheduled checks."""
    key, files = api_key([target.type for target in settings.targets.values()] or [None]), _attachments(files_dir)
    Logger(service=log.name, stream=sys.stderr)  # the library's only: botocore and pika would log bodies
    stops: SimpleQueue[signal.Signals | UserError] = SimpleQueue()  # unlike an Event, safe in a signal handler
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: stops.put(signal.Signals(received)))

    with ExitStack() as stack:
        if transport := _connect(queue_url, amqp_url):
            stack.enter_context(closing(transport))
        database = stack.enter_context(host_database(settings, state, database_url, on_lost=stops.put))
        pullers = Pullers()
        send_wakes = transport.send_wakes if transport else None
        pipeline = Pipeline(settings, database, key, send_wakes, pullers, files=files, pulls=True)
        if transport:
            transport.start(stack.enter_context(Intake(pipeline)))
        with pullers.running(pipeline, checks_only=not transport), sweeping(pipeline):
            log.info("worker ready", extra={"handlers": handler_count(settings)})
            stop = _wait_for(stops)
            pullers.stop(pipeline)
            if transport:
                transport.stop_intake()
            if isinstance(stop, UserError):
                raise stop  # with no database, a job in flight can neither post nor be recorded
            log.info("worker draining", extra={"signal": stop.name})
    log.info("worker stopped")


def _wait_for(stops: SimpleQueue[signal.Signals | UserError]) -> signal.Signals | UserError:
    while True:
        with suppress(Empty):
            return stops.get(timeout=SIGNAL_CHECK)


def _attachments(folder: Path | None) -> FileSource | None:
    if folder:
        return Folder(folder)
    if bucket := os.environ.get("ATTACHMENTS_BUCKET"):
        from captcha_pipeline_functions.attachments import Bucket  # late: boto3 is slow to import

        return Bucket(bucket)
    return None


def _connect(queue_url: str | None, amqp_url: str | None) -> Transport | None:
    if queue_url is not None:
        from captcha_pipeline_hosts.worker.sqs import Sqs

        return Sqs(queue_url)
    if amqp_url is None:
        return None
    if not find_spec("pika"):
        raise UserError("--amqp-url needs the rabbitmq extra. Install captcha-pipeline[rabbitmq].")
    from captcha_pipeline_hosts.worker.rabbitmq import RabbitMq

    return RabbitMq(amqp_url)
