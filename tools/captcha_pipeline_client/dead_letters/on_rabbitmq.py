"""RabbitMQ's dead-letter queue. A message that is not acknowledged returns when the scan's connection ends."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC

from pika.adapters.blocking_connection import BlockingChannel

from captcha_pipeline_client.backends.amqp_queue import Broker, publish
from captcha_pipeline_client.dead_letters.transport import Held
from captcha_pipeline_hosts.worker.amqp_queues import DEAD_LETTERS, delivery_id


class RabbitDeadLetters:
    def __init__(self, url: str) -> None:
        self._broker = Broker(url)

    def count(self) -> int:
        with self._broker.channel() as channel:
            return int(channel.queue_declare(DEAD_LETTERS, passive=True).method.message_count or 0)

    @contextmanager
    def scan(self) -> Iterator["_Scan"]:
        with self._broker.channel() as channel:
            yield _Scan(channel)


class _Scan:
    def __init__(self, channel: BlockingChannel) -> None:
        self._channel = channel
        self._tags: defaultdict[str, list[int]] = defaultdict(list)  # equal messages with no id of their own share one

    def take(self) -> list[Held]:
        method, properties, body = self._channel.basic_get(DEAD_LETTERS)
        if method is None or properties is None or body is None:
            return []
        message_id = delivery_id(body, properties.message_id)  # as the worker knew it, before it was dead-lettered
        self._tags[message_id].append(method.delivery_tag or 0)
        match properties.headers:
            case {"x-death": [{"time": died_at}, *_]}:
                return [Held(message_id, body, died_at.replace(tzinfo=UTC))]
        return [Held(message_id, body, None)]

    def redrive(self, messages: list[Held]) -> None:
        for held in messages:
            publish(self._channel, held.body if isinstance(held.body, bytes) else held.body.encode())
            self.delete([held])

    def delete(self, messages: list[Held]) -> None:
        for held in messages:
            self._channel.basic_ack(self._tags[held.message_id].pop())
