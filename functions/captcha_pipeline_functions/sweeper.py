"""The scheduled function: one sweep, the gauges, then the events that nobody has published."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store import events, reports
from captcha_pipeline_functions import wiring
from captcha_pipeline_functions.check_metrics import publish_checks
from captcha_pipeline_functions.metrics import publish, publish_gauges


@wiring.logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    def half_of_the_rest() -> Deadline:
        return Deadline.after(wiring.seconds_left(context) / 2)

    pipeline, publisher = wiring.pipeline(), wiring.publisher()
    wiring.restore_guard().advance(pipeline.store.database, half_of_the_rest())
    pipeline.sweep(half_of_the_rest().left)
    publish_gauges(pipeline.store.run(half_of_the_rest(), reports.gauges))
    publish_checks(pipeline, half_of_the_rest())
    if publisher.bus:
        publisher.publish(half_of_the_rest())
        age = pipeline.store.run(half_of_the_rest(), events.oldest_unpublished_seconds)
        publish({"OldestUnpublishedEventAge": age})
