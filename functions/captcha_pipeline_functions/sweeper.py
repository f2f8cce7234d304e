"""The scheduled function: one sweep, then the gauges."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from captcha_pipeline.base.deadline import Deadline
from captcha_pipeline.store import reports
from captcha_pipeline_functions import wiring
from captcha_pipeline_functions.metrics import publish_gauges


@wiring.logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    pipeline = wiring.pipeline()
    pipeline.sweep(wiring.seconds_left(context) / 2)
    publish_gauges(pipeline.store.run(Deadline.after(wiring.seconds_left(context) / 2), reports.gauges))
