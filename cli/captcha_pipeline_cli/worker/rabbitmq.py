"""RabbitMQ: messages become deliveries, and outcomes become acks and rejects."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from pika import BasicProperties
from pika.channel import Channel

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.delivery import Delivery, Done, Outcome, Retry
from captcha_pipeline.model.listener import Listener
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_cli.worker import amqp_queues
from captcha_pipeline_cli.worker.amqp_link import Link, read_url
from captcha_pipeline_cli.worker.amqp_wakes import WakePublisher

_GIVE_BACK = Retry(0)
_LONGEST_PAUSE = 30


class RabbitMq(Link):
    listener = Listener()
    _pipeline: Pipeline

    def __init__(self, url: str, handlers: int) -> None:
        parameters = read_url(url)
        super().__init__(parameters, "consumer")
        self._prefetch = handlers
        self._handlers = ThreadPoolExecutor(handlers, "handler")
        self._stopping = threading.Event()
        self._intake_ended = threading.Event()
        self._channel: Channel | None = None
        self._publisher = WakePublisher(parameters)
        self._publisher.open()

    def send_wakes(self, bodies: list[str]) -> None:
        self._publisher.send(bodies)

    def start(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.open()

    def stop_intake(self) -> None:
        self._stopping.set()
        self.call(self._cancel)

    def drain(self) -> None:
        self._intake_ended.wait()
        self._handlers.shutdown()

    def close(self) -> None:
        super().close()  # after the acks, which were asked for earlier
        self._publisher.close()

    def _prepare(self, channel: Channel) -> None:
        if not self._stopping.is_set():
            self._channel = channel
            channel.add_on_cancel_callback(lambda _: self._drop(ConnectionError("the broker cancelled the consumer")))
            amqp_queues.declare(channel)
            channel.basic_qos(prefetch_count=self._prefetch)
            channel.basic_consume(amqp_queues.JOBS, self._on_message, callback=self._ready)

    def _cancel(self) -> None:
        """From here on, pika itself gives back whatever was still on its way."""
        self._intake_ended.set()
        if self._channel and self._channel.is_open:
            for tag in self._channel.consumer_tags:
                self._channel.basic_cancel(tag)

    def _on_message(self, channel: Channel, method: Any, properties: BasicProperties, body: bytes) -> None:
        delivery = Delivery(_message_id(properties, body), body, can_wait=False, is_first=not method.redelivered)
        hold = Deadline.after(amqp_queues.LONGEST_HOLD)

        def handle() -> None:
            outcome = self._process(channel, delivery, hold)
            self.call(lambda: _answer(channel, method.delivery_tag, outcome))

        self._handlers.submit(handle)

    def _process(self, channel: Channel, delivery: Delivery, hold: Deadline) -> Outcome:
        """Keeps the message while Postgres is away: a requeue would come straight back, and use up its deliveries."""
        pause = 0.0
        while not self._stopping.wait(pause) and channel.is_open and hold.left:
            outcome = self._pipeline.process(delivery)
            if not isinstance(outcome, Retry):
                return outcome
            delivery = replace(delivery, is_first=False)  # that try may have been committed, and failed the job
            pause = min(pause * 2 + 0.1, _LONGEST_PAUSE)
        return _GIVE_BACK


def _message_id(properties: BasicProperties, body: bytes) -> str:
    """The same for a redelivery. A replay differs by the marks that it got on its way to the DLQ."""
    marks = (properties.message_id, (properties.headers or {}).get("x-death"))
    return hashlib.sha256(ascii(marks).encode() + body).hexdigest()


def _answer(channel: Channel, tag: int, outcome: Outcome) -> None:
    """A tag means something only on its own channel. If that has closed, the broker delivers the message again."""
    if not channel.is_open:
        return
    if isinstance(outcome, Done):
        channel.basic_ack(tag)
    else:
        channel.basic_reject(tag, requeue=isinstance(outcome, Retry))
