"""Publishes wakes, on a connection of their own: a broker short of memory or disk stops reading from publishers."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from pika import BasicProperties, URLParameters
from pika.channel import Channel
from pika.spec import PERSISTENT_DELIVERY_MODE, Basic

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline_hosts.worker import amqp_queues
from captcha_pipeline_hosts.worker.amqp_link import Link

_CONFIRM_TIMEOUT = 5


class WakeNotConfirmed(Exception):
    """The broker is away or blocked, refused the wake, or had no queue for it."""


@dataclass
class _Wake:
    body: str = field(repr=False)
    id: str = field(default_factory=lambda: uuid4().hex)
    confirmed: Future[bool] = field(default_factory=Future)


class WakePublisher(Link):
    """Callers do not queue behind each other's confirms. Nothing is ever published again."""

    def __init__(self, parameters: URLParameters) -> None:
        super().__init__(parameters, "publisher")
        self._channel: Channel | None = None
        self._is_blocked = False
        self._published = 0
        self._unconfirmed: dict[int, _Wake] = {}

    def send(self, bodies: list[str]) -> None:
        """For any thread."""
        wakes = [_Wake(body) for body in bodies]
        self.call(lambda: self._publish(wakes))
        deadline = Deadline.after(_CONFIRM_TIMEOUT)
        if not all(wake.confirmed.result(deadline.left) for wake in wakes):
            raise WakeNotConfirmed

    def _prepare(self, channel: Channel) -> None:
        def use(_frame: object) -> None:
            self._channel, self._published, self._is_blocked = channel, 0, False
            self._ready()

        channel.add_on_close_callback(self._on_channel_closed)
        channel.add_on_return_callback(self._on_return)
        channel.connection.add_on_connection_blocked_callback(lambda *_: self._set_blocked(True))
        channel.connection.add_on_connection_unblocked_callback(lambda *_: self._set_blocked(False))
        amqp_queues.declare(channel)
        channel.confirm_delivery(self._on_confirm, callback=use)

    def _set_blocked(self, is_blocked: bool) -> None:
        self._is_blocked = is_blocked

    def _publish(self, wakes: list[_Wake]) -> None:
        for wake in wakes:
            if not (self._channel and self._channel.is_open) or self._is_blocked:
                wake.confirmed.set_result(False)
                continue
            properties = BasicProperties(
                content_type="application/json", delivery_mode=PERSISTENT_DELIVERY_MODE, message_id=wake.id
            )
            self._channel.basic_publish("", amqp_queues.JOBS, wake.body.encode(), properties, mandatory=True)
            self._published += 1
            self._unconfirmed[self._published] = wake

    def _on_confirm(self, frame: Any) -> None:
        last = frame.method.delivery_tag
        tags = [tag for tag in self._unconfirmed if tag <= last] if frame.method.multiple else [last]
        self._settle(tags, isinstance(frame.method, Basic.Ack))

    def _on_return(self, _channel: Channel, _method: object, properties: BasicProperties, _body: bytes) -> None:
        """Comes before the confirm, which a wake gets even if no queue took it."""
        self._settle([tag for tag, wake in self._unconfirmed.items() if wake.id == properties.message_id], False)

    def _on_channel_closed(self, _channel: Channel, _cause: BaseException) -> None:
        self._settle(list(self._unconfirmed), False)

    def _settle(self, tags: list[int], confirmed: bool) -> None:
        for tag in tags:
            if wake := self._unconfirmed.pop(tag, None):
                wake.confirmed.set_result(confirmed)
