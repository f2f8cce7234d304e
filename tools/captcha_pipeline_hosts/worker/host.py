"""A worker's life on any transport: take messages in, run jobs and sweep until it is told to stop, then drain."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Protocol

from captcha_pipeline.base.errors import UserError
from captcha_pipeline.config import URL_KEYS, Settings
from captcha_pipeline.model.attachments import FileSource
from captcha_pipeline.model.listener import log
from captcha_pipeline.operations.notice_urls import NoUrl, url_of
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline.sites.attachments import Folder
from captcha_pipeline_hosts.local.intake import Intake
from captcha_pipeline_hosts.local.resources import SIGNAL_CHECK, api_key, handler_count, host_database, sweeping
from captcha_pipeline_hosts.worker.metrics import MeasuredPullers, serving_metrics


class Transport(Protocol):
    """Making one checks the queue, and raises UserError if it cannot be used."""

    def send_wakes(self, bodies: list[str]) -> None: ...

    def start(self, intake: Intake) -> None: ...

    def stop_intake(self) -> None: ...

    def close(self) -> None:
        """Sends the answers that are due first. The queue delivers every other message again."""


@dataclass(frozen=True)
class WorkerOptions:
    """With neither queue, the worker runs only the scheduled checks."""

    queue_url: str | None = None
    amqp_url: str | None = None
    state: Path | None = None
    database_url: str | None = None
    files_dir: Path | None = None
    metrics_port: int | None = None
    metrics_host: str = "127.0.0.1"


# Each is why the worker should stop: a name for the log, or an error. Unlike an Event, it is safe in a signal handler.
Stops = SimpleQueue[str | Exception]


def run_worker(settings: Settings, options: WorkerOptions, stops: Stops) -> None:
    """Returns once something is put in `stops`, and the jobs in flight have ended."""
    _check_urls(settings)
    key = api_key([target.type for target in settings.targets.values()] or [None])
    files = _attachments(options.files_dir)
    with ExitStack() as stack:
        if transport := _connect(options.queue_url, options.amqp_url):
            stack.enter_context(closing(transport))
        database = stack.enter_context(host_database(settings, options.state, options.database_url, on_lost=stops.put))
        listener = WorkerListener(on_fatal=stops.put)
        send_wakes = transport.send_wakes if transport else None
        pipeline = Pipeline(settings, database, key, send_wakes, listener, files=files, pulls=True)
        about = {"handlers": handler_count(settings)}
        if options.metrics_port is not None:
            serving = serving_metrics(pipeline, listener.registry, options.metrics_host, options.metrics_port)
            about["metrics_port"] = stack.enter_context(serving)
        if transport:
            transport.start(stack.enter_context(Intake(pipeline)))
        with listener.running(pipeline, checks_only=not transport), sweeping(pipeline):
            log.info("worker ready", extra=about)
            stop = _wait_for(stops)
            listener.stop(pipeline)
            if transport:
                transport.stop_intake()
            if isinstance(stop, UserError):
                raise stop  # with no database, a job in flight can neither post nor be recorded
            log.info("worker draining", extra={"signal": stop if isinstance(stop, str) else None})
    log.info("worker stopped")
    if isinstance(stop, Exception):
        raise stop


class WorkerListener(MeasuredPullers):
    def __init__(self, on_fatal: Callable[[Exception], None]) -> None:
        super().__init__()
        self._on_fatal = on_fatal

    def schema_is_newer(self, error: Exception) -> None:
        self._on_fatal(error)


def _wait_for(stops: Stops) -> str | Exception:
    while True:
        with suppress(Empty):
            return stops.get(timeout=SIGNAL_CHECK)


def _check_urls(settings: Settings) -> None:
    for key in URL_KEYS:
        try:
            if getattr(settings, key):
                url_of(settings, key)
        except NoUrl as why:
            raise UserError(f"{key} {why}.") from None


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
