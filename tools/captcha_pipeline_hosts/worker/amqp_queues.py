"""The queues in RabbitMQ. A stored format: a broker refuses to declare an existing queue with other arguments."""

import hashlib

from pika.channel import Channel

JOBS = "captcha_jobs"
DEAD_LETTER_EXCHANGE = "captcha_jobs.dlx"
DEAD_LETTERS = "captcha_jobs.dlq"

LONGEST_HOLD = 20 * 60  # with one more attempt, still within the broker's default consumer_timeout of 30 minutes
_DELIVERY_LIMIT = 50  # that many holds outlast 16 hours without Postgres, which RabbitMQ 4's default of 20 would not


def declare(channel: Channel) -> None:
    """pika sends a channel's requests in turn, so whatever is asked next finds these done."""
    channel.exchange_declare(DEAD_LETTER_EXCHANGE, "fanout", durable=True, callback=_wait_for_reply)
    channel.queue_declare(
        DEAD_LETTERS,
        durable=True,
        # Or RabbitMQ 4 would drop a dead letter that was looked at 20 times. RabbitMQ 3 has no value for "no limit".
        arguments={"x-queue-type": "quorum", "x-delivery-limit": 1_000_000_000},
        callback=_wait_for_reply,
    )
    channel.queue_bind(DEAD_LETTERS, DEAD_LETTER_EXCHANGE, callback=_wait_for_reply)
    channel.queue_declare(
        JOBS,
        durable=True,
        arguments={
            "x-queue-type": "quorum",
            "x-dead-letter-exchange": DEAD_LETTER_EXCHANGE,
            "x-dead-letter-strategy": "at-least-once",
            "x-overflow": "reject-publish",  # which at-least-once requires
            "x-delivery-limit": _DELIVERY_LIMIT,
        },
        callback=_wait_for_reply,
    )


def delivery_id(body: bytes, message_id: str | bytes | None, deaths: object = None) -> str:
    """The same for a redelivery. A replay differs by the marks that it got on its way to the DLQ."""
    return hashlib.sha256(ascii((message_id, deaths)).encode() + body).hexdigest()


def _wait_for_reply(_frame: object) -> None:
    """Without a callback, pika asks the broker not to reply."""
