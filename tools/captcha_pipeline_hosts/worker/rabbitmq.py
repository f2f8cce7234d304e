"""RabbitMQ: messages become deliveries, and outcomes become acks and rejects."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from math import inf
from queue import SimpleQueue
from typing import Any

from pika import BasicProperties
from pika.channel import Channel

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.model.delivery import Delivery, Done, Outcome, Retry
from captcha_pipeline_hosts.local.intake import BATCH, Intake
from captcha_pipeline_hosts.worker import amqp_queues
from captcha_pipeline_hosts.worker.amqp_link import Link, read_url
from captcha_pipeline_hosts.worker.amqp_wakes import WakePublisher

PREFETCH = 2 * BATCH  # one batch arrives while the one before is recorded
_LONGEST_PAUSE = 30


@dataclass
class _Message:
    channel: Channel
    tag: int  # means something only on that channel. If it has closed, the broker delivers the message again
    delivery: Delivery
    hold: Deadline
    pause: float = 0


class RabbitMq(Link):
    _intake: Intake

    def __init__(self, url: str) -> None:
        parameters = read_url(url)
        super().__init__(parameters, "consumer")
        self._is_stopping = self._is_answer_due = False
        self._outcomes: SimpleQueue[tuple[_Message, Outcome]] = SimpleQueue()
        self._unanswered: set[int] = set()  # tags of the open channel
        self._channel: Channel | None = None
        self._publisher = WakePublisher(parameters)
        self._publisher.open()

    def send_wakes(self, bodies: list[str]) -> None:
        self._publisher.send(bodies)

    def start(self, intake: Intake) -> None:
        self._intake = intake
        self.open()

    def stop_intake(self) -> None:
        self._is_stopping = True
        self.call(self._cancel)

    def close(self) -> None:
        super().close()  # after the acks, which were asked for earlier
        self._publisher.close()

    def _prepare(self, channel: Channel) -> None:
        if not self._is_stopping:
            self._channel, self._unanswered = channel, set()
            channel.add_on_cancel_callback(lambda _: self._drop(ConnectionError("the broker cancelled the consumer")))
            amqp_queues.declare(channel)
            channel.basic_qos(prefetch_count=PREFETCH)
            channel.basic_consume(amqp_queues.JOBS, self._on_message, callback=self._ready)

    def _cancel(self) -> None:
        """From here on, pika itself gives back whatever was still on its way."""
        if self._channel and self._channel.is_open:
            for tag in self._channel.consumer_tags:
                self._channel.basic_cancel(tag)

    def _on_message(self, channel: Channel, method: Any, properties: BasicProperties, body: bytes) -> None:
        message_id = amqp_queues.delivery_id(body, properties.message_id, (properties.headers or {}).get("x-death"))
        delivery = Delivery(message_id, body, can_wait=False, is_first=not method.redelivered)
        self._unanswered.add(method.delivery_tag)
        self._record(_Message(channel, method.delivery_tag, delivery, Deadline.after(amqp_queues.LONGEST_HOLD)))

    def _record(self, message: _Message) -> None:
        def on_outcome(outcome: Future[Outcome]) -> None:
            self._outcomes.put((message, outcome.result()))
            if not self._is_answer_due:  # a batch is answered together
                self._is_answer_due = True
                self.call(self._answer_all)

        self._intake.add(message.delivery).add_done_callback(on_outcome)

    def _answer_all(self) -> None:
        self._is_answer_due = False
        if not (channel := self._channel):
            return
        done = []
        for message, outcome in [self._outcomes.get() for _ in range(self._outcomes.qsize())]:
            if not message.channel.is_open:
                continue
            if isinstance(outcome, Retry) and message.hold.left and not self._is_stopping:
                self._hold(message)
                continue
            self._unanswered.remove(message.tag)
            if isinstance(outcome, Done):
                done.append(message.tag)
            else:
                channel.basic_reject(message.tag, requeue=isinstance(outcome, Retry))
        if done and max(done) < min(self._unanswered, default=inf):
            channel.basic_ack(max(done), multiple=True)  # which takes every earlier tag along
        else:
            for tag in done:
                channel.basic_ack(tag)

    def _hold(self, message: _Message) -> None:
        """While Postgres is away. A requeue would come straight back, and use up the message's deliveries."""
        message.delivery = replace(message.delivery, is_first=False)  # that try may have been committed
        message.pause = min(message.pause * 2 + 0.1, _LONGEST_PAUSE)
        self._loop.call_later(message.pause, lambda: self._record(message))
