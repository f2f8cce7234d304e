"""The one place where an SQS event becomes deliveries, and outcomes become the queue's behaviour."""

from collections.abc import Callable
from typing import Any

from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.model.delivery import Delivery, Done, Retry
from captcha_pipeline.model.listener import log_unexpected
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_functions.sqs import Queue


class NotDone(Exception):
    """Makes the record a batch item failure, so that SQS keeps its message."""


def handle_batch(
    event: dict[str, Any],
    seconds_left: Callable[[], float],
    pipeline: Pipeline,
    queue: Queue,
    max_receives: int = MAX_RECEIVES,
) -> PartialItemFailureResponse:
    records = event["Records"]
    settings = pipeline.settings

    def hide(receipt: str, seconds: float) -> None:
        try:
            queue.hide(receipt, seconds)
        except Exception as error:  # the message then returns at its old time, and the lease decides
            log_unexpected("visibility not changed", error)

    def handle(record: SQSRecord) -> None:
        receives = int(record.attributes.approximate_receive_count)
        delivery = Delivery(record.message_id, record.body, receives, can_wait=receives < max_receives)
        # The records share one deadline. A later one that might not finish is parked, which costs it nothing.
        may_start = record.raw_event is records[0] or seconds_left() >= settings.attempt_time
        outcome = pipeline.process(delivery, seconds_left(), may_start=may_start)
        if not isinstance(outcome, Done):
            # A dead letter uses up its receives at once: only one that SQS itself moved can be redriven to its source.
            hide(record.receipt_handle, outcome.after if isinstance(outcome, Retry) else 0)
            raise NotDone

    for record in records:  # a throttled invocation starts late in the visibility window
        hide(record.get("receiptHandle", ""), settings.timing.visibility_timeout)
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    with processor(records, handle):
        processor.process()
    return processor.response()
