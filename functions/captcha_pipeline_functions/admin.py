"""The function that operators invoke, from the console or the command line."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from captcha_pipeline.operations.actions import operate
from captcha_pipeline_functions import wiring

_END_JOBS = ("resolve", "cancel", "retry")


@wiring.logger.inject_lambda_context(log_event=False)
def handler(event: Any, context: LambdaContext) -> dict[str, Any]:
    """A request that cannot be carried out fails the invocation with the error type `Refused`, and says why."""
    answer = operate(wiring.pipeline(), event)
    if event["action"] in _END_JOBS:
        wiring.publisher().publish_promptly(wiring.seconds_left(context))
    return answer
