"""Finds the dead-letter queue of a stack, or of a worker's queue. Each transport's library is imported only if used."""

import json
from importlib.util import find_spec

from captcha_pipeline.base.errors import UserError
from captcha_pipeline_client.backends.backend import Backend
from captcha_pipeline_client.backends.local import Local
from captcha_pipeline_client.dead_letters.handling import DeadLetters
from captcha_pipeline_client.dead_letters.transport import DeadLetterQueue


def open_dead_letters(
    backend: Backend, *, queue_url: str | None = None, amqp_url: str | None = None
) -> DeadLetters | None:
    """None for a database whose queue is not given. A stack knows its own."""
    if not isinstance(backend, Local):
        queue = _of_stack(backend)
    elif queue_url and amqp_url:
        raise UserError("Give either --queue-url or --amqp-url, not both.")
    else:
        queue = _of_sqs_queue(queue_url) if queue_url else _of_broker(amqp_url) if amqp_url else None
    return DeadLetters(queue, backend) if queue else None


def _of_stack(backend: Backend) -> DeadLetterQueue | None:
    from captcha_pipeline_client.backends.stack import Stack
    from captcha_pipeline_client.dead_letters.on_sqs import SqsDeadLetters

    if not isinstance(backend, Stack):
        return None
    return SqsDeadLetters(backend.sqs_client(), backend.required("DeadLetterQueueUrl"), backend.required("QueueUrl"))


def _of_sqs_queue(url: str) -> DeadLetterQueue:
    from captcha_pipeline_client.backends.aws_errors import USUAL, explained
    from captcha_pipeline_client.dead_letters.on_sqs import SqsDeadLetters
    from captcha_pipeline_hosts.worker.sqs import session_for

    with explained():
        sqs = session_for(url).client("sqs", config=USUAL)
        attributes = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["RedrivePolicy"]).get("Attributes", {})
        if not (policy := attributes.get("RedrivePolicy")):
            raise UserError(f"{url} has no dead-letter queue. Give the URL of the queue that the worker reads.")
        *_, account, name = json.loads(policy)["deadLetterTargetArn"].split(":")
        return SqsDeadLetters(sqs, sqs.get_queue_url(QueueName=name, QueueOwnerAWSAccountId=account)["QueueUrl"], url)


def _of_broker(url: str) -> DeadLetterQueue:
    if not find_spec("pika"):
        raise UserError("--amqp-url needs the rabbitmq extra. Install captcha-pipeline[rabbitmq].")
    from captcha_pipeline_client.dead_letters.on_rabbitmq import RabbitDeadLetters

    return RabbitDeadLetters(url)
