"""Sends jobs to RabbitMQ, on a connection that lasts for one call."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from pika import BasicProperties, BlockingConnection
from pika.adapters.blocking_connection import BlockingChannel
from pika.exceptions import AMQPError, NackError, UnroutableError
from pika.spec import PERSISTENT_DELIVERY_MODE

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.backends.job_queue import Accepted, NotSent, Outgoing
from captcha_pipeline_hosts.worker import amqp_queues
from captcha_pipeline_hosts.worker.amqp_link import describe, read_url

_BLOCKED_SECONDS = 30  # a broker that is short of memory or disk stops reading from publishers


class Broker:
    def __init__(self, url: str) -> None:
        self._parameters = read_url(url)
        self._parameters.blocked_connection_timeout = _BLOCKED_SECONDS

    @contextmanager
    def channel(self) -> Iterator[BlockingChannel]:
        """One on which the broker confirms what is published. What is not acknowledged returns when it closes."""
        try:
            connection = BlockingConnection(self._parameters)
            try:
                channel = connection.channel()
                channel.confirm_delivery()
                yield channel
            finally:
                with suppress(AMQPError):
                    connection.close()
        except (AMQPError, OSError) as error:
            broker = f"{self._parameters.host}:{self._parameters.port}"
            raise UserError(f"Cannot use RabbitMQ at {broker}: {describe(error)}.") from None

    def send(self, messages: Iterable[Outgoing], target_of: object) -> Iterator[Accepted]:
        """A worker takes RabbitMQ's messages in as they come, and gives the targets their turns itself."""
        with self.channel() as channel:
            for message in messages:
                try:
                    message_id = publish(channel, message.body.encode())
                except UnroutableError:
                    text = f"RabbitMQ has no queue {amqp_queues.JOBS} in this vhost. A worker makes it when it starts."
                    raise NotSent(text, {message.job_id: "unroutable"}) from None
                except NackError:
                    raise NotSent(f"RabbitMQ refused job {message.job_id}.", {message.job_id: "nack"}) from None
                yield Accepted(message.job_id, message_id)


def publish(channel: BlockingChannel, body: bytes) -> str:
    """Returns, once the broker has confirmed it, the id by which a worker will know the message."""
    properties = BasicProperties(
        content_type="application/json", delivery_mode=PERSISTENT_DELIVERY_MODE, message_id=uuid4().hex
    )
    channel.basic_publish("", amqp_queues.JOBS, body, properties, mandatory=True)
    return amqp_queues.delivery_id(body, properties.message_id)
