"""A Lambda invocation: an SQS event becomes deliveries, and outcomes become the queue's behaviour."""

from collections.abc import Callable
from typing import Any

from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from captcha_pipeline.config import MAX_RECEIVES
from captcha_pipeline.model.delivery import Delivery, Done
from captcha_pipeline.pipeline import Pipeline
from captcha_pipeline_functions.sqs import Queue, give_back, hide


class NotDone(Exception):
    """Makes the record a batch item failure, so that SQS keeps its message."""


def handle_batch(
    event: dict[str, Any], seconds_left: Callable[[], float], pipeline: Pipeline, queue: Queue
) -> PartialItemFailureResponse:
    records = event["Records"]
    settings = pipeline.settings

    def has_time_for_an_attempt() -> bool:
        return seconds_left() >= settings.attempt_time

    def handle(record: SQSRecord) -> Done:
        receives = int(record.attributes.approximate_receive_count)
        delivery = Delivery(record.message_id, record.body, receives, can_wait=receives < MAX_RECEIVES)
        # The records share one deadline. A later one that might not finish is parked, which costs it nothing.
        may_start = record.raw_event is records[0] or has_time_for_an_attempt()
        outcome = pipeline.process(delivery, seconds_left(), may_start=may_start)
        if not isinstance(outcome, Done):
            give_back(queue, record.receipt_handle, outcome)
            raise NotDone
        return outcome

    for record in records:  # a throttled invocation starts late in the visibility window
        hide(queue, record.get("receiptHandle", ""), settings.timing.visibility_timeout)
    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    with processor(records, handle):
        outcomes = [outcome for _, outcome, _ in processor.process()]
    # The wake of the job whose turn it is may be at the back of a long queue. An invocation that keeps a message
    # returns instead, so that a dead letter is soon in the DLQ.
    is_idle = records and all(isinstance(outcome, Done) and not outcome.attempted for outcome in outcomes)
    if is_idle and has_time_for_an_attempt():
        pipeline.run_next(seconds_left())
    return processor.response()
