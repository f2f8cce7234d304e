"""The function behind the queue."""

# ruff: noqa: E402
import gc

gc.disable()  # imports leave next to no garbage, and looking for it takes a tenth of a cold start

from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.typing import LambdaContext

from captcha_pipeline_functions import wiring
from captcha_pipeline_functions.batch import handle_batch

gc.freeze()
gc.enable()


@wiring.logger.inject_lambda_context(log_event=False)  # whatever the environment says: an event holds field values
def handler(event: dict[str, Any], context: LambdaContext) -> PartialItemFailureResponse:
    response = handle_batch(event, lambda: wiring.seconds_left(context), wiring.pipeline(), wiring.queue())
    wiring.publisher().publish_promptly(wiring.seconds_left(context))
    return response
